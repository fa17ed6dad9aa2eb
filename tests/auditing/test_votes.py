"""``votes``: made-up raters, whose true accuracy and mistakes are known."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_same_model, clouds, gaussians, glvq, slow_after
from sklearn.linear_model import LogisticRegression

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.auditing.votes.table import Votes

X, TRUTH = clouds(600, spread=1.0)
NAMES = np.array(["cat", "dog", "fox"], object)


def rated(truth, accuracies, share=1.0, seed=0):
    """Each rater votes on a share of the rows, and errs at random."""
    rng, shape = np.random.default_rng(seed), (len(truth), len(accuracies))
    size = truth.max() + 1
    slip = (rng.random(shape) > accuracies) * rng.integers(1, size, shape)
    gives_vote = rng.random(shape) < share
    gives_vote[np.arange(len(truth)), rng.integers(shape[1], size=len(truth))] = True
    return pd.DataFrame((truth[:, None] + slip) % size).where(gives_vote)


@pytest.fixture(scope="module")
def votes():
    codes = rated(TRUTH, [0.95, 0.7, 0.7, 0.4, 0.95]).to_numpy(copy=True)
    codes[TRUTH == 2, 4] = 1  # Eve takes every fox for a dog.
    return pd.DataFrame(NAMES[codes], columns=["Ann", "Bo", "Cy", "<Di>", "Eve"])


@pytest.mark.parametrize("teacher", slow_after(1, [None, LogisticRegression()]))
def test_the_consensus_beats_the_majority(votes, teacher):
    found = lvq.audit(X, votes=votes, teacher=teacher)
    counts = np.array([(votes == name).sum(axis=1) for name in NAMES])
    labelled = counts[np.searchsorted(NAMES, found.labels), np.arange(600)]
    np.testing.assert_array_equal(labelled, counts.max(axis=0))
    majority, consensus = (
        np.mean(y == NAMES[TRUTH]) for y in (found.labels, found.consensus)
    )
    assert consensus > max(0.95, majority + 0.04)
    assert found.noise_range[0] == 0 and found.noise_range[1] > 1 - majority


def test_it_shows_who_errs_and_how(votes, tmp_path):
    found = lvq.audit(X, votes=votes)
    raters, right = found.raters, votes.eq(NAMES[TRUTH], axis=0).mean()
    np.testing.assert_allclose(raters["accuracy"], right, atol=0.06)
    assert right.between(raters["low"], raters["high"]).all()
    assert raters["votes"].tolist() == [600] * 5
    assert raters.loc["Eve", "mistake"] == "'fox' as 'dog'"
    found.to_html(path := tmp_path / "page.html")
    assert "<td>&lt;Di&gt;</td><td>600</td>" in path.read_text("utf-8")
    assert lvq.audit(X, TRUTH).raters is None


def test_a_row_on_which_the_raters_differ_is_harder():
    votes = rated(TRUTH, [0.75] * 5)
    found = lvq.audit(X, votes=votes)
    agreeing = votes.eq(found.labels, axis=0).sum(axis=1)
    assert pd.Series(found.difficulty).groupby(agreeing).mean().is_monotonic_decreasing


@pytest.mark.slow
def test_hundreds_of_raters_with_a_few_votes_each():
    accuracies = np.random.default_rng(1).uniform(0.4, 0.95, 400)
    found = lvq.audit(X, votes=rated(TRUTH, accuracies, share=0.005))
    assert np.mean(found.consensus == TRUTH) > np.mean(found.labels == TRUTH) + 0.04
    assert found.labels.dtype.kind == "i" and found.raters["accuracy"].isna().any()


def test_raters_who_never_share_a_row():
    X, truth = clouds(600, spread=0.5)
    votes = rated(truth, [0.98, 0.9, 0.6], share=0)
    found, right = (
        lvq.audit(X, votes=votes),
        votes.eq(truth, axis=0).sum() / votes.count(),
    )
    assert np.mean(found.consensus == truth) > 0.96
    np.testing.assert_allclose(found.raters["accuracy"], right, atol=0.06)


def test_rules_that_only_ever_say_one_class():
    X, truth, _ = gaussians(1500, gap=2)
    rng, says = np.random.default_rng(0), np.array([0, 0, 1, 1, 1, 1])
    fires = rng.random((1500, 6)) < np.where(truth[:, None] == says, 0.35, 0.08)
    rows = fires.any(axis=1)
    found = lvq.audit(X[rows], votes=np.where(fires, says, np.nan)[rows])
    majority = np.mean(found.labels == truth[rows])
    assert np.mean(found.consensus == truth[rows]) > majority + 0.03


def test_checks_reveal_a_mistake_that_all_raters_share():
    votes = rated(np.where((TRUTH == 2) & (X[:, 3] > 0), 1, TRUTH), [0.9] * 5)
    alone = lvq.audit(X, votes=votes)
    found = lvq.audit(X, votes=votes, checked=pd.Series(TRUTH[:150]))
    assert "most raters share are invisible" in repr(alone)
    assert np.mean(found.consensus == TRUTH) > np.mean(alone.consensus == TRUTH) + 0.08
    assert found.raters["accuracy"].mean() < alone.raters["accuracy"].mean() - 0.08


def test_labels_of_their_own_are_judged_and_fill_the_gaps(votes):
    y, votes = NAMES[rated(TRUTH, [0.7], seed=5)[0]], votes.copy()
    votes.iloc[:50] = None
    found = lvq.audit(X, y, votes=votes, groups=np.arange(600) // 4)
    np.testing.assert_array_equal(found.labels, y)
    assert np.mean(found.consensus == NAMES[TRUTH]) > 0.93


def test_every_form_of_the_votes_gives_the_same_audit(votes):
    votes = votes.mask(np.arange(3000).reshape(600, 5) % 7 == 0)
    expected = lvq.audit(X, votes=votes).probability
    as_polars = pl.from_pandas(votes)
    for same in votes.fillna(""), votes.to_numpy(), as_polars, as_polars.to_arrow():
        np.testing.assert_array_equal(lvq.audit(X, votes=same).probability, expected)
    shuffled = lvq.audit(pd.DataFrame(X), votes=votes.sample(frac=1, random_state=0))
    np.testing.assert_array_equal(shuffled.probability, expected)


def test_a_fit_learns_from_them_and_saves_the_raters(votes, tmp_path):
    whole = glvq().with_curriculum().fit(X, None, votes=votes)
    np.testing.assert_array_equal(
        whole.audit_.consensus, lvq.audit(X, votes=votes, random_state=42).consensus
    )
    glvq().with_curriculum().fit(X, None, votes=votes, stop_at=5).save(tmp_path / "fit")
    clf = whole.load(tmp_path / "fit").fit(X, whole.audit_.labels, resume=True)
    assert_same_model(clf, whole, 0)
    pd.testing.assert_frame_equal(clf.audit_.raters, whole.audit_.raters)


def test_compare_splits_them_with_the_rows(votes):
    result = lvq.compare(
        glvq(), X[:150], None, votes=votes[:150], seeds=2, objective="host"
    )
    assert result.classifier.audit_.raters["votes"].tolist() == [150] * 5
    with pytest.raises(ValueError, match="No strategy has a teacher that votes"):
        lvq.compare(glvq(), X, None, "soft", votes=votes, seeds=2)


def test_what_cannot_be_used_is_named(votes):
    y, typos = NAMES[TRUTH], votes.copy()
    typos.iloc[:3, 0] = "Cat"
    with pytest.warns(lvq.CurriculumWarning, match=r"3 votes for \['Cat'\] are left"):
        lvq.audit(X, y, votes=typos)
    with pytest.warns(lvq.CurriculumWarning, match="votes have no effect"):
        glvq().with_curriculum("soft").fit(X, y, votes=votes)
    with pytest.warns(lvq.CurriculumWarning, match="-1, which is read as a class"):
        lvq.audit(X, votes=rated(TRUTH, [0.9] * 3, share=0.5).fillna(-1))
    typos.iloc[7] = None
    with pytest.raises(ValueError, match=r"positions \[7\] have no vote"):
        lvq.audit(X, votes=typos)
    with pytest.raises(ValueError, match="no vote for any of the classes"):
        lvq.audit(X, TRUTH, votes=votes)
    with pytest.raises(TypeError, match="needs the labels y, or votes"):
        lvq.audit(X)


def crowd(n, seed=0):
    """Weak columns, the truth, and five raters who are right 70% of the time."""
    X, truth, _ = gaussians(n, gap=1, seed=seed)
    is_wrong = np.random.default_rng(seed + 1).random((n, 5)) < 0.3
    return X, truth, truth[:, None] ^ is_wrong


@pytest.mark.parametrize("n", slow_after(1, [300, 3000]))
def test_labels_from_elsewhere_count_as_one_more_rater(n):
    X, truth, votes = crowd(n)
    found = lvq.audit(X, truth, votes=votes)
    as_a_column = lvq.audit(X, truth, votes=np.c_[votes, truth])
    np.testing.assert_allclose(found.probability, as_a_column.probability, atol=0.02)
    assert np.mean(found.consensus == truth) > 0.94


@pytest.mark.parametrize("rule", ["majority", "first rater", "any of two"])
def test_labels_that_were_made_from_the_votes_do_not_count_twice(rule):
    _, _, votes = crowd(600)
    votes = votes[:, :2] if rule == "any of two" else votes
    y = {
        "majority": (votes.mean(axis=1) > 0.5).astype(int),
        "first rater": votes[:, 0],
        "any of two": votes[np.arange(600), np.arange(600) % 2],
    }[rule]
    assert len(Votes.of(votes, y).row) == votes.size


def test_a_row_for_each_vote_is_pointed_to_votes():
    X, truth, votes = crowd(100)
    X[:, 0] += 3 * truth
    item = np.repeat(np.arange(100), 5)
    with pytest.warns(lvq.CurriculumWarning, match="its labels as votes="):
        lvq.audit(X[item], votes.ravel(), groups=item)
