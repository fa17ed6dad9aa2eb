"""A fitted model's distances as quadratic forms, to be split by column.

They are in NumPy and float64, so that the parts add up and nothing is compiled.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from . import measures
from .prediction import Predictor


def is_quadratic(fit: Predictor) -> bool:
    """Tell whether each distance is (x − w)Λ(x − w)ᵀ over the table's own columns."""
    family = fit.family
    is_curved = family.on_manifold or {"backbone", "omega_hat"} & fit.params.keys()
    return not (family.uses_own_distance or is_curved)


def distances(fit: Predictor, X: NDArray[Any]) -> NDArray[Any]:
    """Return the distance from each row to each prototype."""
    if is_quadratic(fit):
        return Forms(fit).distances(X)
    return fit.measure(measures.raw_distances, X)


class Forms:
    """Prototype p has the distance width[p] · (|(x − w)M|² + its variances)."""

    def __init__(self, fit: Predictor) -> None:
        params = fit.measuring_params
        self._params = {k: np.asarray(v, float) for k, v in params.items()}
        self._is_tangent = fit.family.is_tangent
        if fit.family.metric == "classwise":
            labels = np.asarray(fit.model.prototype_labels_)
            self._params["omegas"] = self._params["omegas"][labels]
        self.points = self._params["prototypes"].reshape(
            len(fit.params["prototypes"]), -1
        )
        self._widths = np.ones(len(self.points))
        if "sigmas" in self._params:
            self._widths = (
                0.5 / np.maximum(self._params["sigmas"], fit.model.sigma_min) ** 2
            )
        no_variances = np.full((len(self.points), 1), -np.inf)
        self._variances = np.exp(self._params.get("log_variances", no_variances))

    def _mapped(
        self, offsets: NDArray[Any], p: int, back: bool = False
    ) -> NDArray[Any]:
        """Return offsets·M; with ``back``, offsets·Mᵀ. A model has one kind of M."""
        params = self._params
        if "relevances" in params:
            return offsets * np.sqrt(softmax(params["relevances"]))
        matrix = params["omegas"][p] if "omegas" in params else params.get("omega")
        if matrix is None:
            return offsets
        if self._is_tangent:
            return offsets - offsets @ matrix @ matrix.T
        return offsets @ (matrix.T if back else matrix)

    def _pulled(self, offsets: NDArray[Any], p: int) -> NDArray[Any]:
        """Return offsets·Λ."""
        return self._mapped(self._mapped(offsets, p), p, back=True)

    def distances(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return shape (rows, prototypes)."""
        if "omegas" in self._params:
            mapped = (self._mapped(X - w, p) for p, w in enumerate(self.points))
            found = np.column_stack([np.einsum("nl,nl->n", m, m) for m in mapped])
        else:
            centre = np.median(self.points, axis=0)
            rows, points = (self._mapped(A - centre, 0) for A in (X, self.points))
            found = rows @ (-2 * points.T)
            found += np.einsum("nl,nl->n", rows, rows)[:, None]
            found += np.sum(points**2, axis=1)
        np.maximum(found, 0, out=found)
        if self._params.keys() & {"sigmas", "log_variances"}:
            return self._widths * (found + self._variances.sum(axis=1))
        return found

    def split_lead(
        self, X: NDArray[Any], winner: NDArray[np.intp], rival: NDArray[np.intp]
    ) -> NDArray[Any]:
        """Return each column's part in the rival's distance less the winner's."""
        if "omegas" not in self._params and np.ptp(self._widths) == 0:
            # All but the row itself is worked out once for each pair of prototypes.
            count = len(self.points)
            pairs, of_row = np.unique(winner * count + rival, return_inverse=True)
            winners, rivals = np.divmod(pairs, count)
            w, r, width = self.points[winners], self.points[rivals], self._widths[0]
            parts = X - ((w + r) / 2)[of_row]
            parts *= (2 * width * self._pulled(w - r, 0))[of_row]
            parts += width * (self._variances[rival] - self._variances[winner])
            return parts
        parts = np.zeros(X.shape)
        for sign, chosen in (1, rival), (-1, winner):
            for p in np.unique(chosen):
                offsets = X[chosen == p] - self.points[p]
                terms = offsets * self._pulled(offsets, p) + self._variances[p]
                parts[chosen == p] += sign * self._widths[p] * terms
        return parts
