"""What all benchmark commands share: running the cases, and keeping their results.

A command answers one question by a few studies. Each finished case adds a line to
``results/QUESTION.jsonl``, with the commit and the machine. A case that is there for
the package's present commit is not run again, so a run can be stopped and taken up.
``results/QUESTION.md`` is written from those lines, and the manual includes its tables.
"""

import argparse
import json
import os
import platform
import subprocess
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

RESULTS = Path(__file__).with_name("results")
_DIGITS = 5

Record = dict[str, Any]
Frames = dict[str, pd.DataFrame]
"""Each study's records, by its name."""


@dataclass(frozen=True)
class Study:
    """One kind of measurement.

    Attributes:
        measure: From the options and a case's values to its records. It names the
            study.
        cases: From the options to the cases, each a tuple of plain values.
        is_timed: Whether it reads a clock, and so must have the machine to itself.
        is_of_rivals: Whether no change of this package can move its figures.
    """

    measure: Callable[..., Iterable[Record]]
    cases: Callable[[argparse.Namespace], Iterable[tuple[Any, ...]]]
    is_timed: bool = False
    is_of_rivals: bool = False

    @property
    def name(self) -> str:
        return self.measure.__name__


@dataclass(frozen=True)
class Question:
    """A command's studies, and the function that makes its tables of their records."""

    name: str
    studies: Sequence[Study]
    tables: Callable[[Frames], dict[str, str]]

    def lines(self) -> list[Record]:
        log = RESULTS / f"{self.name}.jsonl"
        return (
            list(map(json.loads, log.read_text().splitlines())) if log.exists() else []
        )

    def page(self) -> str:
        """Return the tables as Markdown, each between the marks of a snippet."""
        lines = self.lines()
        frames = {
            study.name: pd.DataFrame(
                [
                    r
                    for line in lines
                    if line["study"] == study.name
                    for r in line["found"]
                ]
            )
            for study in self.studies
        }
        origins = pd.DataFrame(lines).groupby(["commit", "machine"], sort=False)[
            "study"
        ]
        measured = [
            {
                "Studies": ", ".join(studies.unique()),
                "Commit": commit,
                "Machine": machine,
            }
            for (commit, machine), studies in origins
        ]
        parts = [f"# Results of `{self.name}.py`", markdown(measured)]
        for title, table in self.tables(frames).items():
            mark = f"<!-- --8<-- [{{}}:{title.lower().replace(' ', '-')}] -->"
            parts += [f"## {title}", mark.format("start"), table, mark.format("end")]
        return "\n\n".join(parts) + "\n"

    def run(self, description: str | None) -> None:
        """Measure what is missing or out of date, and write the tables."""
        options = _options(description, [study.name for study in self.studies])
        RESULTS.mkdir(exist_ok=True)
        for study in self.studies:
            if study.name in options.only:
                self._run(study, options)
        if {line["study"] for line in self.lines()} >= {s.name for s in self.studies}:
            (RESULTS / f"{self.name}.md").write_text(self.page(), "utf-8")

    def _run(self, study: Study, options: argparse.Namespace) -> None:
        origin = {"study": study.name, "commit": _commit(), "machine": _machine()}
        done = [
            line["case"]
            for line in self.lines()
            if line["study"] == study.name
            and (study.is_of_rivals or line["commit"] == origin["commit"])
        ]
        cases = [list(case) for case in study.cases(options) if list(case) not in done]
        jobs = Parallel(
            1 if study.is_timed else options.jobs, return_as="generator_unordered"
        )
        running = jobs(delayed(_measured)(study, options, case) for case in cases)
        for case, found in tqdm(running, study.name, len(cases), mininterval=10):
            self._keep(origin | {"case": case, "found": found})

    def _keep(self, new: Record) -> None:
        """Put a case's line in the place of any earlier one."""
        key = new["study"], new["case"]
        lines = [line for line in self.lines() if (line["study"], line["case"]) != key]
        draft = RESULTS / f"{self.name}.draft"
        draft.write_text("".join(json.dumps(line) + "\n" for line in [*lines, new]))
        draft.replace(RESULTS / f"{self.name}.jsonl")


def _measured(study: Study, options: argparse.Namespace, case: list[Any]) -> Any:
    with warnings.catch_warnings(action="ignore"):
        found = list(study.measure(options, *case))
    return case, [{k: _plain(v) for k, v in record.items()} for record in found]


def _plain(value: Any) -> Any:
    return value if isinstance(value, str) else float(f"{float(value):.{_DIGITS}g}")


def _options(description: str | None, studies: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="see README.md")
    parser.add_argument("--release", type=Path, help="an earlier release's folder")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", nargs="*", choices=studies, default=studies)
    return parser.parse_args()


def _commit() -> str:
    """Return the last commit of the package, and say if it has changed since."""

    def git(*arguments: str) -> str:
        command = ["git", *arguments, "--", "lvq_curriculum_plugin"]
        return subprocess.check_output(
            command, cwd=RESULTS.parents[1], text=True
        ).strip()

    return git("log", "-1", "--format=%h") + (
        " with changes" if git("status", "-s") else ""
    )


def _machine() -> str:
    libraries = (
        f"{name} {version(name)}" for name in ("jax", "prosemble", "scikit-learn")
    )
    hardware = (
        f"{os.cpu_count()} {platform.machine()} cores, {jax.devices()[0].device_kind}"
    )
    return ", ".join([hardware, *libraries])


def markdown(rows: Sequence[dict[str, str]]) -> str:
    """Return a table. Each row maps the headings to its cells."""
    head = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [head, ["---"] * len(head), *([r.get(h, "") for h in head] for r in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def by_data(frame: pd.DataFrame, form: str) -> str:
    """Return a table with a line for each data set."""
    return markdown(
        [
            {"Data": f"`{name}`"}
            | {str(k): format(v, form) for k, v in line.dropna().items()}
            for name, line in frame.iterrows()
        ]
    )


def means(frame: pd.DataFrame, figure: str) -> pd.DataFrame:
    """Return a figure's means: a line for each data set, a column for each model."""
    return frame.pivot_table(figure, "data", "model", sort=False).sort_index()


def mean_and_worst(gains: pd.Series, form: str = "+.1f", is_loss: bool = False) -> str:
    """Return the mean over the data sets, and in brackets the worst of them."""
    return f"{gains.mean():{form}} ({gains.max() if is_loss else gains.min():{form}})"


def headline(claim: str, rival: str, theirs: str, ours: str) -> dict[str, str]:
    """Return a line of the README's table."""
    return {"Figure": claim, "Beside": f"{rival}: {theirs}", "Ours": ours}
