"""An option means the same however it arrives, and the manual's table is the code's."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, assert_same_model, clouds, glvq
from prosemble.models import LVQ1, OCGLVQ

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.options import ALWAYS_ON, OPTIONS
from lvq_curriculum_plugin.plugins.registry import label, registry
from lvq_curriculum_plugin.strategies.recipe import KEYWORDS, resolve

X, Y = clouds(spread=0.35)
STRATEGIES = registry().names("strategy")


def manual_table():
    lines = ["| Option | Values | Off | Needs |", "|---|---|---|---|"]
    for name, option in OPTIONS.items():
        off = label(option.off) if isinstance(option.off, str) else option.off
        off = "" if off is ALWAYS_ON else f"`{off!r}`"
        needs = (f"[{n.words}]" if n.is_advice else n.words for n in option.needs)
        lines.append(
            f"| `{name}` | {option.values.words} | {off} | {'; '.join(needs)} |"
        )
    return "\n".join(lines)


def test_the_manual_shows_the_table():
    assert manual_table() in (ROOT / "docs" / "estimator.md").read_text("utf-8")


def test_the_table_has_every_option():
    options = glvq().with_curriculum().get_params(deep=False)
    assert set(OPTIONS) == set(options) - {"estimator", "strategy"}


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_strategys_own_values_are_not_asked_for_in_any_spelling(name):
    own, plain = vars(STRATEGIES[name]), resolve(name, {})
    short = {k: label(v) if isinstance(v, str) else v for k, v in own.items()}
    objects = {k: OPTIONS[k].looked_up(v) for k, v in own.items()}
    for keywords in own, short, objects:
        assert replace(resolve(name, keywords), choices=plain.choices) == plain


@pytest.mark.parametrize("others", [{}, {"end": 1}])
def test_typing_all_of_autos_values_gives_the_same_fit(others):
    plain = glvq().with_curriculum(**others).fit(X, Y)
    typed = glvq().with_curriculum(**vars(STRATEGIES["auto"]) | others).fit(X, Y)
    assert_same_model(typed, plain, 0)
    assert typed.recipe_ == plain.recipe_


def test_turning_off_what_a_model_cannot_have_is_no_error():
    names = "relabel focus shrinkage sampling objective scales practice weight_mode"
    off = {name: OPTIONS[name].off for name in names.split()}
    model = LVQ1(max_iter=2)
    plain = model.with_curriculum().fit(X, Y)
    assert_same_model(model.with_curriculum(**off).fit(X, Y), plain, 0)


@pytest.mark.parametrize("name", STRATEGIES)
def test_no_off_value_clashes_with_a_threshold(name):
    off = {k: OPTIONS[k].off for k in ("start", "end", "balance")}
    assert resolve(name, off | {"threshold": "mean"}).measure == "mean"


@pytest.mark.parametrize(
    "call",
    [
        lambda **wrong: glvq().with_curriculum("soft", **wrong),
        lambda **wrong: lvq.CurriculumClassifier(glvq(), **wrong),
        lambda **wrong: glvq().with_curriculum().set_params(**wrong),
        lambda **wrong: lvq.compare(glvq(), X, Y, **wrong),
        lvq.Curriculum,
        lvq.Strategy,
    ],
)
def test_a_misspelt_option_gets_the_nearest_name(call):
    with pytest.raises((TypeError, ValueError), match="Did you mean 'weight_mode'"):
        call(weigth_mode="soft")


@pytest.mark.parametrize(
    "name", [k for k in OPTIONS if k in KEYWORDS and k != "difficulty"]
)
def test_a_value_of_no_kind_is_refused_by_name(name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        glvq().with_curriculum(**{name: np.zeros(3)}).fit(X, Y)


def test_options_that_are_set_after_the_fit_are_checked_as_at_the_fit():
    clf = OCGLVQ(max_iter=2).with_curriculum("vanilla").fit(X, Y)
    clf.set_params(costs={0: 1, 1: 5, 2: 1})
    for use in clf.predict, clf.explain, clf.refers, lambda X: clf.fit(X, Y):
        with pytest.raises(ValueError, match="costs cannot apply: OCGLVQ tells only"):
            use(X)
    with pytest.raises(TypeError, match="devices must be a list"):
        clf.set_params(costs=None, devices="cpu").predict(X)


@pytest.mark.parametrize("own", [{"relabel": "auto"}, {"focus": "auto"}])
def test_a_fit_that_was_given_an_own_value_resumes(own):
    clf = glvq().with_curriculum(end=1, **own).fit(X, Y, stop_at=5)
    whole = glvq().with_curriculum(end=1).fit(X, Y)
    assert_same_model(clf.fit(X, Y, resume=True), whole, 0)
