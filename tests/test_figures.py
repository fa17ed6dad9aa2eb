"""The published figures are those that the benchmarks recorded."""

from importlib import import_module

import pytest
from helpers import ROOT

RESULTS = ROOT / "benchmarks" / "results"
QUESTIONS = sorted(log.stem for log in RESULTS.glob("*.jsonl"))


def table_rows(text):
    """Return the lines of the first table, without its head."""
    table = text[text.index("| Figure | Beside | Ours |") :].partition("\n\n")[0]
    return table.splitlines()[2:]


def test_the_readme_has_just_the_headlines():
    pages = [page.read_text("utf-8") for page in RESULTS.glob("*.md")]
    headlines = [row for p in pages if "## Headline" in p for row in table_rows(p)]
    readme = (ROOT / "README.md").read_text("utf-8")
    assert sorted(table_rows(readme)) == sorted(headlines)


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_tables_follow_from_the_records(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    page = (RESULTS / f"{name}.md").read_text("utf-8")
    assert import_module(name).QUESTION.page() == page


def test_a_run_takes_up_only_what_is_missing_or_stale(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    harness, measured = import_module("harness"), []

    def square(options, n):
        measured.append(n)
        return [{"square": n**2}]

    def run(cases, commit):
        monkeypatch.setattr(harness, "_commit", lambda: commit)
        study = harness.Study(square, lambda _: zip(cases))
        harness.Question(
            "q", [study], lambda f: {"Sum": str(f["square"]["square"].sum())}
        ).run("")

    monkeypatch.setattr(harness, "RESULTS", tmp_path)
    monkeypatch.setattr("sys.argv", ["q.py", "--data", "."])
    run([1, 2], "old")
    run([1, 2, 3], "old")
    run([1], "new")
    assert measured == [1, 2, 3, 1]
    assert "\n14.0\n" in (tmp_path / "q.md").read_text()
