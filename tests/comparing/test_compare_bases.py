"""An entry gets no credit for the strategy that it is built on, nor for more steps."""

import numpy as np
import pytest
from helpers import clouds, glvq, mislabelled
from prosemble.models import GLVQ

from lvq_curriculum_plugin import Strategy, compare
from lvq_curriculum_plugin.comparing.contenders import contenders_of

X, Y, _ = mislabelled()
TEST = clouds(300, seed=1)
EVEN = {"weighting": "even"}


def test_a_weighting_that_does_nothing_gains_nothing(tmp_path):
    model = glvq().with_curriculum("hard", end=0.3)
    result = compare(model, X, Y, {"mine": EVEN}, seeds=2, test_data=TEST)
    fits = (model.set_params(random_state=seed) for seed in range(2))
    expected = [clf.fit(X, Y).score(*TEST) for clf in fits]
    np.testing.assert_allclose(result.scores["hard"], expected)
    of_base = np.mean(expected - result.scores["vanilla"])
    assert result.intervals["hard"].mean == pytest.approx(of_base)
    assert result.intervals["mine"].mean == pytest.approx(0, abs=0.002)
    assert result.verdicts["mine"] == "no clear effect"
    gain = np.mean(result.scores["random"] - expected)
    assert result.intervals["random"].mean == pytest.approx(gain)

    headings, *lines = result.rows()
    built_on = {line[0]: line[headings.index("Built on")] for line in lines}
    assert built_on["mine"] == "hard" and built_on["hard (base)"] == ""
    assert "Steps" not in headings and "steps" not in result.method
    result.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "against hard, on which it is built" in page


@pytest.mark.parametrize(
    ("strategies", "options", "base", "is_added"),
    [
        ({"a": EVEN}, {}, "auto", True),
        ({"a": EVEN, "b": {"start": 0.1}}, {}, "auto", True),
        ({"a": EVEN, "usual": "auto"}, {}, "usual", False),
        ({"a": EVEN, "auto": "soft"}, {}, "a without its settings", True),
        ({"a": {"strategy": "random", **EVEN}}, {}, "a without its settings", True),
        ({"a": {"strategy": "vanilla", **EVEN}}, {"ramp": 0.5}, "vanilla", False),
        (
            {"a": {"strategy": "vanilla", **EVEN}},
            {"focus": 5},
            "a without its settings",
            True,
        ),
        ({"a": Strategy(**EVEN)}, {}, "hard", True),
        ({"a": Strategy(**EVEN), "hard": "hard"}, {}, "hard", False),
        ({"a": Strategy(**EVEN, start=1)}, {}, "vanilla", False),
        ({"a": Strategy(**EVEN, start=0.5)}, {}, "a without its weighting", True),
        ({"a": "soft"}, EVEN, "a without its weighting", True),
        ({"a": {"strategy": "soft"}}, {}, None, False),
    ],
)
def test_each_base_is_named_and_run_once(strategies, options, base, is_added):
    found = contenders_of({"m": glvq()}, strategies, options)
    name = None if base is None else f"m: {base}"
    assert found.built_on.get("m: a") == name
    assert found.added_bases == ([name] if is_added else [])
    assert name is None or found.models[name].weighting is None


def test_a_plugins_weighting_is_judged_against_its_hidden_base(plug):
    plug(lvq_curriculum_strategies=lambda: {"mine": Strategy(**EVEN)})
    assert contenders_of(glvq(), ["mine"], {}).built_on["mine"] == "hard"


@pytest.mark.usefixtures("any_fits")
def test_the_caption_names_a_strategy_of_the_controls_that_is_not_the_first():
    assert "controls are" not in compare(glvq(), X, Y, "soft", seeds=2).method
    assert "are transfer in" in compare(glvq(), X, Y, "hardness", seeds=2).method


def test_the_table_says_who_took_more_steps(plug):
    taken = []
    plug(
        lvq_curriculum_fit_end=lambda classifier: taken.append(
            len(classifier.history_["loss"])
        )
    )
    # Plain training stops at once, but a curriculum first admits all its rows.
    model = GLVQ(max_iter=20, lr=0.02, epsilon=10.0)
    result = compare(model, X, Y, "soft", seeds=2, test_data=TEST)
    assert result.to_frame()["n_steps"].tolist() == taken
    headings, soft, vanilla, *_ = result.rows()
    steps = [int(line[headings.index("Steps")]) for line in (soft, vanilla)]
    assert steps == [taken[0], taken[2]] and steps[0] > steps[1]
    assert "numbers of steps differ" in result.method
