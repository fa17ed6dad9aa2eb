"""``Audit``: which labels to check, as a table, a page and a summary."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..common.markup import html_table, paragraphs, text_table
from .figures import AuditFigures, worst_first
from .report import page, summary

_SHOWN = 5


class Audit(AuditFigures):
    """Which labels are probably wrong. Printed, it says so in words."""

    def to_frame(self) -> Any:
        """Return a pandas DataFrame of every row, worst first, under your own index.

        Its columns are ``label``, ``suggested``, ``probability``, ``difficulty``,
        ``verified``, ``position``, ``disputed`` and ``consensus``.
        """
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
        }
        frame = pd.DataFrame(columns, index=self.index)
        return frame.iloc[worst_first(self.probability, self.difficulty)]

    def to_html(self, path: str | PathLike[str], X: Any = None) -> None:
        """Write one page to work from, which needs no other file and no network.

        Args:
            path: The file.
            X: The same rows and columns, to show their values from: before scaling,
                say. A classifier that was saved or pickled has none of its own.
        """
        Path(path).write_text(page.page(self, X), encoding="utf-8")

    def __repr__(self) -> str:
        worst = summary.suspect_table(self, _SHOWN)
        table = [text_table(worst)] * (len(worst) > 1)
        return "\n".join(summary.sentences(self) + table)

    def _repr_html_(self) -> str:
        worst = summary.suspect_table(self, _SHOWN)
        table = html_table(worst) * (len(worst) > 1)
        return paragraphs(summary.sentences(self)) + table
