"""The arguments of a fit or an audit whose rows are spread over processes."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from ..adapter import Settings
from ..auditing.teachers.scorer import Scorer
from ..auditing.teachers.teacher import Teacher
from ..common.collectives import require_equal, together
from ..common.shards import ShardedRows, spans_processes, whole
from ..common.tables import count_rows, encode, plain_labels
from .magnitudes import checked_shards
from .marks import check_lengths
from .row_data import FitArguments, Inputs, check_inputs, check_rows, check_validation

_TABLES = "teacher_features", "validation_data"


def gathered(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that have a value a row, each whole in every process."""
    require_equal(
        {f"whether {k} is sharded": spans_processes(v) for k, v in arguments.items()}
    )
    return {name: whole(values) for name, values in arguments.items()}


def shard_inputs(estimator: Any, X: jax.Array, y: Any, given: FitArguments) -> Inputs:
    """Do what ``check_inputs`` does, and raise any error in all processes."""
    per_row = {k: v for k, v in given._asdict().items() if k not in _TABLES}
    per_row = gathered(per_row | {"y": y})
    y = per_row.pop("y")
    features, held_out = given.teacher_features, given.validation_data
    features_are_sharded = spans_processes(features)
    with together() as alike:
        alike["which tables are sharded"] = list(
            map(spans_processes, jax.tree.leaves((features, held_out)))
        )
        rows = ShardedRows(X)
        if held_out is not None and (
            not isinstance(held_out, tuple | list) or len(held_out) != 2
        ):
            raise TypeError("validation_data must be a pair (X, y).")
        if features_are_sharded:
            features = ShardedRows(features, "teacher_features")
            check_lengths(X, {"teacher_features": given.teacher_features})
        if y is not None and count_rows(y) != len(X):
            raise ValueError(
                f"y has {count_rows(y):,} labels, and X has {len(X):,} rows in all "
                "processes together. y must be sharded as X is, or be whole."
            )
        # A stand-in takes the place of X, whose values are checked where they lie.
        others = FitArguments(
            **per_row, teacher_features=None if features_are_sharded else features
        )
        inputs = check_inputs(estimator, np.zeros((len(X), 1), np.float32), y, others)
    used = np.flatnonzero(inputs.used)
    estimator.n_features_in_ = X.shape[1]
    inputs = replace(
        inputs,
        X=checked_shards(rows, "X").take(used),
        as_given=rows,
        columns=inputs.columns | {"n_features_in_": X.shape[1]},
    )
    if features_are_sharded:
        features = checked_shards(features, "teacher_features").take(used)
        inputs = replace(inputs, teacher_features=features)
    if held_out is not None:
        inputs = replace(inputs, validation=_validation(estimator, held_out, inputs))
    return inputs


def _validation(estimator: Any, pair: Any, inputs: Inputs) -> Any:
    X, y, rows = pair[0], whole(pair[1]), None
    if spans_processes(X):
        rows = check_rows(estimator, X, may_be_sharded=True)
        if rows.devices != inputs.X.devices:
            raise ValueError(
                "The validation rows must be sharded over the same devices as X."
            )
    with together():
        if rows is None:
            return check_validation(estimator, (X, y), inputs.classes)
        check_lengths(X, {"The validation data's y": y})
        return rows, encode(plain_labels(y), inputs.classes, "validation_data")


def refuse_sharded(arguments: dict[str, Any], reason: str) -> None:
    """Name the first argument that is spread over processes, but must not be."""
    for name, values in arguments.items():
        if any(map(spans_processes, values if isinstance(values, tuple) else [values])):
            raise ValueError(f"{name} is sharded over processes, but {reason}.")


def on_own_devices(settings: Settings, X: ShardedRows, model: str) -> Settings:
    """Return the settings by which a model trains where its rows lie."""
    if not settings.has_loss:
        raise ValueError(
            f"{model} cannot train on sharded rows: it has no loss, and its own passes "
            "need the whole table."
        )
    if settings.devices is not None and set(settings.devices) != set(X.devices):
        raise ValueError("devices must be those that X is sharded over. Leave it out.")
    return replace(settings, devices=X.devices)


def check_scorer(scorer: Scorer, name: str) -> None:
    """Refuse a measure of difficulty, or a teacher, that must see the whole table."""
    if scorer.needs == "rows" and scorer != Teacher():
        raise ValueError(
            f"{name} cannot work on sharded rows, as it needs the whole table. Use the "
            "built-in teacher, or give fit(difficulty=scores) or "
            "audit(teacher=probabilities) what you have computed yourself."
        )
