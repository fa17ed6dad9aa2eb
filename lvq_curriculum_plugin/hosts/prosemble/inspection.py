"""Read a fitted model: its metric as a matrix, its space, and what each column does."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from .distances import encoded, encoded_prototypes
from .metrics import through_metric
from .prediction import Predictor

# The entries of the parameters that make a metric.
_WEIGHTS = frozenset({"omega", "omegas", "relevances", "omega_hat"})


def _points(fit: Predictor) -> NDArray[Any]:
    return np.asarray(encoded_prototypes(fit.model, fit.family, fit.params), float)


def _maps(fit: Predictor) -> NDArray[Any]:
    """Return each prototype's M in |(x − w)M|², or one for all."""
    if fit.family.metric in ("global", "local"):  # No square array, on a wide table.
        matrices = np.asarray(fit.params.get("omegas", fit.params.get("omega")), float)
        return matrices.reshape(-1, *matrices.shape[-2:])
    count, size = _points(fit).shape
    shape = count if "omegas" in fit.params else 1, size, size
    units = np.broadcast_to(np.eye(size, dtype="float32"), shape)
    labels = np.asarray(fit.model.prototype_labels_)
    return np.asarray(through_metric(fit.family, fit.params, labels, units), float)


def lambda_matrix(fit: Predictor) -> NDArray[Any]:
    """Return Λ in (x − w)Λ(x − w)ᵀ; for a local metric, one for each prototype."""
    if not _WEIGHTS & fit.params.keys():
        raise AttributeError(f"{type(fit.model).__name__} learns no metric.")
    maps = _maps(fit)
    forms = maps @ maps.swapaxes(1, 2)
    return forms if "omegas" in fit.params else forms[0]


def has_one_space(fit: Predictor) -> bool:
    """Tell whether ``transform`` has a space to give."""
    is_local = "omegas" in fit.params or fit.family.on_manifold
    measured_otherwise = fit.family.uses_own_distance
    return "backbone" in fit.params or not (is_local or measured_otherwise)


def transform(fit: Predictor, X: NDArray[Any]) -> NDArray[Any]:
    """Return rows after the backbone, and after the metric if that is global."""
    X = encoded(fit.model, fit.family, fit.params, X)
    if "omegas" in fit.params:
        return np.asarray(X)
    return np.asarray(through_metric(fit.family, fit.params, None, X[None])[0])


def embed(fit: Predictor, X: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], Any]:
    """Return rows, prototypes and their labels. Local metrics are averaged."""
    model, family, params = fit.model, fit.family, fit.params
    X, prototypes = np.asarray(encoded(model, family, params, X)), _points(fit)
    labels = None if family.by_components else np.asarray(model.prototype_labels_)
    if not _WEIGHTS & params.keys() or family.is_tangent:
        return X, prototypes, labels
    matrix = _maps(fit)[0]
    if "omegas" in params:
        values, vectors = np.linalg.eigh(lambda_matrix(fit).mean(axis=0))
        matrix = vectors * np.sqrt(np.maximum(values, 0))
    return X @ matrix, prototypes @ matrix, labels


def importances(fit: Predictor, basis: NDArray[Any] | None = None) -> NDArray[Any]:
    """Return a weight for each column: Λ's diagonal, or else the borders' normals.

    Training never corrects Λ in directions in which the rows do not vary. So with a
    ``basis`` of the others, Λ is projected on that (Strickert et al., 2013).
    """
    params, family = fit.params, fit.family
    weights = _WEIGHTS & params.keys()
    is_diagonal = weights == {"relevances"} and "backbone" not in params
    if is_diagonal:
        squares = softmax(np.asarray(params["relevances"], float))[None]
    elif weights and "backbone" not in params and not family.is_tangent:
        squares = np.sum(_projected(_maps(fit), basis) ** 2, axis=2)
    else:
        # A one-class model has no direction, only a weight for each column.
        normals = _normals(fit)[..., None]
        squares = _projected(normals, None if family.one_class else basis)[..., 0] ** 2
    if basis is not None:
        squares = squares * basis.any(axis=1)
    totals = squares.sum(axis=1, keepdims=True)
    return np.mean(squares / np.where(totals > 0, totals, 1), axis=0)


def _projected(maps: NDArray[Any], basis: NDArray[Any] | None) -> NDArray[Any]:
    return maps if basis is None else basis @ (basis.T @ maps)


def _normals(fit: Predictor) -> NDArray[Any]:
    """Return the direction in which each prototype's border with its rival lies."""
    model, family, params = fit.model, fit.family, fit.params
    points, labels = _points(fit), np.asarray(model.prototype_labels_)
    labels = np.arange(len(points)) if family.by_components else labels
    maps = _maps(fit) if _WEIGHTS & params.keys() else None
    if family.one_class:  # Its border lies all round.
        return (
            np.linalg.norm(maps, axis=2) if maps is not None else np.ones_like(points)
        )
    normals = np.empty_like(points)
    for i, point in enumerate(points):
        ways = points[labels != labels[i]] - point
        ways = ways if maps is None else ways @ maps[i % len(maps)]
        way = ways[np.linalg.norm(ways, axis=1).argmin()] if len(ways) else 0 * point
        normals[i] = way if maps is None else maps[i % len(maps)] @ way
    if "backbone" not in params:
        return normals
    places = np.asarray(model.prototypes_).reshape(len(points), -1)
    if family.latent_prototypes:  # These have no place among the rows.
        places = np.zeros((len(points), len(params["backbone"][0][0])), "float32")
    _, pull_back = jax.vjp(lambda X: encoded(model, family, params, X), places)
    return np.asarray(pull_back(normals.astype("float32"))[0], float)
