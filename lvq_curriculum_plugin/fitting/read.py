"""Step 1: read the rows and the options, and refuse all that cannot work.

Nothing here takes long, so a fault is named before a teacher has spent any time.
"""

from collections import ChainMap
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from numbers import Integral

import jax
import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_scalar

from ..adapter import Adapter, Settings, Start
from ..auditing.teachers.lookup import as_scorer, check_takes_shards
from ..common.collectives import require_equal, together
from ..common.devices import devices_of, mesh_of
from ..common.samples import stratified_rows, subsample
from ..common.shards import ShardedRows
from ..errors import silenced, warn
from ..inputs.costs import cost_matrix
from ..inputs.model_features import (
    fit_encoder,
    narrowed,
    with_features,
    with_start,
    with_validation,
)
from ..inputs.row_arguments import seed_of
from ..inputs.row_data import RowData
from ..options import OPTIONS, Situation
from ..plugins.registry import adapt, label
from ..strategies.recipe import Recipe
from ..training.timetable import total_steps
from .fitted import Fitted
from .resuming import Identity, Preset
from .short_list import short_list
from .task import FitArguments, Options, Task, class_factors

_ROWS_TO_COUNT_PROTOTYPES = 100
"""Only a started model knows its size, so one is started on so many rows a class."""

_UNSCALED = 10
"""Columns are not scaled alike if one varies this many times as much as is usual."""


def read(
    options: Options, rows: RowData, arguments: FitArguments, earlier: Fitted | None
) -> Task:
    """Return the task of a fit.

    Args:
        options: The classifier's.
        rows: The user's table and labels, lined up but not yet turned into features.
        arguments: The rest of what ``fit`` was given.
        earlier: The classifier's fit so far. It counts only if it is to be resumed.
    """
    is_sharded = isinstance(rows.table, ShardedRows)
    resumed = earlier if arguments.resume else None
    with together() if is_sharded else nullcontext():
        _check_arguments(arguments, resumed)
        paused = resumed.checkpoint if resumed else None
        recipe = options.recipe(paused.preset if paused else None)

    rows = rows.without_weightless_rows()
    adapter = adapt(options.estimator).fresh(rows.classes, rows.y)
    situation = Situation.of(adapter, len(rows.classes), is_sharded=is_sharded)
    OPTIONS["max_columns"].require(options.max_columns, situation)
    data = _with_features(rows, options, adapter, situation.settings, resumed)
    data = with_validation(data, arguments.validation, arguments.validation_name)
    data = with_start(data, arguments.initial_prototypes, arguments.initial_labels)

    identity = Identity.of(options.estimator, options.beyond_strategy(), recipe, data)
    if is_sharded:
        call = {
            "stop_at": str(arguments.stop_at),
            "the fit to resume": paused.progress if paused else None,
        }
        require_equal(ChainMap(call, *identity))
    if resumed:
        resumed.identity.check_same(identity)
        identity = resumed.identity
    if paused:
        data = replace(data, **paused.inputs)

    settings = _with_devices(situation.settings, options.devices, data, situation.model)
    situation = _with_facts(replace(situation, settings=settings), recipe, data)
    task = Task(
        data=data,
        adapter=adapter,
        settings=settings,
        recipe=recipe.tailored(situation),
        options=options,
        seed=paused.seed if paused else seed_of(options.random_state, settings.seed),
        stop_at=arguments.stop_at,
        identity=identity,
        preset=paused.preset if paused else Preset.of(options.strategy),
    )
    if is_sharded:
        require_equal({"random_state": task.seed})
    _check_model(task, situation)
    _check_sources(task)
    return task


def _check_arguments(arguments: FitArguments, resumed: Fitted | None) -> None:
    stop_at = arguments.stop_at
    if stop_at is not None:
        check_scalar(stop_at, "stop_at", Integral, min_val=1)
    if arguments.resume and resumed is None:
        raise NotFittedError("There is no fit to resume. Call fit first.")
    if resumed and resumed.checkpoint and stop_at is not None:
        done = len(resumed.history["loss"])
        if stop_at <= done:
            raise ValueError(f"stop_at={stop_at}, but {done} steps were taken already.")


def _with_features(
    rows: RowData,
    options: Options,
    adapter: Adapter,
    settings: Settings,
    resumed: Fitted | None,
) -> RowData:
    """Encode the columns, and choose among them. A resumed fit keeps those it had."""
    encoder = None
    if options.encode:
        encoder = resumed.columns.encoder if resumed else None
        encoder = encoder or fit_encoder(rows)
    data = with_features(rows, encoder)
    if resumed:
        is_chosen = resumed.columns.is_chosen
        if is_chosen is not None and len(is_chosen) == data.columns.count:
            return narrowed(data, is_chosen)
    elif options.max_columns is not None:
        return short_list(data, adapter, settings, int(options.max_columns))
    return data


def _with_devices(
    settings: Settings, asked: Sequence[jax.Device] | None, data: RowData, model: str
) -> Settings:
    """Use the devices that were asked for; else the model's; else those of the rows."""
    devices = settings.devices if asked is None else asked
    mesh_of(devices)  # This refuses what is no list of devices.
    if isinstance(data.X, ShardedRows):
        if not settings.has_loss:
            raise ValueError(
                f"{model} cannot train on sharded rows: it has no loss, and its own "
                "passes need the whole table."
            )
        if devices is not None and set(devices) != set(data.X.devices):
            raise ValueError(
                "devices must be those that X is sharded over. Leave it out."
            )
        devices = data.X.devices
    elif devices is None and settings.has_loss:
        devices = devices_of(data.table)
    return replace(settings, devices=devices)


def _with_facts(situation: Situation, recipe: Recipe, data: RowData) -> Situation:
    """Add what the options need to know of the rows, and of each other."""
    is_unscaled = False
    if recipe.choices.shrinkage and situation.settings.shrinkable and not data.encoder:
        spreads = subsample(data.X).std(axis=0, dtype=float)
        usual = np.median(spreads[spreads > 0]) if spreads.any() else 0
        is_unscaled = bool(spreads.max() > _UNSCALED * usual)
    by_loss = as_scorer(recipe.choices.difficulty).source == "loss"
    return replace(
        situation,
        is_encoded=data.encoder is not None,
        has_start=data.prototypes is not None,
        is_validated=data.validation is not None and data.steer,
        is_unscaled=is_unscaled,
        ranks_by_loss=by_loss and data.difficulty is None and recipe.paced,
        follows_mean=recipe.measure == "mean",
    )


def _check_model(task: Task, situation: Situation) -> None:
    """Refuse what the model cannot do, beyond the strategy's keywords."""
    settings, data, options = task.settings, task.data, task.options
    if options.costs is not None:
        cost_matrix(options.costs, data.classes)
    OPTIONS["costs"].require(options.costs, situation)
    OPTIONS["prototypes"].require(options.prototypes, situation)
    if task.directions is not None:
        _check_directions(task, situation)
    OPTIONS["devices"].require(settings.devices, situation)
    class_factors(settings.class_weight, data.y, None, len(data.classes))
    if not settings.has_loss and np.ptp(data.weights):
        raise ValueError(
            f"{situation.model} has no loss, which is needed for sample_weight other "
            "than 0 or one value."
        )
    n_steps = total_steps(settings, len(data.y))
    if n_steps < settings.update_every:
        raise ValueError(
            f"{situation.model} would never be updated: gradients are accumulated over "
            f"{settings.update_every} steps, and the run has only {n_steps}. Raise "
            "max_iter, or lower gradient_accumulation_steps."
        )


def _check_directions(task: Task, situation: Situation) -> None:
    data, is_single = task.data, False
    if situation.settings.takes_matrix and not task.options.prototypes:
        start = Start(
            seed=0,
            total_steps=1,
            prototypes=data.prototypes,
            labels=data.prototype_labels,
        )
        trial = adapt(task.options.estimator).fresh(data.classes, data.y)
        rows = stratified_rows(data.y, _ROWS_TO_COUNT_PROTOTYPES)
        with silenced():
            trial.start(data.X[rows], data.y[rows], start)
        is_single = len(trial.prototype_codes()) == len(data.classes) == 2
    situation = replace(
        situation,
        has_likelihood=task.recipe.choices.objective != "host",
        has_two_prototypes=is_single,
    )
    OPTIONS["monotonic_cst"].require(task.options.monotonic_cst, situation)


def _check_sources(task: Task) -> None:
    """Make sure that the given scores, features, groups and votes are put to use."""
    recipe, data = task.recipe, task.data
    difficulty, has_scores = (
        label(recipe.choices.difficulty),
        data.difficulty is not None,
    )
    if task.is_sharded:
        check_takes_shards(task.scorer, f"The difficulty {difficulty!r}")
    # A teacher that makes the cut has work even if it does not rank the rows.
    also_audits = task.scorer.gives_class_scores and recipe.audits
    only_ranks = "difficulty" in recipe.given and not also_audits
    if has_scores and only_ranks:
        raise ValueError(
            f"difficulty was given twice: as {difficulty!r} and as scores to fit. "
            "Choose one."
        )
    if task.teacher is None:
        if data.teacher_features is not None:
            raise ValueError(
                "teacher_features were given, but no teacher would see them. Use "
                "difficulty='teacher', a classifier or end='auto'."
            )
        groups = None if task.options.prototypes else data.groups
        for name, values in {"groups": groups, "votes": data.votes}.items():
            if values is not None:
                warn(
                    f"{name} have no effect on training: the strategy {recipe.name!r} "
                    "asks no teacher. Only label_issues() allows for them."
                )
    if (has_scores or only_ranks) and not recipe.paced:
        warn(
            "difficulty has no effect on training, since every row is admitted from "
            "the first step. Set start below 1."
        )
