"""The plugin for prosemble, and the only code that touches its private names.

prosemble is imported only once one of its models turns up.
"""

import sys
from typing import Any

from ...adapter import Adapter
from ...hookspecs import hookimpl
from .support import TOOLKIT

lvq_curriculum_api = 1


@hookimpl(trylast=True)
def lvq_curriculum_adapt(model: Any) -> Adapter | None:
    models = sys.modules.get("prosemble.models")
    if not isinstance(model, getattr(models, "SupervisedPrototypeModel", ())):
        return None
    from .adapter import ProsembleAdapter

    return ProsembleAdapter(model)


@hookimpl
def lvq_curriculum_restore(toolkit: str, state: Any) -> Any:
    if toolkit != TOOLKIT:
        return None
    from .dumping import restore

    return restore(state)
