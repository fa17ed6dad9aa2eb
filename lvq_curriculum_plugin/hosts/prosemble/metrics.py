"""A fitted model's metric, as one linear map for each prototype."""

import copy
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ...adapter import Params
from .distances import einsum
from .families import Family

WEIGHTS = frozenset({"omega", "omegas", "relevances", "omega_hat"})
"""The entries of the parameters that make a metric."""


def fitted_params(model: Any, family: Family) -> Params:
    """Return the stock model's parameters that its fitted attributes stand for."""
    stock: Any = family.stock
    params = dict(stock._get_resume_params(model, {"prototypes": model.prototypes_}))
    if family.descends("GRLVQ", "SRNG"):
        # These two keep only the softmax of what was trained.
        params["relevances"] = jnp.log(model.relevances_)
    return params


def encoded(model: Any, family: Family, params: Params, X: Any) -> Any:
    """Return rows as the metric sees them: after the backbone, if there is one."""
    if "backbone" not in params:
        return X
    twin, stock = copy.copy(model), family.stock
    twin.backbone_params_ = params["backbone"]
    twin.prototypes_ = twin.components_ = ()  # So that it counts as fitted.
    with jax.default_matmul_precision("highest"):
        return stock.transform(twin, X)  # type: ignore[attr-defined]


def anchors(model: Any, family: Family, params: Params) -> Any:
    """Return the prototypes, or components, in the same space."""
    points = params["components" if family.by_components else "prototypes"]
    if family.latent_prototypes:
        return points
    return encoded(model, family, params, points.reshape(len(points), -1))


def is_tangent(family: Family) -> bool:
    """Tell whether ``omegas`` span directions to ignore, not ones to measure."""
    by_name = family.stock.__name__.endswith(("GTLVQ", "STNG"))
    return family.metric == "tangent" or by_name


def through_metric(family: Family, params: Params, labels: Any, offsets: Any) -> Array:
    """Map offsets of shape (prototypes, rows, d) to where the metric is Euclidean."""
    if "omega" in params:
        offsets = einsum("pnd,dl->pnl", offsets, params["omega"])
    if (omegas := params.get("omegas")) is not None:
        omegas = omegas[labels] if family.metric == "classwise" else omegas
        along = einsum("pnd,pdl->pnl", offsets, omegas)
        if is_tangent(family):
            along = offsets - einsum("pnl,pdl->pnd", along, omegas)
        offsets = along
    if "relevances" in params:
        offsets = offsets * jnp.sqrt(jax.nn.softmax(params["relevances"]))[None, None]
    if "omega_hat" in params:
        offsets = einsum("pnd,dl->pnl", offsets, params["omega_hat"])
    return offsets
