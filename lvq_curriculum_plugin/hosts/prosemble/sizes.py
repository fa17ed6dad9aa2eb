"""Say so before a metric takes the machine's memory."""

from typing import Any

import numpy as np

from ...errors import warn
from .families import Family
from .metrics import is_tangent

_LARGE_BYTES, _COPIES = 2**31, 8


def warn_of_size(model: Any, family: Family, n_features: int) -> None:
    """Training holds about eight copies of a metric: gradients, moments, updates."""
    if is_tangent(family) or hasattr(model, "backbone_params_"):
        return
    width = getattr(model, "latent_dim", 0)
    width = n_features if width is None else width
    count, wanted = 1, model.n_prototypes_per_class
    if family.metric == "classwise":
        count = model.n_classes_
    elif family.metric == "local" or family.descends("RiemannianSLNG"):
        count = np.broadcast_to(wanted, model.n_classes_).sum()
        count = model.n_prototypes if family.one_class else count
    if (size := 4 * _COPIES * int(count) * n_features * width) > _LARGE_BYTES:
        warn(
            f"{type(model).__name__} on {n_features} columns needs about "
            f"{size / 2**30:.0f} GiB for its metric, which has "
            f"{count * n_features * width:,} entries. Set a small latent_dim, such as "
            "16, or select columns first."
        )
