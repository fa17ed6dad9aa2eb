"""Every code block runs. Those of the tutorials do so in ``test_installs``."""

import pytest
from helpers import ROOT
from manual import PAGES, TUTORIALS, assert_shows, blocks
from matplotlib import pyplot

import lvq_curriculum_plugin as lvq

COSTLY = "comparing", "decisions", "jax-loop", "recipes", "walk-through"
"""These pages run under ``-m slow``. Those that a new user reads first must not."""

RUNNABLE = [
    pytest.param(page, marks=pytest.mark.slow) if page in COSTLY else page
    for page in PAGES
    if blocks(page) and page not in TUTORIALS
]


@pytest.mark.filterwarnings("ignore:These columns are left out")
@pytest.mark.parametrize("page", RUNNABLE)
def test_the_blocks_run(page, tmp_path, monkeypatch, capsys, optimised):
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, _, code in blocks(page):
        if language == "sh":
            assert f"\n{code.strip()} || exit\n" in (ROOT / ".ci" / "run").read_text()
        elif language == "text":
            assert_shows(printed, code)
        else:
            assert language == "python"
            exec(compile(code, page, "exec"), names)
            printed = capsys.readouterr().out
    pyplot.close("all")


@pytest.mark.parametrize(
    ("expected", "near", "wrong"),
    [
        ("+1.0", ["+0.8", "+1.2"], ["-0.9", "−1.0", "+0.0", "+0.5", "+2.9", "+10.0"]),
        ("-0.1", ["-0.1"], ["+0.1", "0.1", "-0.0", "-1.0"]),
        ("+8.4", ["+7.0", "+9.9"], ["-8.4", "+4.2", "+11.0"]),
        ("+3.7 to +13.2", ["+6.1 to +12.6"], ["-0.2 to +13.2", "+3.7 to +6.0"]),
        ("+0.1 to +9.1", ["+1.0 to +8.0"], ["-0.1 to +9.1"]),
        ("97.8", ["96.9", "98.4"], ["93.5", "-97.8", "9.78", "197.8", "97.8%"]),
        ("± 0.4", ["± 0.2", "± 0.6"], ["± 0.1", "± 4.0"]),
        ("(0.02)", ["(0.03)"], ["(-0.01)", "(0.00)", "(0.05)", "(0.02e-05)"]),
        ("0.0%", ["0.1%"], ["0.3%", "10.0%"]),
        ("95% right", ["about 94% right"], ["91% right", "95% wrong", "95 right"]),
        ("of 1,200", ["of 1,200"], ["of 200", "of 1,250", "of 1,200,000"]),
        ("suspects: 5.", ["suspects: 6."], ["suspects: 7.", "suspects: 5.9"]),
        ("3 classes", ["3  classes"], ["2 classes", "13 classes", "0.3 classes"]),
        ("is class_7.", ["It is class_7."], ["is class_8."]),
    ],
)
def test_a_number_may_vary_a_little_but_not_in_sign_or_size(expected, near, wrong):
    for printed in near:
        assert_shows(printed, expected)
    for printed in wrong:
        with pytest.raises(AssertionError):
            assert_shows(printed, expected)


@pytest.mark.parametrize(("page", "example"), TUTORIALS.items())
def test_a_tutorial_shows_its_example(page, example):
    shown = {b.file: b.code for b in blocks(page) if b.file not in ("", "try_it.py")}
    folder = ROOT / "examples" / example
    assert "pyproject.toml" in shown
    assert shown == {file: (folder / file).read_text() for file in shown}


def test_the_reference_has_every_public_name():
    listed = PAGES["api"].read_text().replace(".", " ").split()
    assert set(lvq.__all__) <= set(listed)
