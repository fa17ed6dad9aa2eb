"""Every code block runs. Those of the tutorials do so in ``test_installs``."""

import pytest
from helpers import ROOT
from manual import PAGES, TUTORIALS, assert_shows, blocks
from matplotlib import pyplot

import lvq_curriculum_plugin as lvq


@pytest.mark.filterwarnings("ignore:These columns are left out")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p) and p not in TUTORIALS])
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


def test_numbers_are_held_to_a_tolerance():
    assert_shows("about 94% right, of 1,200", "95% right, of 1,200")
    for printed in "3% right, of 1,200", "95% right, of 200", "95% wrong, of 1,200":
        with pytest.raises(AssertionError):
            assert_shows(printed, "95% right, of 1,200")


@pytest.mark.parametrize(("page", "example"), TUTORIALS.items())
def test_a_tutorial_shows_its_example(page, example):
    shown = {b.file: b.code for b in blocks(page) if b.file not in ("", "try_it.py")}
    folder = ROOT / "examples" / example
    assert "pyproject.toml" in shown
    assert shown == {file: (folder / file).read_text() for file in shown}


def test_the_reference_has_every_public_name():
    listed = PAGES["api"].read_text().replace(".", " ").split()
    assert set(lvq.__all__) <= set(listed)
