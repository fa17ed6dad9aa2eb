"""From checked inputs to a plan: tailor the recipe, rank the rows, place prototypes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..auditing.publishing import NO_SKILL
from ..common.collectives import require_equal
from ..common.devices import devices_of, mesh_of
from ..common.outliers import Fences
from ..common.shards import ShardedRows
from ..common.tables import column_names, listed, with_reasons
from ..errors import warn
from ..inputs.magnitudes import strays, warn_of_scales
from ..inputs.raw_tables import identifiers, warn_of_identifiers
from ..inputs.row_data import Inputs, seed_of
from ..inputs.sharded_inputs import check_scorer, on_own_devices
from ..inputs.validation import warn_of_other_units
from ..plugins.registry import adapt, label
from ..strategies.ranking import Ranking
from ..strategies.recipe import Recipe
from ..training.plan import Plan
from ..training.timetable import total_steps
from .blueprint import Blueprint
from .class_weights import class_factors
from .difficulty import FROM_AUDIT, rank, taken_from_audit, trusted_rows
from .scorers import as_scorer, teacher_for
from .sizing import check_prototypes, choose_size
from .tailoring import judged_nothing, tailor, without_blind_focus, without_idle_pacing

_USED_ONCE = (
    "difficulty",
    "prototypes",
    "prototype_labels",
    "groups",
    "verified",
    "checked",
    "votes",
)
_FINDINGS = "audit_", "_issues"


class Planned(NamedTuple):
    """A plan, and what else was settled on the way to it.

    Attributes:
        inputs: With all that a paused fit was given at first.
        findings: The teacher's, as attributes; empty if none was asked.
        decisions: What must not be decided anew when the fit is resumed.
        notes: What each part of the recipe will do, in words.
    """

    plan: Plan
    inputs: Inputs
    findings: dict[str, Any]
    decisions: dict[str, Any]
    notes: dict[str, str]


def plan_fit(
    classifier: Any,
    recipe: Recipe,
    inputs: Inputs,
    paused: dict[str, Any] | None = None,
) -> Planned:
    """Plan a classifier's fit. ``paused`` has the decisions of one that is resumed."""
    adapter = adapt(classifier.estimator).fresh(inputs.classes, inputs.y)
    settings, name = adapter.settings(), type(adapter.model).__name__
    if classifier.devices is not None:
        settings = replace(settings, devices=classifier.devices)
    mesh_of(settings.devices)
    scorer = as_scorer(recipe.choices.difficulty)
    if is_sharded := isinstance(inputs.X, ShardedRows):
        settings = on_own_devices(settings, inputs.X, name)
        check_scorer(scorer, f"The difficulty {label(recipe.choices.difficulty)!r}")
    elif settings.devices is None and settings.has_loss:
        settings = replace(settings, devices=devices_of(inputs.as_given))
    if (steps := total_steps(settings, len(inputs.y))) < settings.update_every:
        raise ValueError(
            f"{name} would never be updated: gradients are accumulated over "
            f"{settings.update_every} steps, and the run has only {steps}. Raise "
            "max_iter, or lower gradient_accumulation_steps."
        )
    inputs = replace(inputs, **paused["inputs"]) if paused else inputs
    # By the labels as given. A bad class_weight is refused before the teacher works.
    factors = class_factors(settings.class_weight, inputs.y, None, len(inputs.classes))
    check_prototypes(classifier.prototypes, settings, inputs, name)
    chooses_size = classifier.prototypes is not None
    recipe, notes = tailor(recipe, scorer, settings, inputs, name, chooses_size)

    given, fences = adapter.merge_labels(inputs.y), Fences.of(inputs.X)
    if paused:
        seed, ranking = paused["seed"], Ranking(**paused["ranking"])
        taught = teacher_for(recipe, scorer, inputs.difficulty is not None)
        found = {k: v for k, v in vars(classifier).items() if taught and k in _FINDINGS}
        from_audit = {name: paused.get(name) for name in FROM_AUDIT}
    else:
        seed = seed_of(classifier.random_state, settings.seed)
        if is_sharded:
            require_equal({"random_state": seed})
        if not inputs.encoder:
            names = column_names(inputs.as_given, inputs.X.shape[1])
            ids = {names[i]: why for i, why in identifiers(inputs.X, names).items()}
            warn_of_identifiers(ids, "Drop them, or pass encode=True.")
        warn_of_scales(
            inputs.X, given, fences, inputs.feature_names, settings.step_size
        )
        if inputs.validation is not None and inputs.steer and not inputs.encoder:
            warn_of_other_units(inputs.X, inputs.validation[0], inputs.feature_names)
        ranked = rank(recipe, scorer, adapter, inputs, given, seed, classifier.progress)
        ranking, found = ranked.ranking, ranked.attributes
        from_audit = taken_from_audit(ranked, recipe)
        if not ("audit_" in found and found["audit_"].skilled):
            _warn_of_single_rows(given, inputs.classes)
    if is_sharded:
        require_equal({"their ranking of the rows": vars(ranking)})
    y = given if ranking.labels is None else ranking.labels
    _check_no_class_is_empty(given, y[ranking.kept], inputs.classes)
    if encoder := inputs.encoder:
        left_out = f"; left out: {with_reasons(encoder.left_out)}" * bool(
            encoder.left_out
        )
        notes["encode"] = (
            f"{len(encoder.columns)} columns as {len(encoder.features)} "
            f"numbers{left_out}"
        )
    by_teacher = scorer.gives_class_scores and inputs.difficulty is None
    recipe, of_pacing = without_idle_pacing(
        recipe, by_teacher, settings, ranking, given
    )
    recipe, of_focus = without_blind_focus(recipe, found.get("audit_"))
    notes |= of_pacing | of_focus | _fates(recipe, ranking, given, found.get("audit_"))

    weight = np.ones(len(y)) if inputs.weight is None else inputs.weight
    weight = weight if ranking.trust is None else weight * ranking.trust
    owners = np.where(y == given, inputs.y, y)
    if not paused:
        mass = weight * ranking.kept
        factors = class_factors(settings.class_weight, owners, mass, len(factors))
    elif "class_factors" in paused:
        factors = paused["class_factors"]
    weight = weight * factors[owners]

    rehearses = scorer.needs == "model" and inputs.difficulty is None
    trusted, held_out = None, inputs.validation
    if recipe.choices.init == "trusted":
        known = replace(ranking, scores=None) if rehearses else ranking
        astray = strays(inputs.X, y, fences)
        trusted = weight * (trusted_rows(recipe, known, y, seed) & ~astray)
        if rows := np.flatnonzero(inputs.used)[astray].tolist():
            notes["init"] += f", but for the rows {listed(rows)} with outlying values"
    blueprint = Blueprint(
        settings=settings,
        recipe=recipe,
        seed=seed,
        X=inputs.X,
        y=y,
        weight=weight,
        ranking=ranking,
        trusted=trusted,
        prototypes=inputs.prototypes,
        prototype_labels=inputs.prototype_labels,
        validation=held_out and (held_out[0], adapter.merge_labels(held_out[1])),
        steer=inputs.steer,
        rehearsal=scorer if rehearses and not paused else None,
    )
    size = paused.get("size") if paused else None
    if classifier.prototypes and not paused:
        size = choose_size(
            adapter, blueprint, inputs.groups, classifier.progress
        )._asdict()
    if size:
        adapter = adapter.with_prototypes(size["counts"])
        notes["prototypes"] = size["note"]
    plan = blueprint.plan(adapter, classifier.progress)
    if recipe.choices.sampling:
        notes["sampling"] = (
            f"{plan.sample_size} rows a step, between steps on all rows"
            if plan.sample_size
            else "left out: it would save nothing on so few rows"
        )
    decisions = {
        "seed": seed,
        "ranking": vars(plan.ranking),
        "class_factors": factors,
        "size": size,
        **from_audit,
        "inputs": {name: getattr(inputs, name) for name in _USED_ONCE},
    }
    return Planned(plan, inputs, found, decisions, notes)


def _check_no_class_is_empty(given: Any, trained: Any, classes: Any) -> None:
    if empty := classes[np.setdiff1d(given, trained)].tolist():
        raise ValueError(
            f"By checked, every row labelled {listed(empty)} is of another class, so "
            "no row is left to learn that label from. Correct those rows in y."
        )


def _warn_of_single_rows(y: Any, classes: Any) -> None:
    if lone := classes[np.bincount(y, minlength=len(classes)) == 1].tolist():
        warn(
            f"The classes {lone} have a single row each, whose label no teacher "
            "can check. A share taken within each class always admits it."
        )


def _fates(recipe: Recipe, ranking: Ranking, given: Any, audit: Any) -> dict[str, str]:
    """Say what became of the labels."""
    notes = {}
    if recipe.cuts:
        notes["cut"] = f"{np.sum(~ranking.kept)} of {len(given)} rows left out"
    if ranking.labels is not None and ranking.trust is not None:
        same = ranking.labels == given
        notes["relabel"] = (
            f"{np.sum(~same)} of {len(given)} rows count for another class, and "
            f"{np.sum(same & (ranking.trust < 1))} count less for their own"
        )
    if judged_nothing(audit):
        return dict.fromkeys(notes or ["cut"], f"left out: {NO_SKILL}")
    return notes
