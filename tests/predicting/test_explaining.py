"""``explain``, ``prototype_frame`` and the importances, against plain NumPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from cases import CASES
from helpers import ROOT, clinic, clouds, glvq, slow, slow_after, slow_but_for
from matplotlib.figure import Figure
from prosemble.models import GLVQ, GMLVQ, GRLVQ, LGMLVQ
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lvq_curriculum_plugin as lvq

pytestmark = pytest.mark.filterwarnings("ignore:These columns are left out")
X, Y = clouds()
TABLE, STATE = clinic()
NO_RIVAL = "OC", "SVQOCC", "CBC", "ImageCBC", "PLVQ"
NO_SPLIT = "Siamese", "Image", "LVQMLN", "Riemannian", "DKGMLVQ"
QUICK = "GRLVQ LGMLVQ SiameseGMLVQ OCGLVQ"


def plain_distances(clf, X):
    host, offsets = clf.estimator_, X[:, None] - np.asarray(clf.prototypes_, float)
    forms = getattr(clf, "lambda_matrix", np.eye(X.shape[1]))
    forms = np.broadcast_to(forms, (*offsets.shape[1:], X.shape[1]))
    found = np.einsum("npd,pde,npe->np", offsets, forms, offsets)
    found += np.sum(np.asarray(getattr(host, "prototype_variances_", [0])), axis=-1)
    return found / (
        2 * np.asarray(host.sigmas_) ** 2 if hasattr(host, "sigmas_") else 1
    )


@pytest.mark.parametrize("name", slow_but_for(list(CASES), QUICK))
def test_the_contributions_add_up_to_the_lead(name):
    model, X, y = CASES[name](epsilon=0.0)
    clf = model.with_curriculum("vanilla").fit(X, y)
    if name.startswith(NO_RIVAL):
        with pytest.raises(ValueError, match=f"{name} cannot be explained"):
            clf.explain(X)
        return
    found = clf.explain(X)
    np.testing.assert_array_equal(found.label, clf.predict(X))
    assert (found.rival_label != found.label).all() and found.lead.min() > -1e-4
    if name.startswith(NO_SPLIT):
        assert found.contributions is None and "cannot be split" in repr(found)
        return
    distances, labels = plain_distances(clf, X), np.asarray(clf.prototype_labels_)
    rival = np.where(labels == found.label[:, None], np.inf, distances).min(axis=1)
    np.testing.assert_allclose(found.lead, rival - distances.min(axis=1), atol=1e-4)
    np.testing.assert_allclose(found.contributions.sum(axis=1), found.lead, atol=1e-9)


def test_each_column_gets_its_term_of_the_formula():
    clf = GMLVQ(max_iter=20).with_curriculum().fit(X, Y)
    found, points = clf.explain(X), np.asarray(clf.prototypes_)
    w, r = points[found.prototype], points[found.rival]
    expected = 2 * (X - (w + r) / 2) * ((w - r) @ clf.lambda_matrix)
    np.testing.assert_allclose(found.contributions, expected, atol=1e-4)


def test_a_patient_is_explained_in_her_own_columns():
    clf = GMLVQ(max_iter=30).with_curriculum("vanilla", encode=True).fit(TABLE, STATE)
    found = clf.explain(TABLE.iloc[[200, 3], :0:-1])
    assert found.contributions.columns.equals(TABLE.columns)
    assert found.contributions.index.tolist() == ["p200", "p3"]
    np.testing.assert_allclose(found.contributions.sum(axis=1), found.lead)
    assert not found.contributions[["patient", "note", "nothing"]].any(axis=None)
    marker = TABLE.loc["p200", "marker"]
    assert "Row p200 is 'ill'" in found.describe("p200") in repr(found)
    assert f"For 'ill': marker is {marker}" in found.describe(0)

    ax = lvq.plot_explanation(found, "p200", Figure().subplots(), top=2)
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(found.lead[0])
    assert ax.get_yticklabels()[0].get_text() == f"marker = {marker}"
    with pytest.raises(KeyError, match="'p7' is neither"):
        found.describe("p7")


def test_the_prototypes_are_in_the_users_units():
    clf = glvq(lr=1e-9).with_curriculum("vanilla", encode=True)
    first = TABLE.iloc[[200, 3]]
    frame = clf.fit(TABLE, STATE, initial_prototypes=first).prototype_frame()
    assert frame["label"].tolist() == ["ill", "well"]
    assert frame["nearest_row"].tolist() == ["p200", "p3"]
    assert frame["wins"].tolist() == [
        np.sum(clf.predict(TABLE) == k) for k in clf.classes_
    ]
    np.testing.assert_allclose(frame["marker"], first["marker"].astype(float), 1e-5)
    assert frame["seen"].astype(str).tolist() == first["seen"].tolist()
    assert frame["smokes"].tolist() == first["smokes"].tolist()
    assert (
        frame["site"].fillna("").tolist()
        == first["site"].fillna("").str.strip().tolist()
    )
    ax = lvq.plot_profiles(clf, Figure().subplots())
    assert set(first["seen"]) <= {text.get_text() for text in ax.texts}
    lvq.plot_prototypes(clf, TABLE, Figure().subplots())


def test_behind_a_scaler():
    rows = pd.DataFrame(X * [1, 100, 0.01, 5] + 40, columns=[*"pqrs"])
    scaler, clf = make_pipeline(StandardScaler(), glvq().with_curriculum()).fit(rows, Y)
    frame, found = clf.prototype_frame(scaler=scaler), clf.explain(rows, scaler=scaler)
    expected = scaler.inverse_transform(np.asarray(clf.prototypes_, float))
    np.testing.assert_allclose(frame[[*"pqrs"]], expected)
    distances = cdist(scaler.transform(rows), clf.prototypes_)
    np.testing.assert_array_equal(frame["nearest_row"], distances.argmin(axis=0))
    np.testing.assert_array_equal(found.prototype, distances.argmin(axis=1))
    np.testing.assert_array_equal(found.values, rows)


def test_a_change_of_units_makes_rows_unusual():
    rows, y = clouds(600)
    clf = glvq().with_curriculum("vanilla").fit(rows, y)
    least = cdist(rows, clf.prototypes_).min(axis=1)
    np.testing.assert_array_equal(
        clf.explain(rows).unusual, least > np.sort(least)[594]
    )
    found = clf.explain(rows * 10)
    assert found.unusual.mean() > 0.95 and "This row is unusual" in repr(found)


def test_a_model_of_an_earlier_format_is_explained_as_far_as_it_can_be():
    folder = ROOT / "tests" / "saved" / "format_2"
    clf = pickle.loads((folder / "auto.pkl").read_bytes())
    found = clf.explain(
        pd.DataFrame(np.load(folder / "expected.npz")["X"], columns=[*"abcd"])
    )
    np.testing.assert_allclose(found.contributions.sum(axis=1), found.lead)
    assert found.unusual is None and "wins" not in clf.prototype_frame()


@pytest.mark.parametrize("family", slow_after(1, [GMLVQ, GLVQ, GRLVQ, LGMLVQ]))
def test_constant_columns_have_no_importance(family):
    clf = family(max_iter=20).with_curriculum().fit(np.c_[X, np.full((90, 12), 0.3)], Y)
    np.testing.assert_allclose(clf.feature_importances_[4:], 0, atol=1e-12)
    assert clf.feature_importances_[:4].argmin() == 3


@pytest.mark.slow
def test_a_column_that_is_seldom_blank_gains_no_importance_by_that():
    rows, y = clouds(300)
    clf = GMLVQ(max_iter=60).with_curriculum(encode=True)
    expected = clf.fit(rows, y).feature_importances_
    rows[::40, 3] = np.nan
    found = clf.fit(rows, y).feature_importances_
    np.testing.assert_allclose(found, expected, atol=0.05)


class OwnPredict(GMLVQ):
    """Its lead cannot be split, so its importances come from its metric."""

    def predict(self, X):
        return super().predict(X)


@pytest.mark.parametrize("shape", [(24, 80), slow((90, 6))])
def test_the_metric_is_projected_on_the_span_of_the_rows(shape):
    rng, y = np.random.default_rng(0), np.arange(shape[0]) % 2
    rows = rng.normal(size=shape)
    rows[:, :3] += 4 * y[:, None]
    rows[:, -1] = rows[:, -2] - rows[:, -3]
    clf = OwnPredict(max_iter=20).with_curriculum("vanilla").fit(rows, y)
    centred = rows - rows.mean(axis=0)
    projector = np.linalg.pinv(centred, 1e-6) @ centred
    expected = np.diag(projector @ clf.lambda_matrix @ projector)
    np.testing.assert_allclose(
        clf.feature_importances_, expected / expected.sum(), atol=1e-5
    )
