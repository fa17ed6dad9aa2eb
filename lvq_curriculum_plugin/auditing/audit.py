"""``Audit``: which labels to check, as a table, a page and a summary."""

from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ..reports.audit_page import page, summary
from ..reports.markup import html_table, paragraphs, text_table
from .figures import AuditFigures, worst_first

_SHOWN = 5
_WORST_SHARE = 0.25
"""This share of the checks goes to the worst rows, which mends the most labels."""


class Audit(AuditFigures):
    """Which labels are probably wrong. Printed, it says so in words."""

    def to_frame(self) -> pd.DataFrame:
        """Return a pandas DataFrame of every row, worst first, under your own index.

        Its columns are ``label``, ``suggested``, ``probability``, ``difficulty``,
        ``verified``, ``position``, ``disputed``, ``consensus`` and ``checked``.
        """
        return self._frame(worst_first(self.probability, self.difficulty))

    def _frame(self, rows: NDArray[np.intp]) -> pd.DataFrame:
        positions = np.arange(len(self.labels))
        columns = {
            "label": self.labels,
            "suggested": self.suggested,
            "probability": self.probability,
            "difficulty": self.difficulty,
            "verified": self.verified,
            "position": positions,
            "disputed": np.isin(positions, self.disputed),
            "consensus": self.consensus,
            "checked": self.checked,
        }
        return pd.DataFrame(columns, index=self.index).iloc[rows]

    @property
    def raters(self) -> pd.DataFrame | None:
        """A pandas DataFrame with a line for each column of ``votes``; else None.

        It has her number of ``votes``, her estimated ``accuracy`` with the range from
        ``low`` to ``high``, and her commonest ``mistake`` in words.
        """
        if self.rater_figures is None:
            return None
        columns = self.rater_figures._asdict()
        del columns["true_class"], columns["voted_class"]
        index = pd.Index(self.rater_names, name="rater", tupleize_cols=False)
        return pd.DataFrame(columns | {"mistake": summary.mistakes(self)}, index)

    def to_check(self, n: int = 100) -> pd.DataFrame:
        """Return the ``n`` rows of ``to_frame()`` that are best checked next.

        A quarter are the worst rows, to mend the most labels. The others are spread
        over the whole ranking, to measure the rate. None is checked or verified yet.
        """
        return self._frame(self._rows_to_check(n))

    def _rows_to_check(self, n: int) -> NDArray[np.intp]:
        """A systematic sample of the ranking measures the rate better than chance."""
        check_scalar(n, "n", Integral, min_val=1)
        ranking = worst_first(self.probability, self.difficulty)
        ranking = ranking[self.is_open[ranking]]
        if n >= len(ranking):
            return ranking
        worst, rest = np.split(ranking, [round(_WORST_SHARE * n)])
        n_spread = n - len(worst)
        places = (2 * np.arange(n_spread) + 1) * len(rest) // (2 * n_spread)
        return np.concatenate([worst, rest[places]])

    def to_review(self, path: str | PathLike[str], X: Any, n: int = 100) -> None:
        """Write the rows of ``to_check(n)`` as an Excel sheet for someone to fill in.

        They are shuffled, and the sheet does not say what the audit thinks of them.

        Args:
            path: An ``.xlsx`` file. It replaces only a sheet that ``to_review`` wrote,
                and that nobody has changed or saved since.
            X: The audited rows, with the columns that the checker should see. All of
                them are shown. A pandas frame is matched by its index, if the audited
                table had one; anything else must be in the audited order.
            n: How many rows.

        Raises:
            FileExistsError: Any other file is at ``path``.
            ValueError: The rows of ``X`` cannot be matched, or Excel cannot hold it.
        """
        from ..reports.review_sheet.write_sheet import write_review

        write_review(self, Path(path), X, self._rows_to_check(n))

    def read_review(
        self, path: str | PathLike[str], *more: str | PathLike[str]
    ) -> pd.Series:
        """Return the answers on one or more filled sheets, to pass as ``checked``.

        They are a pandas Series with an entry for each row, None where it has no
        answer. Its index is the audited table's, or else the rows' positions. A sheet
        may be sorted or part filled, and have titles or columns added.

        Raises:
            ValueError: It names each cell with an unknown label or ID, and each pair
                of answers that conflict.
        """
        from ..reports.review_sheet.read_sheet import read_reviews

        return read_reviews(self, [Path(one) for one in (path, *more)])

    def to_html(self, path: str | PathLike[str], X: Any = None) -> None:
        """Write one page to work from, which needs no other file and no network.

        It names rows by your index. It shows no column that is left out, and no cell
        that may be a name, a note or a person's code.

        Args:
            path: The file.
            X: The same rows and columns, to show their values from: before scaling,
                say. Its rows are matched as in ``to_review``. A classifier that was
                saved or pickled has no values of its own.
        """
        page.write_audit_page(path, self, X)

    def __repr__(self) -> str:
        worst = summary.worst_suspects(self, _SHOWN)
        table = [text_table(worst)] if len(worst) > 1 else []
        return "\n".join(summary.sentences(self) + table)

    def _repr_html_(self) -> str:
        worst = summary.worst_suspects(self, _SHOWN)
        table = html_table(worst) if len(worst) > 1 else ""
        return paragraphs(summary.sentences(self)) + table
