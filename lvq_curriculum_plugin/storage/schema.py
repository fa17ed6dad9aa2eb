"""What a saved file or a pickle holds: every field, its type and its version.

A field's key is the format. The attribute that it fills may be renamed; then name it
here. To add a field, raise ``VERSION``; older states read a new option as None,
and any other field must be optional or come from a migration.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import jax
import numpy as np

VERSION = 5
ARRAY = np.ndarray | np.generic | jax.Array
ANY = object


class SchemaError(ValueError):
    """Stored values are not those that the schema lists."""


class Field(NamedTuple):
    """One stored value.

    Attributes:
        kind: Its type; or, for a dict with fixed keys, their fields.
        since: The format version that brought it.
        attribute: What the code calls it, if not ``key``.
        optional: Whether it may be None or absent.
    """

    key: str
    kind: Any
    since: int = 1
    attribute: str | None = None
    optional: bool = False


def _each(keys: str, kind: Any, since: int = 1, optional: bool = False) -> list[Field]:
    return [Field(key, kind, since, optional=optional) for key in keys.split()]


# Options are stored as they were given, and are checked only by ``fit``.
OPTIONS = [
    *_each("estimator strategy difficulty schedule weight_mode order", ANY),
    *_each("start end ramp threshold balance focus init", ANY),
    Field("relabel", ANY, 2),
    Field("sampling", ANY, 2, optional=True),
    *_each("encode prototypes shrinkage", ANY, 3, optional=True),
    *_each("objective scales practice weighting", ANY, 4, optional=True),
    *_each("max_columns costs", ANY, 4, optional=True),
    Field("monotonic_cst", ANY, 5, optional=True),
    *_each("devices random_state progress", ANY),
]
_HISTORY = [
    *_each("loss fraction threshold mean_weight", ARRAY),
    *_each("val_accuracy val_loss", ARRAY, optional=True),
]
_STOPPING = [*_each("running previous best_loss stale", ARRAY), Field("best", ANY)]
_SELECTION = [
    *_each("difficulty weights mean_weight entry_step threshold admitted", ARRAY),
    Field("count", ARRAY, attribute="times"),
    Field("memory", list, 4, optional=True),  # The leaves of a weighting's Memory.
]
_ANCHOR = [
    *_each("step due exact margin rows weight", ARRAY, 2),
    Field("offset", tuple, 2),
]
_RECORDS = _each("loss mean_weight threshold admitted val_loss val_accuracy", ARRAY)
_PROGRESS = [
    *_each("step status", ARRAY),
    *_each("params slow average", ANY),  # Pytrees, which the adapter defines.
    Field("opt_state", list),
    Field("watch", _STOPPING, attribute="stopping"),
    Field("weighing", _SELECTION, attribute="selection", optional=True),
    Field("pool", ARRAY, optional=True),
    Field("anchor", _ANCHOR, 2, optional=True),
    Field("mean_square", ARRAY, 3, optional=True),
    Field("records", _RECORDS),
]
_RANKING = [
    Field("source", str),
    Field("kept", ARRAY),
    Field("scores", ARRAY, optional=True),
    *_each("labels trust", ARRAY, 2, optional=True),
]
_INPUTS = [
    *_each("difficulty prototypes prototype_labels", ARRAY, optional=True),
    *_each("groups verified", ARRAY, 2, optional=True),
    *_each("checked votes", ARRAY, 3, optional=True),
    Field("selection_optimism", float, 5, optional=True),
]
_PRESET = [
    Field("name", str | None, 2),
    Field("choices", dict, 2),
    Field("known", list, 2),
]
_TEACHER = [
    *_each("class_prior predicted", ARRAY, 5, optional=True),
    Field("followed_share", float, 5),
]
_CHECKPOINT = [
    Field("seed", Integral),
    Field("preset", _PRESET, 2),
    Field("given", _INPUTS, attribute="inputs"),
    Field("choices", dict, 5),
    Field("ranking", _RANKING),
    Field("teacher", _TEACHER, 5),
    Field("counts", list | None, 5),
    Field("progress", _PROGRESS, optional=True),
]
_EXHIBIT = [*_each("rows distances columns", ARRAY, 2), Field("names", list, 2)]
_INDEX = _each("levels dtypes names", list, 2)
_SKETCH = [*_each("bits checksum", ARRAY, 5), Field("repeated_share", float, 5)]
_SUMMARY = [
    *_each("importances wins nearest_row", ARRAY, 3, optional=True),
    Field("nearest_index", _INDEX, 3, optional=True),
    Field("usual_distance", float, 3, optional=True),
    *_each("mean_row shares_of_class", ARRAY, 4, optional=True),
    *_each("typical_numbers mean_scores", ARRAY, 5, optional=True),
    Field("listed_numbers", list, 5, optional=True),
    *_each("class_sizes prototype_sizes inner_range", ARRAY, 5, optional=True),
    Field("sketch", _SKETCH, 5, optional=True),
]
COLUMN = [
    *_each("name kind", str, 3),
    *_each("fill centre scale", float, 3),
    Field("marks_blanks", bool, 3),
    *_each("categories shares", tuple, 3),
    Field("rare_share", float, 4),
    *_each("levels limits expected", tuple, 4),
    *_each("decimal unit date_order", str, 4),
    *_each("is_formatted has_name is_literal", bool, 4),
]
_RATERS = _each("votes accuracy low high true_class voted_class", ARRAY, 3)
_AUDIT = [
    *_each("probability labels suggested difficulty targets verified", ARRAY, 2),
    *_each("consensus checked unaided_probability", ARRAY, 3, optional=True),
    Field("rater_names", list, 3, optional=True),
    Field("rater_figures", _RATERS, 3, optional=True),
    *_each("classes noise_matrix", ARRAY, 2),
    Field("noise_range", tuple, 2),
    Field("skilled", bool, 2),
    Field("index", _INDEX, 2, optional=True),
    Field("left_out", dict, 3, optional=True),
    Field("exhibit", _EXHIBIT, 2, optional=True),
]
_CALIBRATION = [
    Field("sharpness", ARRAY, 2, "inverse_temperatures"),
    Field("class_factors", ARRAY, 3, optional=True),
    Field("usual_lead", float, 4, optional=True),
]
_SCALES = [*_each("knots levels", ARRAY, 4), Field("repeated", ARRAY, 5, optional=True)]
_HEAD = [
    Field("cases", ARRAY, 5, optional=True),
    Field("scales", _SCALES, 4, optional=True),
    Field("has_offsets", bool, 4),
    Field("sharpness", float, 4, "inverse_temperature", optional=True),
]
_PROFILE = [
    *_each("quantiles below up_to blanks most_blanks bounds sizes", ARRAY, 4),
    *_each("commonest most_alike", ARRAY, 5, optional=True),
]
_PROVENANCE = [
    Field("version", str, 5),
    *_each("seed n_synthetic", Integral, 5),
    Field("doubts_labels", bool, 5),
]
_REFERRAL = [Field("max_error", float, 4), *_each("least_odds counts", ARRAY, 4)]
_ROW_HISTORY = _each("mean_margin variability", ARRAY, 4)
RESULT = [
    Field("estimator_", ANY),
    Field("_additions", _HEAD, 4, "head", optional=True),
    Field("classes_", ARRAY, 1, "classes"),
    Field("n_features_in_", Integral, 1, "n_columns"),
    Field("feature_names_in_", ARRAY, 1, "column_names", optional=True),
    Field("_encoder", list, 3, "encoder", optional=True),  # One COLUMN for each.
    Field("_is_chosen", ARRAY, 4, "is_chosen", optional=True),
    Field("_calibration", _CALIBRATION, 2, "calibration", optional=True),
    Field("_reading", _SUMMARY, 3, "summary", optional=True),
    Field("_profile", _PROFILE, 4, "profile", optional=True),
    Field("_referral", _REFERRAL, 4, "referral", optional=True),
    Field("history_", _HISTORY, 1, "history"),
    Field("_labels", ARRAY, 1, "labels"),
    Field("difficulty_", ARRAY, 1, "difficulty"),
    Field("sample_weights_", ARRAY, 1, "sample_weights"),
    Field("entry_step_", ARRAY, 1, "entry_step"),
    Field("recipe_", dict, 1, "notes"),
    Field("stop_reason_", str, 1, "stop_reason"),
    Field("_issues", _each("row label suggested score", ARRAY), 1, "issues"),
    Field("_identity", _each("data options once", dict), 1, "identity"),
    Field("_provenance", _PROVENANCE, 5, "provenance", optional=True),
    Field("audit_", _AUDIT, 2, "audit", optional=True),
    Field("row_history_", _ROW_HISTORY, 4, "row_history", optional=True),
    Field("weighting_state_", dict, 4, "weighting_state", optional=True),
    Field("_checkpoint", _CHECKPOINT, 1, "checkpoint", optional=True),
]
STATE = [
    Field("version", int, 2),
    Field("options", OPTIONS),
    Field("result", RESULT, optional=True),
    Field("dumped", list, 2),  # The keys above that hold (toolkit, Adapter.dump).
    Field("extras", dict, 2),  # Attributes that the user or a subclass added.
]


def attributes(fields: list[Field]) -> set[str]:
    """Return what the code calls some fields."""
    return {field.attribute or field.key for field in fields}


def convert(fields: list[Field], values: Any, to_keys: bool, where: str = "") -> Any:
    """Check values against the schema, and turn attributes to keys, or back."""
    if not isinstance(values, Mapping):
        raise SchemaError(f"{where or 'the state'} is not a dict")
    left, converted = dict(values), {}
    for key, kind, _, attribute, optional in fields:
        name = attribute or key
        source, target = (name, key) if to_keys else (key, name)
        if source not in left:
            if optional:
                continue
            raise SchemaError(f"{where}{source} is missing")
        value = converted[target] = left.pop(source)
        if value is None and optional:
            continue
        if isinstance(kind, list):
            converted[target] = convert(kind, value, to_keys, f"{where}{source}.")
        elif not isinstance(value, kind):
            raise SchemaError(f"{where}{source} is a {type(value).__name__}")
    if left:
        raise SchemaError(f"{where}{next(iter(left))} is not in the schema")
    return converted
