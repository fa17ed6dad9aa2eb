"""Read a fitted model in the user's own columns and units."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..common.tables import finite
from ..encoding.cells import read_columns
from ..encoding.columns import Column
from ..encoding.encoder import Encoder
from ..encoding.kinds import CATEGORY
from ..likelihood.fitted_model import FittedModel
from .explanation import Explanation
from .overlap import RowSketch

_OURS = "label", "wins", "nearest_row"
_FARTHEST = 1e6
"""Far enough to be unusual, and near enough for float32 to square."""


class RowSummary(NamedTuple):
    """What a fit noted of its rows. Older files lack some of it, or all.

    Attributes:
        importances: A weight for each feature.
        wins: For each prototype, how many rows it is the nearest to.
        nearest_row: The position of its nearest row, and ``nearest_index`` its name.
        usual_distance: That within which nearly all rows have a prototype.
        shares_of_class: How often each prototype is the nearest of its class, where
            the scorecard goes by that.
        typical_numbers: The typical cases' medians in the user's units, for each used
            column. NaN stands where a case has a share.
        listed_numbers: Those of each used column that the scorecard lists.
        mean_scores: The classes' over all rows, and then at each of its lines.
        class_sizes: How many different subjects each class has.
        prototype_sizes: How many are among each prototype's own rows.
        inner_range: Each feature's, without its four lowest and highest values.
        sketch: What it takes to know the rows again.
    """

    importances: NDArray[Any] | None = None
    wins: NDArray[Any] | None = None
    nearest_row: NDArray[Any] | None = None
    nearest_index: pd.Index | None = None
    usual_distance: float | None = None
    mean_row: NDArray[Any] | None = None
    shares_of_class: NDArray[Any] | None = None
    typical_numbers: NDArray[Any] | None = None
    listed_numbers: list[NDArray[Any]] | None = None
    mean_scores: NDArray[Any] | None = None
    class_sizes: NDArray[Any] | None = None
    prototype_sizes: NDArray[Any] | None = None
    inner_range: NDArray[Any] | None = None
    sketch: RowSketch | None = None


class Explainer(NamedTuple):
    """A fitted model, with its way from the user's columns to what it sees."""

    model: FittedModel
    classes: NDArray[Any]
    encoder: Encoder
    summary: RowSummary

    def prototype_frame(self) -> pd.DataFrame:
        """Return the prototypes, with their labels and what they did in training."""
        if (found := self.model.prototypes()) is None:
            raise ValueError(
                f"The prototypes of {self.model.name} do not have the table's columns."
            )
        points, codes = found
        frame = self.prototype_values(points).rename_axis("prototype")
        for place, shares in reversed(list(enumerate(self.shares(points)))):
            for what, values in shares.items():
                name = f"{self.encoder.used[place].name} ({what})"
                frame.insert(place + 1, name, values, allow_duplicates=True)
        frame.columns = [f"{n} (table)" if n in _OURS else n for n in frame.columns]
        ours: dict[str, Any] = {"label": None if codes is None else self.classes[codes]}
        if self.summary.wins is not None:
            names = self.summary.nearest_index
            nearest = self.summary.nearest_row if names is None else list(names)
            ours |= {"wins": self.summary.wins, "nearest_row": nearest}
        return pd.concat([pd.DataFrame(ours, frame.index), frame], axis=1)

    def prototype_values(self, points: NDArray[Any]) -> pd.DataFrame:
        """Return the used columns of the prototypes, in the user's units."""
        if (numbers := self.summary.typical_numbers) is None:
            return self.encoder.decode(points)
        values = {}
        for place, (column, features) in enumerate(self._by_column(points)):
            values[place] = column.decode(features)
            if column.kind == CATEGORY:
                continue
            own = numbers[:, place]
            if np.isnan(own).all():  # It has two values, and shows the commoner.
                own = np.where(
                    _share_of_higher(column, features) > 0.5, *column.limits[::-1]
                )
            is_blank = pd.isna(values[place])
            values[place] = column.in_own_units(np.where(is_blank, np.nan, own))
        names = [column.name for column in self.encoder.used]
        return pd.DataFrame(values).set_axis(names, axis=1)

    def shares(self, points: NDArray[Any]) -> list[dict[str, NDArray[Any]]]:
        """Return for each used column the shares that a typical case has of it.

        ``"share"`` is that of the value shown, and ``"blanks"`` that of a number's
        blanks.
        """
        numbers, found = self.summary.typical_numbers, []
        for place, (column, features) in enumerate(self._by_column(points)):
            shares = {}
            if numbers is not None and column.marks_blanks:
                shares["blanks"] = features[:, -1]
            if numbers is not None and column.kind == CATEGORY:
                shares["share"] = features[:, : len(column.categories)].max(axis=1)
            elif numbers is not None and np.isnan(numbers[:, place]).all():
                higher = _share_of_higher(column, features)
                shares["share"] = np.maximum(higher, 1 - higher)
            found.append({what: values.round(3) for what, values in shares.items()})
        return found

    def _by_column(self, points: NDArray[Any]) -> list[tuple[Column, NDArray[Any]]]:
        parts = np.split(np.asarray(points, float), self.encoder.cuts, axis=1)
        return list(zip(self.encoder.used, parts, strict=True))

    def explain(
        self, X: Any, rows: NDArray[Any], cheapest: NDArray[Any] | None = None
    ) -> Explanation:
        """``rows`` is ``X`` as the model sees it; ``cheapest`` the classes by costs."""
        model = self.model
        if (distances := model.prototype_distances(rows)) is None:
            raise ValueError(
                f"{model.name} cannot be explained: it does not "
                "decide between a nearest prototype and a rival, as far as its adapter "
                "says."
            )
        codes, positions = model.adapter.prototype_codes(), np.arange(len(rows))
        nearest = model.predict(rows)  # In a near tie, predict's rounding decides.
        predicted = nearest if cheapest is None else cheapest
        is_predicted = codes == predicted[:, None]
        winner = np.where(is_predicted, finite(distances), np.inf).argmin(axis=1)
        rival = np.where(is_predicted, np.inf, distances).argmin(axis=1)
        lead = distances[positions, rival] - distances[positions, winner]

        values, contributions = self._values(X), None
        if (parts := model.split_lead(rows, winner, rival)) is not None:
            parts = self.encoder.by_column(parts)
            contributions = pd.DataFrame(parts, values.index, values.columns)
        points = model.prototypes()
        return Explanation(
            prototype=winner,
            label=self.classes[predicted],
            rival=rival,
            rival_label=self.classes[codes[rival]],
            lead=lead,
            by_costs=predicted != nearest,
            contributions=contributions,
            unusual=self._unusual(X, rows),
            values=values,
            prototypes=None if points is None else self.prototype_values(points[0]),
        )

    def _unusual(self, X: Any, rows: NDArray[Any]) -> NDArray[np.bool_] | None:
        """An extreme value counts in full here, although the prediction limits it."""
        if (usual := self.summary.usual_distance) is None:
            return None
        remoteness: Any = self.model.remoteness(rows)
        is_unusual = remoteness.min(axis=1) > usual
        if self.encoder.has_limits:
            in_full = self.encoder.transform(X, quiet=True, limited=False)
            in_full = in_full.clip(-_FARTHEST, _FARTHEST, in_full).astype(np.float32)
            is_extreme = np.any(in_full != rows, axis=1)
            if is_extreme.any():
                remoteness = self.model.remoteness(in_full[is_extreme])
                is_unusual[is_extreme] |= remoteness.min(axis=1) > usual
        return is_unusual

    def _values(self, X: Any) -> pd.DataFrame:
        """Return the rows under the columns of the fit, of which some may be absent."""
        (names, columns), wanted = read_columns(X), self.encoder.names
        index = X.index if hasattr(X, "iloc") else None
        frame = pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)
        if names != wanted and self.encoder.goes_by_name(X):
            return frame.loc[:, ~frame.columns.duplicated()].reindex(columns=wanted)
        return frame.set_axis(wanted, axis=1)


def _share_of_higher(column: Column, features: NDArray[Any]) -> NDArray[Any]:
    """Of a column of two values, a typical case has the mean."""
    low, high = column.limits
    return ((column.unscaled(features[:, 0]) - low) / (high - low or 1)).clip(0, 1)
