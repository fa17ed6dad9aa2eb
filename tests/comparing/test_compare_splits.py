"""``compare``'s splits and intervals, against their sources."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import clouds, gaussians, glvq
from scipy import stats
from sklearn.model_selection import GroupShuffleSplit, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lvq_curriculum_plugin import CurriculumWarning, compare
from lvq_curriculum_plugin.comparing import summaries
from lvq_curriculum_plugin.comparing.scores import Score
from lvq_curriculum_plugin.comparing.splits import cases_of
from lvq_curriculum_plugin.comparing.verdicts import Overlap, paired_interval

X, Y = clouds(spread=1.2)
ROWS = np.arange(90)


def test_one_test_set_gives_students_interval():
    differences = np.random.default_rng(0).normal(size=12)
    expected = stats.ttest_1samp(differences, 0).confidence_interval(0.9)
    found = paired_interval([differences] * 3, None, 0.9)
    np.testing.assert_allclose(found[1:], expected)


def test_the_jackknife_of_a_mean_is_its_standard_error():
    values = np.random.default_rng(0).normal(size=(12, 1))
    score = Score("mean", lambda model, X, y: X.mean())
    parts = score.parts(None, values, np.zeros(12, int), np.arange(12))
    _, low, high = paired_interval([parts] * 2, None, 0.95)
    assert (high - low) / 2 == pytest.approx(stats.t.ppf(0.975, 11) * stats.sem(values))


@pytest.mark.parametrize("gain", [0.0, 1.0])
def test_rows_that_all_agree_still_leave_doubt(gain):
    _, low, high = paired_interval(np.full((3, 8), gain), None, 0.95)
    bound = stats.binomtest(0, 8).proportion_ci().high
    assert (low, high) == pytest.approx((gain - bound, gain + bound))


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.usefixtures("any_fits")
def test_one_held_out_group_gives_no_interval(copies):
    cv = [(ROWS[30:], ROWS[:30])] * copies
    with pytest.warns(CurriculumWarning, match="single group"):
        result = compare(glvq(), X, Y, "soft", groups=ROWS // 30, cv=cv, seeds=2)
    assert result.intervals["soft"][1:] == (-np.inf, np.inf)
    assert "unknown" in repr(result) and result.verdicts["soft"] == "no clear effect"


@pytest.mark.usefixtures("any_fits")
def test_the_ratio_counts_all_training_rows(monkeypatch):
    overlaps = []

    def spy(differences, overlap, confidence):
        overlaps.append(overlap)
        return paired_interval(differences, overlap, confidence)

    monkeypatch.setattr(summaries, "paired_interval", spy)
    cv = [(ROWS[6:], ROWS[:6]), (ROWS[12:], ROWS[:6])]
    compare(glvq(), X, Y, "soft", cv=cv, verified=ROWS < 6)
    assert overlaps[0] == pytest.approx(Overlap(12 / (84 + 78), 1, 6))


@pytest.mark.usefixtures("any_fits")
def test_a_splitter_sees_the_users_own_labels_and_groups():
    seen, years, names = [], 2024 - ROWS % 10, np.array([*"cab"])[Y]

    class Spy(GroupShuffleSplit):
        def split(self, X, y=None, groups=None):
            seen.extend([y.tolist(), groups.tolist()])
            return super().split(X, y, groups)

    compare(glvq(), X, names, "soft", groups=years, cv=Spy(2, random_state=0))
    assert seen == [names.tolist(), years.tolist()]


def test_a_pipelines_steps_get_the_metadata_that_they_ask_for(trained):
    weight = 1 + 9.0 * (Y == 0)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        cv = [(ROWS[:60], ROWS[60:])]
        options = {"sample_weight": weight, "cv": cv, "seeds": 2}
        result = compare(make_pipeline(scaler, glvq()), X, Y, "soft", **options)
        whole = result.classifier[0].mean_
    np.testing.assert_allclose(np.average(trained[0], 0, weight[:60]), 0, atol=1e-6)
    np.testing.assert_allclose(whole, np.average(X, 0, weight), atol=1e-6)


@pytest.mark.parametrize("options", [{"seeds": 2}, {"cv": 3}])
@pytest.mark.usefixtures("any_fits")
def test_copies_stay_on_one_side(options, trained):
    compare(glvq(), X.repeat(3, 0), Y.repeat(3), "soft", **options)
    for rows in trained:
        assert set(np.unique(rows, axis=0, return_counts=True)[1]) == {3}


@pytest.mark.usefixtures("any_fits")
def test_a_splitter_that_parts_copies_is_named():
    cv = KFold(2, shuffle=True, random_state=0)
    with pytest.warns(CurriculumWarning, match="have an exact copy"):
        compare(glvq(), X.repeat(3, 0), Y.repeat(3), "soft", cv=cv)


def test_equal_rows_are_one_case_unless_they_are_a_coincidence():
    flags = np.random.default_rng(0).integers(2, size=(90, 3))
    assert len(set(cases_of(flags))) == 90
    table = pd.DataFrame(X).assign(site=np.array([*"abc"])[Y])
    assert len(set(cases_of(pd.concat([table, table])))) == 90
    assert len(set(cases_of(["one text", "another", "one text"]))) == 2


@pytest.mark.filterwarnings("ignore:Only a single", "ignore:The classes")
@pytest.mark.parametrize(
    "options", [{"groups": ROWS % 2, "cv": 2}, {"verified": ROWS < 6, "seeds": 2}]
)
@pytest.mark.slow
def test_two_groups_or_a_few_verified_rows_are_enough_to_run(options):
    result = compare(glvq(), X, Y, **options)
    assert result.intervals["auto"].high - result.intervals["auto"].low > 0.5


@pytest.mark.filterwarnings("ignore:The classes")
@pytest.mark.parametrize("options", [{"seeds": 2}, {"cv": 3}])
@pytest.mark.usefixtures("any_fits")
def test_a_class_of_one_row_is_trained_on_and_said_to_be_untested(options):
    with pytest.warns(CurriculumWarning, match=r"No split tests on the classes \[3\]"):
        result = compare(glvq(), X, np.where(ROWS, Y, 3), "soft", **options)
    assert list(result.recalls["soft"]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ROWS % 2, "cv": 3}, "cv=3 needs as many groups; there are 2"),
        ({"cv": 40}, "cv=40 needs a class with as many distinct rows"),
        ({"checked": np.where(ROWS < 3, Y, None)}, "No class has two checked rows"),
        ({"cv": [(ROWS[::3], ROWS[1::3])]}, r"leaves only the classes \[0\]"),
    ],
)
def test_errors_name_only_what_was_given(options, message):
    with pytest.raises(ValueError, match=message):
        compare(glvq(), X, Y, "soft", **options)


def test_no_deprecation_between_libraries_reaches_the_user():
    model, (X, y, _) = glvq(max_iter=3, optimizer="sgd"), gaussians(50, 3)
    with warnings.catch_warnings(record=True, action="always") as caught:
        compare(model, X, y, "soft", seeds=2)
    assert not caught
