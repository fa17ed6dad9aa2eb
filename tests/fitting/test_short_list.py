"""``max_columns``."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from cases import CASES
from helpers import assert_same_model, glvq
from prosemble.models import GMLVQ
from sklearn.preprocessing import StandardScaler

import lvq_curriculum_plugin as lvq


def table(n=600, seed=0):
    """The class follows from a, from the size of u and from the site."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        rng.normal(size=(n, 6)), columns=["n1", "a", "n2", "u", "n3", "n4"]
    )
    X["like a"] = X["a"] + rng.normal(0, 0.3, n)
    X["site"] = rng.choice(["north", "south", "east"], n)
    X["code"] = rng.choice([f"secret{i}" for i in range(15)], n)
    score = 2 * X["a"] + 1.2 * (X["u"] ** 2 - 1) + 2.5 * (X["site"] == "east")
    return X, (score + rng.logistic(size=n) > 0.8).to_numpy()


X, Y = table()
PLAIN = X.select_dtypes("number")


def test_it_keeps_the_columns_that_matter_and_needs_no_others(tmp_path):
    clf = GMLVQ().with_curriculum(encode=True, max_columns=3).fit(X, Y)
    kept = ["a", "u", "site"]
    assert X.columns[clf.feature_importances_ > 0].tolist() == kept
    assert clf.recipe_["max_columns"] == f"3 of 9 are read: {kept}"
    clf.save(tmp_path / "model")
    loaded = lvq.CurriculumClassifier.load(tmp_path / "model")
    np.testing.assert_array_equal(
        loaded.predict_proba(X[kept[::-1]]), clf.predict_proba(X)
    )
    assert [i.name for i in clf.export_onnx().graph.input] == kept
    assert set(clf.scorecard()["column"]) == set(clf.drift(X[kept]).index) == set(kept)
    assert list(clf.prototype_frame().columns[3:]) == [*kept, "site (share)"]
    assert clf.audit_.noise_rate == lvq.audit(X, Y, random_state=42).noise_rate


@pytest.mark.parametrize("has_names", [True, False])
def test_without_encode_it_is_the_fit_on_those_columns(has_names):
    scaler, kept = StandardScaler().set_output(transform="pandas"), ["a", "u"]
    scaled = (
        scaler.fit_transform(PLAIN)
        if has_names
        else StandardScaler().fit_transform(PLAIN)
    )
    narrow = np.asarray(scaled)[:, [1, 3]]
    clf = glvq().with_curriculum("soft", max_columns=2)
    clf.fit(scaled, Y, stop_at=5, validation_data=(scaled[:50], Y[:50]))
    clf.fit(scaled, Y, resume=True, validation_data=(scaled[:50], Y[:50]))
    expected = glvq().with_curriculum("soft").fit(narrow, Y)
    assert_same_model(clf, expected, 1e-5)
    new, predicted = scaled[kept] if has_names else scaled, expected.predict(narrow)
    np.testing.assert_array_equal(clf.predict(new), predicted)
    why = clf.explain(new)
    np.testing.assert_allclose(
        why.contributions.iloc[:, [1, 3]].sum(axis=1), why.lead, atol=1e-4
    )

    model = clf.export_onnx(scaler=scaler if has_names else None)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    fed = np.asarray(PLAIN[kept] if has_names else scaled, "float32")
    assert np.mean(session.run(["label"], {"X": fed})[0] == predicted) > 0.99
    names = json.loads(session.get_modelmeta().custom_metadata_map["feature_names"])
    assert names == (kept if has_names else [f"x{j}" for j in range(7)])


@pytest.mark.slow
def test_a_wide_table_never_gets_a_wide_metric():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    genes = rng.normal(size=(120, 3000))
    genes[:, [7, 1500, 2999]] += 1.8 * y[:, None]
    clf = GMLVQ(max_iter=20).with_curriculum("soft", max_columns=3).fit(genes, y)
    assert np.flatnonzero(clf.feature_importances_).tolist() == [7, 1500, 2999]
    assert clf.lambda_matrix.shape == (3, 3)


@pytest.mark.slow
def test_compare_chooses_inside_each_split():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    noise = rng.normal(size=(80, 2000))
    result = lvq.compare(glvq(), noise, y, ["soft"], max_columns=5, seeds=4)
    # Chosen on all rows, five of these columns would seem to get over 75% right.
    assert result.scores["soft"].mean() < 0.65


def test_what_cannot_be_narrowed_is_refused():
    model, rows, y = CASES["ImageGLVQ"]()
    with pytest.raises(ValueError, match="fixed shape"):
        model.with_curriculum(max_columns=2).fit(rows, y)
    with pytest.raises(ValueError, match="max_columns"):
        glvq().with_curriculum(max_columns=0).fit(PLAIN, Y)
    clf = glvq().with_curriculum("soft", max_columns=2).fit(PLAIN, Y, stop_at=2)
    with pytest.raises(ValueError, match=r"lacks the columns \['u'\]"):
        clf.predict(PLAIN[["a"]])
    with pytest.raises(ValueError, match=r"blanks or text in the columns \['u'\]"):
        clf.predict(PLAIN.assign(u=np.nan))
    with pytest.raises(ValueError, match="max_columns changed"):
        clf.set_params(max_columns=3).fit(PLAIN, Y, resume=True)
