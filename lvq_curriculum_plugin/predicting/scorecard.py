"""The scorecard: what each value of each column adds to each class's score."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..encoding.columns import RADIANS_A_SECOND, Column
from ..encoding.kinds import BOOLEAN, CATEGORY
from ..inputs.drift import ColumnProfile
from .explaining import Explainer

BLANK, OTHER, TIME_OF_DAY = "(blank)", "(any other)", " (time of day)"
EXACT = (
    "A row's scores are exactly the base plus one effect for each column. Between two "
    "listed numbers, an effect follows a straight line."
)
MEAN = (
    "A class has several prototypes, so each effect is a mean over the training rows. "
    "For a single row it depends on the prototypes that are nearest to that row."
)
AT_THE_MEAN = (
    "In this model the columns act together. Each effect is that on an average "
    "training row, and may be quite different for another."
)
_HOURS = np.arange(0, 24, 3)
_HOUR = 3600
_OURS = "column", "value"

Lines = tuple[str, list[Any], NDArray[Any]]
"""What to call a column, some of its values, and its features for each of those."""


def scorecard(
    explainer: Explainer, profile: ColumnProfile, is_encoded: bool
) -> pd.DataFrame:
    """Return the frame. A number is listed at its knots, or else at its quantiles."""
    encoder, mean_row = explainer.encoder, explainer.summary.mean_row
    assert mean_row is not None  # Any fit that has a profile has this too.
    scales, quantiles = explainer.model.scales, profile.quantiles
    if is_encoded:  # The profile is then in the user's units.
        limits = np.array([column.limits for column in encoder.used]).T
        centre, scale = np.array([(c.centre, c.scale) for c in encoder.used]).T
        quantiles = (np.vstack([limits, quantiles.clip(*limits)]) - centre) / scale
    used = [j for j, column in enumerate(encoder.columns) if column.is_used]
    base, frames = _scores(explainer, mean_row[None])[0], []
    classes = [f"{k} (class)" if k in _OURS else k for k in explainer.classes.tolist()]
    for j, points in zip(used, quantiles.T, strict=True):
        (own,) = np.nonzero(encoder.owners == j)
        if scales is not None and np.ptp(scales.knots[:, own[0]]):
            points = scales.knots[:, own[0]]
        for name, values, features in _lines(encoder.columns[j], points, mean_row[own]):
            rows = np.tile(mean_row, (len(values), 1))
            rows[:, own] = features
            frame = pd.DataFrame(_scores(explainer, rows) - base, columns=classes)
            frame.insert(0, "value", pd.Series(values, dtype=object))
            frame.insert(0, "column", name)
            frames.append(frame)
    card = pd.concat(frames, ignore_index=True)
    card.attrs = {"base": dict(zip(classes, base.tolist(), strict=True))}
    card.attrs["note"] = _note(explainer)
    return card


def _note(explainer: Explainer) -> str:
    if (shares := explainer.summary.shares_of_class) is None:
        return AT_THE_MEAN
    return EXACT if len(shares) == len(explainer.classes) else MEAN


def _scores(explainer: Explainer, rows: NDArray[Any]) -> NDArray[Any]:
    """Return the classes' scores less their mean, as only their differences decide."""
    model, classes = explainer.model, np.arange(len(explainer.classes))
    distances = model.prototype_distances(rows.astype(np.float32))
    if distances is None:
        scores = model.class_scores(rows.astype(np.float32)).astype(float)
    elif (shares := explainer.summary.shares_of_class) is not None:
        scores = -(distances * shares) @ (
            model.adapter.prototype_codes()[:, None] == classes
        )
    else:
        codes = model.adapter.prototype_codes()
        scores = -np.column_stack(
            [distances[:, codes == k].min(axis=1) for k in classes]
        )
    return scores - scores.mean(axis=1, keepdims=True)


def _lines(column: Column, points: NDArray[Any], mean: NDArray[Any]) -> Iterator[Lines]:
    if column.kind == CATEGORY:
        values = [text or BLANK for text in column.known] + [OTHER]
        is_listed = slice(None if column.rare_share else -1)
        yield column.name, values[is_listed], column.table[is_listed]
        return
    points = np.unique([0, 1] if column.kind == BOOLEAN else points).astype(float)
    values = list(column.in_own_units(column.unscaled(points)))
    features = np.tile(mean, (len(points) + column.marks_blanks, 1))
    features[: len(points), 0] = points
    if column.marks_blanks:
        features[:, -1] = np.arange(len(features)) == len(points)
        features[-1, 0] = (column.fill - column.centre) / column.scale
    yield column.name, values + [BLANK] * column.marks_blanks, features
    if column.has_time_of_day:
        features = np.tile(mean, (len(_HOURS), 1))
        angles = _HOURS * _HOUR * RADIANS_A_SECOND
        features[:, 1], features[:, 2] = np.sin(angles), np.cos(angles)
        yield column.name + TIME_OF_DAY, [f"{h:02}:00" for h in _HOURS], features
