"""``prototypes="auto"``, and the note on a model that is too small."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import assert_same_model, clouds, glvq, slow, slow_after
from prosemble.models import CBC, CELVQ, GMLVQ, LGMLVQ, LVQ1, OCGLVQ, RSLVQ, SNG

from lvq_curriculum_plugin import CurriculumClassifier, compare
from lvq_curriculum_plugin.auditing import cache
from lvq_curriculum_plugin.auditing.teachers.blend import Blend
from lvq_curriculum_plugin.fitting import sizing
from lvq_curriculum_plugin.plugins.registry import adapt
from lvq_curriculum_plugin.training.plan import Plan
from lvq_curriculum_plugin.training.trainer import Trainer


def ring(each, n=240, seed=0):
    """Tight clusters on a circle, of two classes in turn: ``each`` a class."""
    cluster = np.arange(n) % (2 * each)
    angle = np.pi * cluster / each
    centres = 4 * np.c_[np.cos(angle), np.sin(angle)]
    return centres + np.random.default_rng(seed).normal(0, 0.2, (n, 2)), cluster % 2


def counts(clf):
    return np.unique(clf.prototype_labels_, return_counts=True)[1].tolist()


@pytest.mark.parametrize("each", [slow(1), 2, slow(4)])
def test_the_fewest_prototypes_that_cover_the_clusters_are_chosen(each):
    clf = glvq().with_curriculum(prototypes="auto").fit(*ring(each))
    assert counts(clf) == [each, each] and clf.score(*ring(each, seed=1)) == 1
    assert clf.recipe_["prototypes"].startswith(f"{each} a class, {2 * each} in all")
    assert clf.recipe_["prototypes"].endswith(f"100.0% with {each}")
    assert clf.estimator.n_prototypes_per_class == 1
    same = glvq(n_prototypes_per_class=each).with_curriculum().fit(*ring(each))
    assert_same_model(clf, same)


@pytest.mark.parametrize("family", slow_after(1, [RSLVQ, LGMLVQ, SNG, LVQ1]))
def test_models_that_cannot_be_padded_are_sized_too(family):
    clf = family(max_iter=5).with_curriculum(prototypes="auto").fit(*ring(2))
    assert counts(clf) == [2, 2]


@pytest.mark.parametrize("family", [GMLVQ, slow(CELVQ)])
def test_idle_prototypes_change_nothing(family):
    model = family(n_prototypes_per_class=[1, 3, 2], max_iter=10)
    plan = Plan.plain(adapt(model), *clouds())
    objective, params = plan.objective.padded(plan.params, 4)
    plain, padded = (
        Trainer(plan),
        Trainer(replace(plan, objective=objective, params=params)),
    )
    plain.run(), padded.run()
    np.testing.assert_allclose(
        padded.final_params()["prototypes"][[0, 4, 5, 6, 8, 9]],
        plain.final_params()["prototypes"],
        atol=1e-5,
    )


def test_all_sizes_share_one_audit_and_one_loop(monkeypatch, compiled, capsys):
    audits, scores = [], Blend.scores
    monkeypatch.setattr(Blend, "scores", lambda b: audits.append(1) or scores(b))
    cache.forget()
    glvq().with_curriculum(prototypes="auto", progress=True).fit(*ring(4))
    loops = [about for about in compiled if "advance" in about["fun_name"]]
    assert (len(audits), len(loops)) == (1, 2)  # The second loop is the final fit's.
    assert "Choosing the size: 100%" in capsys.readouterr().err


def test_a_class_never_gets_more_prototypes_than_it_has_rows():
    X, y = ring(4)
    X, y = np.r_[X, [[0, 0]] * 9, [[0, 0.1], [0.1, 0]]], np.r_[y, [2] * 11]
    clf = glvq().with_curriculum(prototypes="auto").fit(X, y)
    assert counts(clf) == [4, 4, 1] and "up to 4 a class" in clf.recipe_["prototypes"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No label is cut")
def test_groups_keep_it_from_learning_the_subjects_by_heart():
    rng, groups = np.random.default_rng(0), np.arange(288) // 12
    y, centres = groups % 2, rng.normal(size=(24, 2))
    centres[:, 0] += 1.5 * (np.arange(24) % 2)
    X = centres[groups] + rng.normal(0, 0.02, (288, 2))
    clf = glvq().with_curriculum(prototypes="auto")
    assert counts(clf.fit(X, y))[0] >= 4 > counts(clf.fit(X, y, groups=groups))[0]
    # A strategy with no teacher, and so a control of compare, heeds them too.
    clf.set_params(strategy="vanilla")
    result = compare(clf, X, y, groups=groups, test_data=(X, y), seeds=[0, 1])
    clf.set_params(random_state=0)
    assert result.n_prototypes["vanilla"][0] == sum(
        counts(clf.fit(X, y, groups=groups))
    )
    assert result.n_prototypes["vanilla"][0] < sum(counts(clf.fit(X, y)))


def test_it_says_so_if_no_group_can_be_held_out():
    X, y = ring(2)
    clf = glvq().with_curriculum("vanilla", prototypes="auto").fit(X, y, groups=y)
    assert "too few groups" in clf.recipe_["prototypes"]


@pytest.mark.slow
def test_sizes_are_scored_by_class_weight_and_on_checked_labels():
    X, y = ring(2)
    first = np.arange(240) % 4 == 0
    clf = glvq().with_curriculum("vanilla", init="trusted", prototypes="auto")
    # With one cluster found to be of the other class, one prototype a class will do.
    assert counts(clf.fit(X, y, checked=np.where(first, 1, None))) == [1, 1]
    # A third class flanks the others, and needs two prototypes only if it counts.
    y = np.array([2, 0, 2, 1])[np.arange(240) % 4]
    for weight, expected in ({2: 1}, 2), ({2: 0}, 1):
        clf.set_params(estimator__class_weight=weight)
        assert max(counts(clf.fit(X * np.where(y == 2, 3, 1)[:, None], y))) == expected


def test_a_paused_fit_keeps_its_size(tmp_path, monkeypatch):
    X, y = ring(2)
    clf = glvq().with_curriculum(prototypes="auto")
    clf.fit(X, y, stop_at=7).save(tmp_path / "paused.lvq")
    clf.fit(X, y)
    monkeypatch.delattr(sizing, "_trained")
    resumed = CurriculumClassifier.load(tmp_path / "paused.lvq").fit(X, y, resume=True)
    assert_same_model(resumed, clf)
    assert resumed.recipe_ == clf.recipe_
    with pytest.raises(ValueError, match="prototypes changed"):
        resumed.set_params(prototypes=None).fit(X, y, resume=True)


def test_a_model_that_is_too_small_says_so():
    X, y = ring(4)
    note = (clf := glvq().with_curriculum().fit(X, y)).recipe_["prototypes"]
    assert counts(clf) == [1, 1] and "Try prototypes='auto'" in note
    assert f"with {clf.score(X, y):.0%} of" in note and "with 100%" in note
    assert "prototypes" not in glvq().with_curriculum().fit(*clouds()).recipe_


def test_compare_shows_the_size_beside_the_score():
    strategies = {"sized": {"prototypes": "auto"}}
    result = compare(glvq(), *ring(2), strategies, seeds=2, test_data=ring(2, seed=1))
    assert result.n_prototypes["sized"] == [4, 4]
    assert [row[2] for row in result.rows()[:3]] == ["Prototypes", "4", "2"]


@pytest.mark.parametrize(
    ("model", "option", "given", "message"),
    [
        (OCGLVQ(), "auto", {}, "OCGLVQ has no number of prototypes"),
        (CBC(n_components=3, n_classes=3), "auto", {}, "CBC has no number"),
        (glvq(), 3, {}, "for the model's n_prototypes_per_class"),
        (
            glvq(),
            "auto",
            {"initial_prototypes": np.eye(3, 4)},
            "initial_prototypes were given",
        ),
    ],
)
def test_what_cannot_be_sized_is_refused(model, option, given, message):
    with pytest.raises(ValueError, match=message):
        model.with_curriculum(prototypes=option).fit(*clouds(), **given)
