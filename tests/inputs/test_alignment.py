"""The one rule that matches rows, in ``fit``, ``audit``, ``compare`` and ``score``."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_model, glvq, mislabelled
from sklearn.model_selection import permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin import CurriculumWarning

ROWS, LABELS, FLIPS = mislabelled()
X, Y = pd.DataFrame(ROWS, columns=list("abcd")), pd.Series(LABELS)
TRUTH = pd.Series(np.arange(90) % 3)
ORDER = np.argsort(ROWS[:, 3])
VOTES = pd.DataFrame({"ann": TRUTH, "bob": Y, "cy": TRUTH})
ENTRIES = {
    "fit": lambda X, y, **given: glvq().with_curriculum().fit(X, y, **given),
    "audit": lvq.audit,
    "compare": lambda X, y, **given: lvq.compare(glvq(), X, y, seeds=2, **given),
}


@pytest.mark.parametrize("entry", ENTRIES)
@pytest.mark.parametrize("name", ["y", "groups", "verified"])
def test_the_tables_index_in_another_order_is_refused(entry, name):
    given = {"y": Y, "groups": pd.Series(np.arange(90) // 3), "verified": Y == TRUTH}
    given = {k: v if k == name else v.iloc[ORDER] for k, v in given.items()}
    with pytest.raises(ValueError, match=rf"{name}\.reindex\(X\.index\)"):
        ENTRIES[entry](X.iloc[ORDER], **given)


def test_held_out_rows_scores_and_probabilities_follow_the_same_rule():
    clf, shuffled = glvq().with_curriculum("soft").fit(X, Y), X.iloc[ORDER]
    for action in (
        lambda: clf.score(shuffled, Y),
        lambda: clf.fit(X, Y, validation_data=(shuffled, Y)),
        lambda: clf.fit(X, Y, sample_weight=(1 + Y).iloc[ORDER]),
        lambda: lvq.compare(glvq(), X, Y, test_data=(shuffled, Y)),
        lambda: lvq.audit(X, Y, teacher=pd.get_dummies(TRUTH).iloc[ORDER]),
    ):
        with pytest.raises(ValueError, match="by index or by position"):
            action()


@pytest.mark.parametrize("entry", ENTRIES)
@pytest.mark.parametrize("name", ["checked", "votes"])
def test_answers_for_a_sorted_table_that_has_lost_its_index_are_refused(entry, name):
    answers = {"checked": TRUTH, "votes": VOTES}[name].iloc[ORDER]
    with pytest.raises(ValueError, match=f"{name} has an index that is out of order"):
        ENTRIES[entry](ROWS[ORDER], LABELS[ORDER], **{name: answers})


@pytest.mark.parametrize("entry", ENTRIES)
def test_answers_that_were_numbered_anew_after_sorting_are_refused(entry):
    votes = VOTES.iloc[ORDER].reset_index(drop=True)
    with pytest.raises(ValueError, match="but fits the labels as it is"):
        ENTRIES[entry](X.iloc[ORDER], Y.iloc[ORDER], votes=votes)


def test_both_remedies_give_the_model_of_the_plain_arrays():
    def fit(votes):
        model = make_pipeline(StandardScaler(), glvq().with_curriculum())
        return model.fit(X.iloc[ORDER], None, curriculumclassifier__votes=votes)[-1]

    with pytest.raises(ValueError, match="a scaler drops it"):
        fit(VOTES.iloc[ORDER])
    clf = fit(VOTES.iloc[ORDER].to_numpy())
    np.testing.assert_array_equal(clf.audit_.labels, TRUTH[ORDER])
    by_position = VOTES.iloc[ORDER].reset_index(drop=True)
    assert_same_model(fit(by_position.iloc[::-1].reindex(range(90))), clf, 0)


@pytest.mark.parametrize("table", [X, ROWS], ids=["frame", "array"])
def test_shuffled_checks_go_by_their_index_where_the_labels_agree(table):
    found = lvq.audit(table, LABELS, checked=TRUTH.iloc[ORDER])
    assert np.flatnonzero(found.probability).tolist() == FLIPS


def test_votes_that_stand_for_y_name_the_rows_in_a_fit_as_in_an_audit():
    votes, checked = VOTES.rename("p{}".format), pd.Series({"p3": 0, "p4": 1})
    clf = glvq().with_curriculum().fit(ROWS, None, votes=votes, checked=checked)
    for found in clf.audit_, lvq.audit(ROWS, votes=votes, checked=checked):
        assert found.index[found.checked].tolist() == ["p3", "p4"]


def test_a_permutation_test_still_permutes():
    clf = glvq().with_curriculum("vanilla")
    with pytest.warns(CurriculumWarning, match="matched by position"):
        score, by_chance, _ = permutation_test_score(clf, X, Y, cv=2, n_permutations=2)
    assert score > 0.85 and by_chance.max() < 0.6
