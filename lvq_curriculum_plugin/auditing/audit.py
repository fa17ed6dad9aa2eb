"""``Audit``: which labels to check, as a table, a page and a summary."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..reports.audit_page import page, summary
from ..reports.markup import html_table, paragraphs, text_table
from ..reports.review_sheet.choosing import rows_to_check
from .figures import AuditFigures, worst_first

_SHOWN = 5


class Audit(AuditFigures):
    """Which labels are probably wrong. Printed, it says so in words."""

    def to_frame(self) -> Any:
        """Return a pandas DataFrame of every row, worst first, under your own index.

        Its columns are ``label``, ``suggested``, ``probability``, ``difficulty``,
        ``verified``, ``position``, ``disputed``, ``consensus`` and ``checked``.
        """
        return self._frame(worst_first(self.probability, self.difficulty))

    def _frame(self, rows: Any) -> Any:
        import pandas as pd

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
    def raters(self) -> Any:
        """A pandas DataFrame with a line for each column of ``votes``; else None.

        It has her number of ``votes``, her estimated ``accuracy`` with the range from
        ``low`` to ``high``, and her commonest ``mistake`` in words.
        """
        import pandas as pd

        if self.rater_figures is None:
            return None
        columns = self.rater_figures._asdict()
        del columns["true_class"], columns["voted_class"]
        index = pd.Index(self.rater_names, name="rater", tupleize_cols=False)
        return pd.DataFrame(columns | {"mistake": summary.mistakes(self)}, index)

    def to_check(self, n: int = 100) -> Any:
        """Return the ``n`` rows of ``to_frame()`` that are best checked next.

        A quarter are the worst rows, to mend the most labels. The others are spread
        over the whole ranking, to measure the rate. None is checked or verified yet.
        """
        return self._frame(rows_to_check(self, n))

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

        write_review(self, Path(path), X, rows_to_check(self, n))

    def read_review(self, path: str | PathLike[str], *more: str | PathLike[str]) -> Any:
        """Return the answers on one or more filled sheets, to pass as ``checked``.

        They are a pandas Series with an entry for each row, None where it has no
        answer. Its index is the audited table's, or else the rows' positions. A sheet
        may be sorted or part filled, and have titles or columns added.

        Raises:
            ValueError: It names each cell with an unknown label or ID, and each pair
                of answers that conflict.
        """
        from ..reports.review_sheet.parse_sheet import read_reviews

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
        Path(path).write_text(page.page(self, X), "utf-8", "backslashreplace")

    def __repr__(self) -> str:
        worst = summary.suspect_table(self, _SHOWN)
        table = [text_table(worst)] * (len(worst) > 1)
        return "\n".join(summary.sentences(self) + table)

    def _repr_html_(self) -> str:
        worst = summary.suspect_table(self, _SHOWN)
        table = html_table(worst) * (len(worst) > 1)
        return paragraphs(summary.sentences(self)) + table
