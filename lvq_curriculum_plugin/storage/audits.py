"""An ``Audit`` as the plain values that the schema lists, and back."""

from typing import Any

from ..auditing.audit import Audit
from ..auditing.neighbours import SuspectNeighbours
from ..auditing.votes.raters import RaterFigures
from .indexes import flatten_index, plain_name, rebuild_index


def flatten(audit: Audit, to_file: bool) -> dict[str, Any]:
    """Leave out the suspects' values: a model that is passed on must not carry rows."""
    index = None if audit.index is None else flatten_index(audit.index, to_file)
    exhibit = audit.exhibit and audit.exhibit._asdict()
    exhibit = exhibit and {k: v for k, v in exhibit.items() if k != "values"}
    return vars(audit) | {
        "index": index,
        "exhibit": exhibit,
        "rater_names": audit.rater_names and list(map(plain_name, audit.rater_names)),
        "rater_figures": audit.rater_figures and audit.rater_figures._asdict(),
    }


def rebuild(stored: dict[str, Any]) -> Audit:
    """Undo ``flatten``."""
    index, exhibit = stored["index"], stored["exhibit"]
    raters = stored.get("rater_figures")
    parts = {
        "rater_figures": raters and RaterFigures(**raters),
        "index": index and rebuild_index(index),
        "exhibit": exhibit and SuspectNeighbours(**exhibit),
    }
    return Audit(**stored | parts)
