"""Check, before training, that prosemble has what the adapter relies on."""

import importlib.metadata
from typing import Any

TOOLKIT = "prosemble"
_SUPPORTED = ">=2.4,<3"
_NEEDS = (
    "_build_optimizer",
    "_build_schedule",
    "_callbacks",
    "_compute_loss",
    "_extract_results",
    "_get_resume_params",
    "_init_prototypes",
    "_init_state",
    "_notify_fit_end",
    "_notify_fit_start",
    "_notify_iteration",
    "_optimizer_spec",
    "_post_update",
)


def check_support(model: Any) -> None:
    """Raise if this prosemble is of another version or lacks part of the seam."""
    # prosemble.__version__ is out of date, so ask the installer's records.
    theirs = importlib.metadata.version("prosemble")
    major, minor = (int(part) for part in theirs.split(".")[:2])
    missing = [name for name in _NEEDS if getattr(model, name, None) is None]
    if missing or not (major == 2 and minor >= 4):
        ours = importlib.metadata.version("lvq-curriculum-plugin")
        lacks = f", whose models lack {', '.join(missing)}" if missing else ""
        raise RuntimeError(
            f"lvq-curriculum-plugin {ours} supports prosemble{_SUPPORTED}, and cannot "
            f"train with the installed prosemble {theirs}{lacks}."
        )
