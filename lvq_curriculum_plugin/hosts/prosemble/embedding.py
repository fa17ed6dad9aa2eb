"""Rows and prototypes in a space whose Euclidean distance is the learned one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .families import Family
from .prediction import fitted_params


def embed(
    model: Any, family: Family, X: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
    """Return rows, prototypes and their labels. Local metrics are averaged."""
    params = fitted_params(model, family)
    prototypes = np.asarray(model.prototypes_).reshape(len(model.prototypes_), -1)
    if "backbone" in params:
        X = np.asarray(model.transform(X))
        if not family.latent_prototypes:
            prototypes = np.asarray(model.transform(prototypes))
    labels = None if family.by_components else np.asarray(model.prototype_labels_)
    matrix = np.asarray(params.get("omega", params.get("omega_hat", ())))
    if "omegas" in params and not hasattr(model, "subspace_dim"):
        omegas = np.asarray(params["omegas"])
        values, vectors = np.linalg.eigh(np.einsum("pdl,pel->de", omegas, omegas))
        matrix = vectors * np.sqrt(np.maximum(values, 0) / len(omegas))
    elif "relevances" in params and not matrix.size:
        logits = np.asarray(params["relevances"])
        matrix = np.diag(np.exp((logits - np.logaddexp.reduce(logits)) / 2))
    if len(matrix) == X.shape[1]:
        return X @ matrix, prototypes @ matrix, labels
    return X, prototypes, labels
