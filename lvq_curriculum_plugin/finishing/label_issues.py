"""The columns of ``label_issues()``, from whoever judged the labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter
from ..auditing.audit import Audit
from ..auditing.figures import suspects
from ..auditing.noise.constants import QUICK
from ..auditing.pipeline import MOST_CLASSES, examine
from ..auditing.posterior import Posterior
from ..auditing.row_audit import evidence_of
from ..auditing.scores import ScoreSource
from ..common.rows import map_rows
from ..inputs.row_data import RowData

Issues = dict[str, NDArray[Any]]


def of_audit(audit: Audit) -> Issues:
    """Name the rows that are more likely wrong than right."""
    rows = audit.suspects
    return {
        "row": rows,
        "label": audit.labels[rows],
        "suggested": audit.suggested[rows],
        "score": audit.probability[rows],
    }


def of_own_scores(
    adapter: Adapter, y: NDArray[Any], data: RowData, seed: int
) -> Issues:
    """Name the rows that a fitted model's own class scores speak against."""
    present = np.unique(y)
    if len(present) > MOST_CLASSES:  # label_issues() then says why it has no answer.
        return dict.fromkeys(("row", "label", "suggested", "score"), np.zeros(0, int))
    scores = np.nan_to_num(map_rows(adapter.class_scores, data.X), posinf=0, neginf=0)
    posterior = _judge(np.asarray(scores, np.float32)[:, present], y, data, seed)
    rows = suspects(posterior.probability, posterior.difficulty)
    return _columns(rows, present[posterior.suggested], posterior, data)


def _judge(scores: NDArray[Any], y: Any, data: RowData, seed: int) -> Posterior:
    evidence = evidence_of(data, data.X, y)
    source = ScoreSource.given(scores, are_shares=False)
    return examine(evidence, source, seed, QUICK).posterior


def _columns(rows: Any, suggested: Any, posterior: Posterior, data: RowData) -> Issues:
    return {
        "row": np.flatnonzero(data.used)[rows],
        "label": data.classes[data.y[rows]],
        "suggested": data.classes[suggested[rows]],
        "score": posterior.probability[rows],
    }
