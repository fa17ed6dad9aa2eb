"""The scorecard: what each value of each column adds to each class's score."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..encoding.columns import RADIANS_A_SECOND, Column
from ..encoding.encoder import Encoder
from ..encoding.kinds import BOOLEAN, CATEGORY
from ..inputs.drift import ColumnProfile
from .explaining import Explainer

BLANK = "(blank)"
OTHER = "(any other)"
TIME_OF_DAY = " (time of day)"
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
_FLAT_ENDS = (
    "A number beyond the first or the last that is listed has the effect of that one. "
    "A code far from all other values, such as -999, also stands for those near it."
)
_OPEN_ENDS = "Beyond the first and the last listed number, an effect goes on changing."
_HOURS = np.arange(0, 24, 3)
_HOUR = 3600
_OURS = "column", "value"


class Lines(NamedTuple):
    """Some values of a column.

    Attributes:
        positions: Those of the features that a value sets.
        features: Theirs for each value, shape (values, positions).
    """

    name: str
    values: list[Any]
    positions: NDArray[np.intp]
    features: NDArray[Any]


def lines_of(
    encoder: Encoder, numbers: Sequence[NDArray[Any]], lists_unseen: bool
) -> Iterator[Lines]:
    """Yield the lines of all used columns.

    Args:
        encoder: The columns.
        numbers: For each used column, those to list, in the user's units.
        lists_unseen: Whether to list a blank and another category that training lacked.
    """
    for j, listed in zip(np.unique(encoder.owners), numbers, strict=True):
        column, positions = encoder.columns[j], np.flatnonzero(encoder.owners == j)
        if column.kind == CATEGORY:
            yield _of_category(column, positions, lists_unseen)
            continue
        yield _of_numbers(column, positions, listed, lists_unseen)
        if column.has_time_of_day:
            angles = _HOURS * _HOUR * RADIANS_A_SECOND
            dial = np.column_stack([np.sin(angles), np.cos(angles)])
            hours = [f"{hour:02}:00" for hour in _HOURS]
            yield Lines(column.name + TIME_OF_DAY, hours, positions[1:3], dial)


def _of_category(column: Column, positions: NDArray[Any], lists_unseen: bool) -> Lines:
    values = [text or BLANK for text in column.known]
    if lists_unseen and BLANK not in values:
        values.append(BLANK)
    if lists_unseen or column.rare_share:
        values.append(OTHER)
    in_table = np.minimum(np.arange(len(values)), len(column.known))
    return Lines(column.name, values, positions, column.table[in_table])


def _of_numbers(
    column: Column, positions: NDArray[Any], numbers: NDArray[Any], lists_unseen: bool
) -> Lines:
    numbers = np.array([0.0, 1.0]) if column.kind == BOOLEAN else numbers
    values, n_numbers = list(column.in_own_units(numbers)), len(numbers)
    if lists_unseen or column.marks_blanks:
        values, numbers = [*values, BLANK], np.append(numbers, column.fill)
    scaled = (numbers.clip(*column.limits) - column.centre) / column.scale
    if not column.marks_blanks:
        return Lines(column.name, values, positions[:1], scaled[:, None])
    is_blank = np.arange(len(values)) == n_numbers
    return Lines(column.name, values, positions[[0, -1]], np.c_[scaled, is_blank])


def scorecard(
    explainer: Explainer, profile: ColumnProfile, is_encoded: bool
) -> pd.DataFrame:
    """Return the frame."""
    lines = listed_lines(explainer, profile, is_encoded)
    scores = explainer.summary.mean_scores
    if scores is None:
        scores = _scores_at_the_mean(explainer, lines)
    scores = scores - scores.mean(axis=1, keepdims=True)  # Only differences decide.

    classes = [f"{k} (class)" if k in _OURS else k for k in explainer.classes.tolist()]
    card = pd.DataFrame(scores[1:] - scores[0], columns=classes)
    values = [value for some in lines for value in some.values]
    card.insert(0, "value", pd.Series(values, dtype=object))
    card.insert(0, "column", [some.name for some in lines for _ in some.values])
    card.attrs = {
        "base": dict(zip(classes, scores[0].tolist(), strict=True)),
        "note": _note(explainer),
        "ends": _FLAT_ENDS if is_encoded else _OPEN_ENDS,
    }
    return card


def listed_lines(
    explainer: Explainer, profile: ColumnProfile, is_encoded: bool
) -> list[Lines]:
    """Return the scorecard's lines, column by column."""
    numbers = _numbers(explainer, profile, is_encoded)
    lists_unseen = is_encoded and explainer.summary.listed_numbers is not None
    return list(lines_of(explainer.encoder, numbers, lists_unseen))


def _numbers(
    explainer: Explainer, profile: ColumnProfile, is_encoded: bool
) -> list[NDArray[Any]]:
    """Return the numbers to list. Files before format 5 did not keep them."""
    encoder, scales = explainer.encoder, explainer.model.scales
    listed = explainer.summary.listed_numbers or list(profile.quantiles.T)
    if not is_encoded:  # These are as the model saw them, after any scaler.
        pairs = zip(encoder.used, listed, strict=True)
        return [column.unscaled(np.unique(points)) for column, points in pairs]
    if explainer.summary.listed_numbers is not None:
        return listed
    numbers, (_, firsts) = [], np.unique(encoder.owners, return_index=True)
    for column, quantiles, first in zip(encoder.used, listed, firsts, strict=True):
        if scales is not None and np.ptp(scales.knots[:, first]):
            numbers.append(
                column.unscaled(np.unique(scales.knots[:, first]).astype(float))
            )
        else:
            numbers.append(np.union1d(column.limits, quantiles.clip(*column.limits)))
    return numbers


def _note(explainer: Explainer) -> str:
    summary = explainer.summary
    if summary.mean_scores is None and summary.shares_of_class is None:
        return AT_THE_MEAN
    n_prototypes = len(explainer.model.adapter.prototype_codes())
    return EXACT if n_prototypes == len(explainer.classes) else MEAN


def _scores_at_the_mean(explainer: Explainer, lines: list[Lines]) -> NDArray[Any]:
    """Return the classes' scores for the mean row, and then for it with each value."""
    mean_row = explainer.summary.mean_row
    assert mean_row is not None  # Any fit that has a profile has this too.
    scores = [_scores(explainer, mean_row[None])]
    for some in lines:
        rows = np.tile(mean_row, (len(some.values), 1))
        rows[:, some.positions] = some.features
        scores.append(_scores(explainer, rows))
    return np.vstack(scores)


def _scores(explainer: Explainer, rows: NDArray[Any]) -> NDArray[Any]:
    model, shares = explainer.model, explainer.summary.shares_of_class
    distances = model.prototype_distances(rows.astype(np.float32))
    if distances is None:
        return model.class_scores(rows.astype(np.float32)).astype(float)
    is_own = model.adapter.prototype_codes()[:, None] == np.arange(
        len(explainer.classes)
    )
    if shares is not None:
        return -(distances * shares) @ is_own
    return -np.column_stack([distances[:, own].min(axis=1) for own in is_own.T])
