"""``checked`` and ``verified``: what a person has found out about some rows."""

import pickle

import jax
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from helpers import (
    assert_same_model,
    gaussians,
    glvq,
    mislabelled,
    slow_after,
    subjects,
)
from prosemble.models import LVQ1, OCGLVQ
from scipy.optimize import approx_fprime
from scipy.special import log_softmax
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.auditing.regression import Regression, Term

X, Y, FLIPS = mislabelled()
TRUTH = pd.Series(np.arange(90) % 3)
SOME = TRUTH[[*FLIPS[:3], *range(60, 75)]]


def faulty_rule(n=1500, seed=0):
    """Labels by a rule that misses a third of class 1: no teacher can see that."""
    X, truth, _ = gaussians(n, gap=6, seed=seed)
    return X, truth * (X[:, 1] < 0.43), pd.Series(truth)


def test_the_regression_equals_scikit_learns():
    rows, y, _ = gaussians(200, gap=2)
    design = Regression.of([Term(np.zeros((200, 2)), 0, 0)], rows)
    found = design.chances(design.fit(np.eye(2)[y]))
    expected = LogisticRegression(fit_intercept=False).fit(rows, y, np.full(200, 2))
    np.testing.assert_allclose(found, expected.predict_proba(rows), atol=2e-3)


def test_its_variance_is_that_of_the_numerical_hessian():
    rng, y = np.random.default_rng(0), np.arange(30) % 3
    values, columns = rng.normal(size=(30, 3)), rng.normal(size=(30, 2))
    design = Regression.of([Term(values, 1.0, 0.5)], columns)

    def loss(w):
        logits = (1 + 0.5 * w[0]) * values + columns @ w[1:].reshape(2, 3)
        return w @ w / 2 - log_softmax(logits, axis=1)[np.arange(30), y].sum()

    weights, direction = design.fit(np.eye(3)[y]), rng.normal(size=7)
    hessian = approx_fprime(weights, lambda w: approx_fprime(w, loss, 1e-5), 1e-4)
    expected = direction @ np.linalg.solve(hessian, direction)
    assert design.variance(weights, direction) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("teacher", [None, LogisticRegression()])
def test_checks_overturn_a_teacher_that_learned_a_faulty_rule(teacher):
    X, y, truth = faulty_rule()
    checked = truth.sample(100, random_state=0)
    found = lvq.audit(X, y, checked=checked, teacher=teacher)
    assert np.mean(found.consensus == truth) > 0.97
    assert found.noise_rate == pytest.approx(np.mean(y != truth), abs=0.03)
    np.testing.assert_allclose(found.noise_matrix, [[1, 0], [0.33, 0.67]], atol=0.07)
    np.testing.assert_array_equal(
        found.probability[checked.index], y[checked.index] != checked
    )
    assert "The checks overturn the estimate" in repr(found) or teacher
    assert "overturn the verdict" in repr(found)


@pytest.mark.slow
def test_the_model_learns_what_the_checks_teach():
    X, y, truth = faulty_rule()
    checked, model = truth.sample(60, random_state=0), glvq(n_prototypes_per_class=2)
    assert model.with_curriculum().fit(X, y).score(X, truth) < 0.9
    assert model.with_curriculum().fit(X, y, checked=checked).score(X, truth) > 0.97


def test_the_range_holds_however_the_rows_were_picked():
    X, y, truth = faulty_rule(800)
    unaided, widths = lvq.audit(X, y), {}
    ranking = unaided.to_frame().index
    picks = {
        "to_check": unaided.to_check(60).index,
        "worst": ranking[:60],
        "best": ranking[-60:],
        "one label": np.flatnonzero(y)[:60],
    }
    for name, rows in picks.items():
        found = lvq.audit(X, y, checked=truth[rows])
        low, high = found.noise_range
        assert low <= np.mean(y != truth) <= high, name
        widths[name] = high - low
        if name in ("worst", "to_check"):
            assert ("Few rows that look right" in repr(found)) == (name == "worst")
    assert widths["to_check"] < min(0.2, widths["worst"])


@pytest.mark.parametrize("count", slow_after(1, [1, 3, 8]))
def test_a_handful_of_checks_gives_no_all_clear(count):
    X, y, truth = faulty_rule(600)
    found = lvq.audit(X, y, checked=truth[y == truth][:count])
    assert found.noise_range[1] > np.mean(y != truth)


@pytest.mark.slow
def test_checks_that_find_nothing_clear_an_overlapping_table():
    X, y, _ = gaussians(300, gap=1)
    found = lvq.audit(X, y, checked=pd.Series(y).sample(60, random_state=0))
    assert len(lvq.audit(X, y).suspects) > 10 and not len(found.suspects)
    assert found.noise_range[0] == 0 and 0.01 < found.noise_range[1] < 0.12


def test_a_few_checks_leave_a_good_audit_as_it_is():
    assert sorted(lvq.audit(X, Y, checked={0: 0, 1: 1}).suspects) == FLIPS


@pytest.mark.slow
def test_checks_measure_the_rate_where_the_columns_say_nothing():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    truth = pd.Series(y ^ (rng.random(600) < 0.2))
    found = lvq.audit(rng.normal(size=(600, 3)), y, checked=truth[:150])
    assert 0.1 < found.noise_range[0] < 0.2 < found.noise_range[1] < 0.33


def test_with_every_row_checked_nothing_is_estimated():
    found = lvq.audit(X, Y, checked=TRUTH)
    assert found.noise_range == (6 / 90, 6 / 90) and found.to_check(5).empty
    assert "has checked 90, and found 6 wrong" in repr(found)


def test_one_visit_speaks_for_its_subject():
    X, y, groups, wrong = subjects()
    checked = pd.Series(y ^ wrong)[::5]
    found = lvq.audit(X, y, groups=groups, checked=checked)
    np.testing.assert_array_equal(found.consensus, y ^ wrong)


def test_every_form_of_the_same_checks_gives_the_same_audit():
    names, full = np.array(["a", "b", "c"]), SOME.reindex(range(90))
    expected = lvq.audit(X, Y, checked=SOME).probability
    nullable = full.astype("Int64")
    as_list = [None if pd.isna(k) else int(k) for k in full]
    text = [None if k is None else str(names[k]) for k in as_list]
    masked = np.ma.masked_array(TRUTH, full.isna())
    for checked in SOME[::-1], SOME.to_dict(), full.to_numpy(), nullable, masked:
        np.testing.assert_array_equal(
            lvq.audit(X, Y, checked=checked).probability, expected
        )
    arrow = pa.chunked_array([pa.array(text).dictionary_encode()])
    for checked in text, [k or " " for k in text], pl.Series(text), arrow:
        found = lvq.audit(X, names[Y], checked=checked)
        np.testing.assert_array_equal(found.probability, expected)
    frame = pd.DataFrame(X, [f"p{i}" for i in range(90)])
    found = lvq.audit(frame, Y, checked=SOME.rename("p{}".format))
    np.testing.assert_array_equal(found.probability, expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"checked": pd.Series({3: 0, 400: 1})}, r"the IDs \[400\]"),
        ({"checked": pd.Series({3: 7})}, r"the labels \[7\]"),
        ({"checked": pd.Series([0, 1], [3, 3])}, r"different answers .* \[3\]"),
        ({"checked": [0, 1]}, "one for each of the 90 rows"),
        ({"checked": Y > 0}, "use verified"),
        ({"checked": np.c_[Y, Y]}, "as votes"),
        ({"checked": SOME, "verified": True}, r"positions \[3, 10, 20\] are right"),
    ],
)
def test_bad_checks(given, message):
    with pytest.raises(ValueError, match=message):
        lvq.audit(X, Y, **given)
    with pytest.raises(ValueError, match=message):
        glvq().with_curriculum().fit(X, Y, **given)


def test_an_id_of_several_rows_is_refused():
    with pytest.raises(ValueError, match=r"several rows called \[1\]"):
        lvq.audit(pd.DataFrame(X, np.arange(90) // 2), Y, checked={1: 0})


def test_checks_that_say_nothing_or_only_the_bad_news_get_a_warning():
    with pytest.warns(lvq.CurriculumWarning, match="has no effect"):
        lvq.audit(X, Y, checked=[None] * 90)
    with pytest.warns(lvq.CurriculumWarning, match="also hold the rows .* right"):
        lvq.audit(X, Y, checked=(TRUTH[60:70] + 1) % 3)


@pytest.mark.parametrize("count", slow_after(1, [2, 3]))
def test_a_few_checks_that_overturn_many_labels_get_a_warning(count):
    X, y = make_moons(200, noise=0.15, random_state=0)
    with pytest.warns(lvq.CurriculumWarning, match=f"only {count} checked") as caught:
        glvq().with_curriculum().fit(X, y, checked=dict(enumerate(1 - y[:count])))
    assert caught.pop(lvq.CurriculumWarning).filename == __file__
    assert len(lvq.audit(X, y, checked=dict(enumerate(y[:count]))).suspects) < 3


def test_a_plain_fit_trains_on_the_corrections():
    first, clf = {"initial_prototypes": np.eye(3, 4)}, glvq().with_curriculum("vanilla")
    corrected = SOME.combine_first(pd.Series(Y)).astype(int)
    expected = sklearn.clone(clf).fit(X, corrected, **first)
    assert_same_model(clf.fit(X, Y, checked=SOME, **first), expected)
    assert clf.recipe_["relabel"].startswith("3 of 90 rows count for another class")


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [LVQ1(max_iter=5), OCGLVQ(max_iter=5, target_label=0)]
)
def test_models_with_no_loss_or_one_class(model):
    clf = model.with_curriculum().fit(X, Y, checked=SOME)
    assert clf.audit_.probability[3] == 1 and clf.audit_.probability[60] == 0


def test_a_class_that_the_checks_empty():
    labels = np.r_[7, 7, Y[2:]]
    clf = glvq().with_curriculum().fit(X, labels, checked=TRUTH[:30])
    assert 7 not in clf.audit_.consensus and clf.score(X, TRUTH) > 0.85
    with pytest.raises(ValueError, match=r"every row labelled \[7\] is of another"):
        glvq().with_curriculum("soft").fit(X, labels, checked=TRUTH[:30])


@pytest.mark.parametrize("strategy", slow_after(1, ["auto", "soft"]))
def test_checks_outlast_a_pause(strategy, tmp_path):
    whole = glvq().with_curriculum(strategy).fit(X, Y, checked=SOME)
    paused = glvq().with_curriculum(strategy).fit(X, Y, checked=SOME, stop_at=5)
    paused.save(tmp_path / "paused")
    clf = pickle.loads(pickle.dumps(paused.load(tmp_path / "paused")))
    with pytest.raises(ValueError, match="checked must be the same"):
        clf.fit(X, Y, checked=SOME[1:], resume=True)
    assert_same_model(clf.fit(X, Y, resume=True), whole, 0)
    np.testing.assert_array_equal(clf.predict_proba(X), whole.predict_proba(X))
    assert repr(vars(clf).get("audit_")) == repr(vars(whole).get("audit_"))


@pytest.mark.parametrize("index", slow_after(1, [[f"p{i}" for i in range(90)], None]))
def test_checks_are_routed_with_the_rows(index):
    checked = TRUTH.where(TRUTH.index % 5 == 0).set_axis(index or range(90))
    rows = X if index is None else pd.DataFrame(X, index)
    with sklearn.config_context(enable_metadata_routing=True):
        clf = glvq().with_curriculum(encode=not index).set_fit_request(checked=True)
        found = cross_validate(
            make_pipeline(StandardScaler(), clf),
            rows,
            Y,
            cv=KFold(2),
            params={"checked": checked},
            return_estimator=True,
        )
    audit = found["estimator"][0][-1].audit_
    np.testing.assert_array_equal(audit.checked, np.arange(45, 90) % 5 == 0)
    assert audit.probability[55 - 45] == audit.probability[80 - 45] == 1


def test_compare_tests_on_true_labels_that_no_fit_has_seen(plug):
    X, y, truth = faulty_rule(400)
    seen = []
    plug(lvq_curriculum_fit_end=lambda classifier: seen.append(classifier))
    model = glvq(n_prototypes_per_class=2)
    result = lvq.compare(
        model, X, y, checked=truth[:100], seeds=2, test_size=0.5, objective="host"
    )
    assert result.sizes == (350, 50) and seen[0].audit_.checked.sum() == 50
    assert result.scores["auto"].mean() > 0.95
    assert result.classifier.audit_.checked.sum() == 100


def test_batches_and_targets_follow_the_checks():
    X, y, truth = faulty_rule(600)
    found = lvq.audit(X, y, checked=truth[:80])
    options = {"batch_size": 50, "total_steps": 40, "key": jax.random.key(0)}
    rows = np.ravel(lvq.Curriculum("auto", relabel=False).batches(found, y, **options))
    assert np.mean(y[rows] == truth[rows]) > 0.97
    assert np.mean(found.targets.argmax(axis=1) == truth) > 0.96


def test_labels_that_are_facts_are_left_alone():
    clf = glvq().with_curriculum(objective="host").fit(X, Y, verified=True)
    assert not len(clf.label_issues()["row"]) and not len(clf.audit_.disputed)
    np.testing.assert_array_equal(clf.audit_.targets, np.eye(3)[Y])
    assert "known to be right" in repr(clf.audit_)
    assert "verified=True" in repr(lvq.audit(X, Y))


@pytest.mark.slow
def test_compare_takes_labels_that_are_facts():
    assert lvq.compare(glvq(), X, Y, verified=True, seeds=2).sizes == (63, 27)


@pytest.mark.slow
def test_marking_the_suspects_gives_no_all_clear():
    X, y, truth = faulty_rule(600)
    verified = np.isin(np.arange(600), lvq.audit(X, y).disputed)
    found = lvq.audit(X, np.where(verified, truth, y), verified=verified)
    assert found.noise_range[1] > 0 and "invisible" in repr(found)
