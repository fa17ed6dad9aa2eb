"""``auto`` in a loop of one's own: an audit brings the ranking, cut and targets."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from helpers import clouds, glvq, mislabelled
from prosemble.models import OCGLVQ
from sklearn.svm import SVC

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin import Curriculum
from lvq_curriculum_plugin.command.demo import flip_labels

KEY, STEPS = jax.random.key(0), 20
X, Y, FLIPS = mislabelled()


def admitted(curriculum, *ranking, steps=STEPS):
    """The set of rows at each step: batches so large that they miss none."""
    rows = curriculum.batches(*ranking, batch_size=3000, total_steps=steps, key=KEY)
    return [set(batch.tolist()) for batch in np.asarray(rows)]


def with_noise(y, share, seed=1):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(len(y)) < share, (y + rng.integers(1, 3, len(y))) % 3, y)


@pytest.fixture(scope="module")
def audit():
    return lvq.audit(X, Y, relabel=True)


@pytest.fixture(scope="module")
def made_up(audit):
    """Row 0 is cut, row 1 moves from class 1 to 2, and row 2 is torn in half."""
    targets = np.eye(3)[Y]
    targets[:3] = [0, 0, 0], [0, 0.2, 0.8], [0.5, 0, 0.5]
    return replace(audit, targets=targets, difficulty=np.arange(90.0)[::-1])


@pytest.mark.parametrize(
    ("keywords", "left_out", "class_of_row_1"),
    [
        ({}, {0, 2}, 2),
        ({"relabel": False}, {0, 1, 2}, 1),
        ({"end": 1.0}, set(), 1),
    ],
)
def test_each_class_admits_its_easiest_kept_rows(
    made_up, keywords, left_out, class_of_row_1
):
    labels = np.r_[Y[0], class_of_row_1, Y[2:]]
    queues = [
        [row for row in range(89, -1, -1) if labels[row] == k and row not in left_out]
        for k in range(3)
    ]
    curriculum = Curriculum("auto", start=0.13, ramp=1.0, **keywords)
    found = admitted(curriculum, made_up, Y, steps=7)
    for rows, share in zip(found, np.linspace(0.13, 1, 7), strict=True):
        assert rows == {row for q in queues for row in q[: int(share * len(q)) + 1]}


@pytest.mark.parametrize(
    ("strategy", "keywords"),
    [
        ("auto", {}),
        ("auto", {"relabel": False, "schedule": "cosine"}),
        ("auto", {"balance": False}),
        ("transfer", {}),
        ("anti", {}),
    ],
)
def test_rows_enter_when_they_do_in_a_fit(strategy, keywords):
    y = np.arange(150) % 4
    X = 2 * np.eye(4)[y] + np.random.default_rng(0).normal(0, 0.6, (150, 4))
    y = flip_labels(y, 0.25, 0)
    clf = glvq(max_iter=STEPS).with_curriculum(strategy, **keywords).fit(X, y)
    found = admitted(Curriculum(strategy, **keywords), clf.audit_, y)
    entry = [next((t for t, s in enumerate(found) if r in s), -1) for r in range(150)]
    # A fit reports no entry for a row that trains under another label.
    moved = clf.audit_.targets.argmax(axis=1) != y
    relabels = strategy == "auto" and "relabel" not in keywords
    np.testing.assert_array_equal(
        np.where(moved & relabels, -1, entry), clf.entry_step_
    )
    assert moved.sum() > 20


def test_a_strategy_with_no_cut_takes_only_the_ranking(audit):
    for name in "transfer", "anti", "random", "vanilla":
        found = admitted(Curriculum(name), audit)
        assert found == admitted(Curriculum(name), audit.difficulty, Y)
        assert found[-1] == set(range(90))


def test_without_relabelling_no_wrong_label_is_drawn(audit):
    rows = admitted(Curriculum("auto", relabel=False), audit, Y)[-1]
    assert rows == set(range(90)) - set(FLIPS)


def test_labels_may_go_by_other_names_or_be_left_out(audit):
    names = pd.Series(np.array(["a", "b", "c"])[Y], index=np.arange(90)[::-1])
    expected = admitted(Curriculum("auto"), audit, Y)
    for y in None, names, jnp.asarray(Y), Y[:, None]:
        assert admitted(Curriculum("auto"), audit, y) == expected
    assert (
        admitted(Curriculum("auto"), lvq.audit(X, names, relabel=True), Y)[-1]
        == expected[-1]
    )


@pytest.mark.parametrize("strategy", ["auto", "anti", "vanilla"])
def test_rows_that_a_fit_gave_no_weight_are_never_drawn(strategy):
    clf = glvq().with_curriculum().fit(X, Y, sample_weight=np.arange(90) >= 9)
    assert admitted(Curriculum(strategy), clf.audit_, Y)[-1] == set(range(9, 90))


def test_a_clean_rare_class_is_in_from_the_first_step_and_whole_at_the_last():
    X, y = clouds(n=300, spread=0.35)
    rows = (y != 2) | (np.arange(300) < 18)
    found = admitted(Curriculum("auto", start=0.3), lvq.audit(X[rows], y[rows]))
    rare = set(np.flatnonzero(y[rows] == 2))
    assert (len(found[0] & rare), len(found[-1] & rare)) == (2, 6)


@pytest.mark.parametrize(
    ("keywords", "y", "message"),
    [
        ({}, Y[:60], "90 rows, and y has 60"),
        ({}, np.sort(Y), "not in their order"),
        ({}, np.arange(90) % 3, "not the labels that were audited"),
        ({}, Y > 0, "not the labels that were audited"),
        ({}, (Y + 1) % 3, "would stand for the wrong ones"),
        ({}, [None, *Y[1:]], "missing values"),
        ({"end": 1.0, "relabel": True}, Y, "relabel=True needs end='auto'"),
        ({"focus": 3}, Y, "focus weigh the loss"),
    ],
)
def test_bad_arguments(audit, keywords, y, message):
    with pytest.raises(ValueError, match=message):
        admitted(Curriculum("auto", **keywords), audit, y)


def test_clean_labels_are_not_paced_unless_that_was_chosen():
    clean = lvq.audit(*clouds(spread=0.35))
    for own in {}, {"schedule": "linear"}:
        assert admitted(Curriculum("auto", **own), clean)[0] == set(range(90))
    for chosen in {"start": 0.3}, {"schedule": "cosine"}:
        assert len(admitted(Curriculum("auto", **chosen), clean)[0]) == 30


def test_the_audit_of_merged_classes_is_refused():
    clf = lvq.CurriculumClassifier(OCGLVQ(target_label=0, max_iter=3)).fit(X, Y)
    with pytest.raises(ValueError, match="only 2 of its 3 labels"):
        admitted(Curriculum("auto"), clf.audit_)


def test_what_can_have_no_effect_is_named(audit):
    for strategy in "bootstrap", lvq.Strategy(difficulty=SVC(), end="auto"):
        with pytest.warns(lvq.CurriculumWarning, match="is not used. Pass its scores"):
            admitted(Curriculum(strategy), audit)
    with pytest.warns(lvq.CurriculumWarning, match="ramp can have no effect"):
        Curriculum("auto", start=1, ramp=0.2)


@pytest.mark.slow
def test_an_equinox_network_no_longer_learns_the_wrong_labels(optimised):
    def rows_of(seed):
        X, y = clouds(n=300, spread=0.5, seed=seed)
        return np.c_[X, np.random.default_rng(seed + 9).normal(0, 0.5, (300, 12))], y

    (X, truth), (X_test, y_test) = rows_of(0), rows_of(1)
    y, optimizer = with_noise(truth, 0.35), optax.adam(0.01)

    @eqx.filter_jit
    def step(model, state, X, targets):
        def loss(model):
            return optax.softmax_cross_entropy(jax.vmap(model)(X), targets).mean()

        updates, state = optimizer.update(eqx.filter_grad(loss)(model), state)
        return eqx.apply_updates(model, updates), state

    def accuracy(strategy, targets):
        model = eqx.nn.MLP(16, 3, 64, 1, key=KEY)
        state = optimizer.init(eqx.filter(model, eqx.is_array))
        options = {"batch_size": 50, "total_steps": 400, "key": KEY}
        for rows in Curriculum(strategy).batches(audit, y, **options):
            model, state = step(model, state, X[rows], targets[rows])
        return np.mean(jax.vmap(model)(X_test).argmax(axis=1) == y_test)

    audit = lvq.audit(X, y, relabel=True)
    assert accuracy("vanilla", np.eye(3)[y]) < 0.8
    assert accuracy("auto", audit.targets) > 0.95
