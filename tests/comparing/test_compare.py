"""``compare`` and its verdicts."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from helpers import clouds, glvq, slow
from prosemble.models import GMLVQ, OCGLVQ
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from lvq_curriculum_plugin import CurriculumWarning, compare
from lvq_curriculum_plugin.command.demo import flip_labels
from lvq_curriculum_plugin.comparing.verdicts import Overlap, paired_interval

X, Y = clouds(spread=1.2)


@pytest.mark.slow
def test_auto_helps_on_noisy_digits_and_so_it_does_in_a_random_order(optimised):
    """The control keeps the cut and the corrections, which make most of the gain."""
    X, truth = load_digits(return_X_y=True)
    X, y = X / 16, flip_labels(truth[:500], 0.4, seed=0)
    test = X[500:], truth[500:]
    result = compare(GMLVQ(max_iter=60), X[:500], y, seeds=3, test_data=test)
    assert list(result.verdicts) == ["auto", "vanilla", "anti", "random"]
    assert result.verdicts["auto"] == "helps"
    assert result.verdicts["random"] == "helps"


def test_scores_are_those_of_separate_fits():
    test = clouds(spread=1.2, seed=1)
    strategies = {"slow": {"strategy": "soft", "schedule": "quadratic"}}
    result = compare(glvq(), X, Y, strategies, seeds=[4, 9], test_data=test)
    for name, keywords in {
        **strategies,
        "vanilla": {"strategy": "vanilla"},
        "anti": {**strategies["slow"], "order": "hard_first"},
    }.items():
        fits = (glvq().with_curriculum(**keywords, random_state=s) for s in (4, 9))
        expected = [clf.fit(X, Y).score(*test) for clf in fits]
        np.testing.assert_allclose(result.scores[name], expected)
        np.testing.assert_allclose(result.curves[name][:, -1], expected, atol=1e-6)


def test_all_runs_of_a_seed_share_a_split_and_teachers_see_no_more(plug):
    trained, taught = [], []

    class Spy(LogisticRegression):
        def predict_proba(self, X):
            taught[-1].update(X[:, 0].tolist())
            return super().predict_proba(X)

    def note(X):
        trained.append(set(X[:, 0].tolist()))
        taught.append(set())

    plug(lvq_curriculum_fit_start=note)
    compare(glvq(), X, Y, "transfer", seeds=2, difficulty=Spy())
    assert trained == trained[:2] * 4 and trained[0] != trained[1]
    assert len(trained[0]) == 63
    assert taught == [*trained[:2], set(), set(), *trained[4:]]


@pytest.mark.slow
def test_two_processes_give_the_same_table(capsys):
    one = compare(glvq(), X, Y, ["soft"], seeds=2, progress=True)
    assert "8/8" in capsys.readouterr().err
    assert repr(compare(glvq(), X, Y, ["soft"], seeds=2, n_jobs=2)) == repr(one)
    gain = 100 * np.mean(one.scores["soft"] - one.scores["vanilla"])
    assert f"{gain:+.1f}" in repr(one).splitlines()[1]
    assert "<td>anti (control)</td>" in one._repr_html_()


def test_settings_vary_the_wrappers_own_strategy():
    result = compare(
        glvq().with_curriculum("soft"), X, Y, {"a": {"start": 0.1}}, seeds=2
    )
    assert (result.classifier.strategy, result.classifier.start) == ("soft", 0.1)


def test_given_scores_stand_in_for_the_teacher_alone(plug):
    ranked_by = []
    plug(lvq_curriculum_fit_end=lambda classifier: ranked_by.append(classifier.recipe_))
    strategies = {"a": "transfer", "b": "bootstrap", "c": {"difficulty": "aum"}}
    compare(glvq(), X, Y, strategies, seeds=2, difficulty=X[:, 0])
    found = [recipe["difficulty"] for recipe in ranked_by[:6:2]]
    assert found == ["the scores given to fit", "bootstrap", "aum"]


@pytest.mark.slow
def test_outliers_of_any_class_count_as_rejected_rightly():
    result = compare(OCGLVQ(max_iter=10, target_label=0), X, Y, ["soft"], seeds=2)
    np.testing.assert_allclose(
        result.scores["soft"], result.curves["soft"][:, -1], 1e-6
    )


@pytest.mark.usefixtures("any_fits")
def test_rows_of_no_weight_are_not_tested_on():
    assert compare(glvq(), X, Y, ["soft"], seeds=2, sample_weight=Y < 2).sizes[1] == 18


def test_the_interval_is_nadeau_and_bengios():
    wins = np.array([10, 60, 25, 90, 40])
    differences = (np.arange(300) < wins[:, None]).astype(float)
    gains = wins / 300
    error = np.sqrt((1 / 5 + 3 / 7) * gains.var(ddof=1))
    expected = stats.t.interval(0.9, 4, gains.mean(), error)
    overlap = Overlap(3 / 7)
    np.testing.assert_allclose(paired_interval(differences, overlap, 0.9)[1:], expected)
    assert paired_interval(-differences, overlap, 0.8).verdict == "hurts"


@pytest.mark.parametrize("overlap", [None, Overlap(3 / 7)])
def test_equals_that_share_their_test_rows_rarely_get_a_verdict(overlap):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(400):
        luck = rng.choice([-1, 0, 1], 600, p=[0.05, 0.9, 0.05])
        rows = [rng.permutation(600)[:180] if overlap else slice(180) for _ in range(5)]
        differences = np.array([luck[chosen] for chosen in rows])
        verdicts.append(paired_interval(differences, overlap, 0.95).verdict)
    assert verdicts.count("no clear effect") >= 0.93 * 400


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": 1}, "two or more different seeds"),
        ({"test_size": 0.2, "test_data": (X, Y)}, "not both"),
        ({"strategies": {"anti": "soft"}}, "name of a control"),
        ({"strategies": ["sotf"]}, "Did you mean 'soft'"),
        ({"strategies": ["soft"], "teacher_features": X}, "No strategy has a teacher"),
        ({"strategies": ["soft"], "difficulty": Y}, "that difficulty could serve"),
        ({"strategies": ["anti"], "start": 7}, "start must be a share"),
        ({"test_data": (X, Y + 1)}, r"test_data has the labels \[3\]"),
        ({"random_state": 0}, "comes from seeds"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        compare(glvq(), X, Y, **options)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"start": 1.0, "schedule": "root"}, "schedule can have no effect"),
        slow({"threshold": (0.2, 30)}, "excludes nothing"),
        ({"difficulty": LogisticRegression(max_iter=1)}, "failed to converge"),
    ],
)
def test_a_warning_comes_once_and_keeps_its_kind(options, text):
    with warnings.catch_warnings(record=True, action="always") as caught:
        compare(glvq(), X, Y, ["hard"], seeds=3, **options)
    (found,) = [w for w in caught if text in str(w.message)]
    assert (found.category is CurriculumWarning) == ("converge" not in text)


@pytest.mark.slow
def test_a_workers_warnings_come_back_once():
    options = {"start": 1.0, "schedule": "root", "seeds": 2, "n_jobs": 2}
    hasty = {"hasty": LogisticRegression(max_iter=1)}
    with warnings.catch_warnings(record=True, action="always") as caught:
        compare(glvq(), X, Y, ["hard"], baselines=hasty, **options)
    assert [w.category for w in caught].count(ConvergenceWarning) == 1
    assert sum("schedule can have no effect" in str(w.message) for w in caught) == 1


def test_two_comparisons_that_overlap_in_threads_leave_the_filters_alone(plug):
    first_is_in, second_is_in, first_is_done = Event(), Event(), Event()

    def take_turns():
        """The first to begin ends first. Only one runs at a time."""
        if not first_is_in.is_set():
            first_is_in.set()
            assert second_is_in.wait(60)
        elif not second_is_in.is_set():
            second_is_in.set()
            assert first_is_done.wait(60)

    compare(glvq(), X, Y, "soft", seeds=2)  # A first import may add a filter.
    plug(lvq_curriculum_fit_start=take_turns)
    filters, show = warnings.filters, warnings.showwarning
    before = list(filters)
    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(compare, glvq(), X, Y, "soft", seeds=2)
        first.add_done_callback(lambda _: first_is_done.set())
        assert first_is_in.wait(60)
        second = threads.submit(compare, glvq(), X, Y, "soft", seeds=2)
    assert repr(first.result()) == repr(second.result())
    assert warnings.filters is filters and filters == before
    assert warnings.showwarning is show
