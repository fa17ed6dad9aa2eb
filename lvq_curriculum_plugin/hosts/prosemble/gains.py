"""Put gains and offsets into the parameters of a model with a plain metric."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy.special import logsumexp

from ...adapter import Params
from .families import Family

GAIN_ENTRIES = {
    "relevance": "relevances",
    "global": "omega",
    "local": "omegas",
    "classwise": "omegas",
}
"""For each metric that can weigh the features, its entry in the parameters."""

_LEAST_SQUARE = 1e-8


def with_gains(family: Family, params: Params, gains: Array) -> Params:
    """Return parameters under which each feature counts so many times as much."""
    name = GAIN_ENTRIES[str(family.metric)]
    if name == "relevances":  # Their softmax adds up to 1, so only the ratios change.
        return params | {name: params[name] + jnp.log(gains**2 + _LEAST_SQUARE)}
    factors = gains.reshape(*[1] * (params[name].ndim - 2), -1, 1)
    return params | {name: params[name] * factors}


def with_offsets(
    family: Family, params: Params, offsets: NDArray[np.floating]
) -> tuple[Params, float]:
    """Give the metric one more direction, along which only the prototypes differ."""
    params = {name: np.asarray(value) for name, value in params.items()}
    n_features = params["prototypes"].shape[1]
    weight = factor = 1.0
    if "relevances" in params:
        # It gets the mean relevance, which the others give up in equal shares.
        weight, factor = 1 / n_features, n_features / (n_features + 1)
        logit = logsumexp(params["relevances"]) + np.log(weight)
        params["relevances"] = np.append(params["relevances"], np.float32(logit))
    for name in {"omega", "omegas"} & params.keys():
        stacked = [(0, 0)] * (params[name].ndim - 2)
        if family.is_tangent:  # Its matrix spans what to ignore.
            params[name] = np.pad(params[name], [*stacked, (0, 1), (0, 0)])
        else:
            params[name] = np.pad(params[name], [*stacked, (0, 1), (0, 1)])
            params[name][..., -1, -1] = 1
    further = np.sqrt(offsets / weight).astype(np.float32)
    params["prototypes"] = np.column_stack([params["prototypes"], further])
    return params, factor
