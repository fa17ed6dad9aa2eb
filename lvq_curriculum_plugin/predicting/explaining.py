"""Read a fitted model in the user's own columns and units."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..adapter import Adapter
from ..common.tables import finite
from ..encoding.cells import read_columns
from ..encoding.encoder import Encoder
from .explanation import Explanation

_OURS = "label", "wins", "nearest_row"
_FARTHEST = 1e6
"""Far enough to be unusual, and near enough for float32 to square."""


class Reader(NamedTuple):
    """A fitted model, with its way from the user's columns to what it sees.

    Attributes:
        notes: What the fit noted of its rows. Files of format 1 and 2 have nothing.
    """

    adapter: Adapter
    classes: NDArray[Any]
    encoder: Encoder
    notes: dict[str, Any]

    def prototype_frame(self) -> Any:
        """Return the prototypes, with their labels and what they did in training."""
        if (found := self.adapter.prototypes()) is None:
            name = type(self.adapter.model).__name__
            raise ValueError(
                f"The prototypes of {name} do not have the table's columns."
            )
        points, codes = found
        frame = self.encoder.decode(points).rename_axis("prototype")
        frame.columns = [f"{n} (table)" if n in _OURS else n for n in frame.columns]
        ours = {"label": None if codes is None else self.classes[codes]}
        if "wins" in self.notes:
            names = self.notes["nearest_index"]
            nearest = self.notes["nearest_row"] if names is None else list(names)
            ours |= {"wins": self.notes["wins"], "nearest_row": nearest}
        return pd.concat([pd.DataFrame(ours, frame.index), frame], axis=1)

    def explain(self, X: Any, rows: NDArray[Any], cheapest: Any = None) -> Explanation:
        """``rows`` is ``X`` as the model sees it; ``cheapest`` the classes by costs."""
        adapter = self.adapter
        if (distances := adapter.prototype_distances(rows)) is None:
            raise ValueError(
                f"{type(adapter.model).__name__} cannot be explained: it does not "
                "decide between a nearest prototype and a rival, as far as its adapter "
                "says."
            )
        codes, positions = adapter.prototype_codes(), np.arange(len(rows))
        nearest = adapter.predict(rows)  # In a near tie, predict's rounding decides.
        predicted = nearest if cheapest is None else cheapest
        is_predicted = codes == predicted[:, None]
        winner = np.where(is_predicted, finite(distances), np.inf).argmin(axis=1)
        rival = np.where(is_predicted, np.inf, distances).argmin(axis=1)
        lead = distances[positions, rival] - distances[positions, winner]

        values, contributions = self._values(X), None
        if (parts := adapter.split_lead(rows, winner, rival)) is not None:
            parts = self.encoder.by_column(parts)
            contributions = pd.DataFrame(parts, values.index, values.columns)
        points = adapter.prototypes()
        return Explanation(
            prototype=winner,
            label=self.classes[predicted],
            rival=rival,
            rival_label=self.classes[codes[rival]],
            lead=lead,
            by_costs=predicted != nearest,
            contributions=contributions,
            unusual=self._unusual(X, distances),
            values=values,
            prototypes=None if points is None else self.encoder.decode(points[0]),
        )

    def _unusual(self, X: Any, distances: NDArray[Any]) -> NDArray[np.bool_] | None:
        """An extreme value counts in full here, although the prediction limits it."""
        if (usual := self.notes.get("usual_distance")) is None:
            return None
        is_unusual = distances.min(axis=1) > usual
        if self.encoder.has_limits:
            rows = self.encoder.transform(X, quiet=True, limited=False)
            rows = rows.clip(-_FARTHEST, _FARTHEST).astype(np.float32)
            in_full: Any = self.adapter.prototype_distances(rows)
            is_unusual |= in_full.min(axis=1) > usual
        return is_unusual

    def _values(self, X: Any) -> Any:
        """Return the rows under the columns of the fit, of which some may be absent."""
        (names, columns), wanted = read_columns(X), self.encoder.names
        index = X.index if hasattr(X, "iloc") else None
        frame = pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)
        if names != wanted and self.encoder.goes_by_name(X):
            return frame.loc[:, ~frame.columns.duplicated()].reindex(columns=wanted)
        return frame.set_axis(wanted, axis=1)
