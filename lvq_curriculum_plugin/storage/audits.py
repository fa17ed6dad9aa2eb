"""An ``Audit`` as the plain values that the schema lists, and back."""

from typing import Any

from ..auditing.audit import Audit
from ..auditing.exhibit import Exhibit
from ..auditing.row_names import RowNames


def flatten(audit: Audit) -> dict[str, Any]:
    """Leave out the suspects' values: a model that is passed on must not carry rows."""
    index = RowNames.of(audit.index)
    exhibit = audit.exhibit and audit.exhibit._asdict()
    return vars(audit) | {
        "index": index and index._asdict(),
        "exhibit": exhibit and {k: v for k, v in exhibit.items() if k != "values"},
    }


def rebuild(stored: dict[str, Any]) -> Audit:
    """Undo ``flatten``."""
    index, exhibit = stored["index"], stored["exhibit"]
    parts: dict[str, Any] = {
        "index": index and RowNames(**index),
        "exhibit": exhibit and Exhibit(**exhibit),
    }
    return Audit(**stored | parts)
