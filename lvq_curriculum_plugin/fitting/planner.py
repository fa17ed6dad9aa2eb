"""From ``RowData`` to a plan: tailor the recipe, rank the rows, place prototypes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter, Settings
from ..auditing.audit import Audit
from ..auditing.targets import SoftLabels
from ..auditing.teachers.lookup import as_scorer, check_takes_shards
from ..auditing.teachers.scorer import Scorer
from ..common.collectives import require_equal
from ..common.outliers import Fences
from ..common.shards import ShardedRows
from ..common.tables import listed, with_reasons
from ..encoding.encoder import Encoder
from ..encoding.kinds import NOT_CHOSEN
from ..errors import warn
from ..inputs.label_copies import warn_of_label_copies
from ..inputs.row_arguments import seed_of
from ..inputs.row_data import RowData
from ..inputs.teacher_features import Numbers, numbers_of, warn_of_identifiers
from ..inputs.validation import warn_of_other_units
from ..plugins.registry import adapt, label
from ..strategies.ranking import Ranking
from ..strategies.recipe import Recipe
from ..training.plan import Plan
from . import refusals, tailoring
from .adding import with_additions
from .additions_choice import (
    choose_objective,
    decide_objective,
    decide_practice,
    decide_scales,
)
from .after_audit import decide_pacing, describe_label_changes, reconsider_focus
from .blueprint import Blueprint
from .class_weights import class_factors
from .decisions import Commitments, Decision, applied
from .difficulty import Ranked, rank, trusted_rows, with_labels
from .growing import first_plan
from .narrowing import describe_short_list
from .odd_scales import outlying_rows, warn_of_scales
from .placement import with_devices
from .resuming import USED_ONCE
from .scorers import teacher_for
from .sizing import check_prototypes, choose_size


class Planned(NamedTuple):
    """A plan, and what else was settled on the way to it.

    Attributes:
        data: With all that a paused fit was given at first.
        audit: The teacher's, if one was asked.
        decisions: What each part of the fit will do, and why.
        issues: What the teacher of a paused fit named, which format 1 kept in the
            place of an audit.
        chose_objective: Whether the choice of the loss was left to the fit.
    """

    plan: Plan
    data: RowData
    audit: Audit | None
    commitments: Commitments
    decisions: list[Decision[Any]]
    issues: Any
    chose_objective: bool


def plan_fit(
    classifier: Any, recipe: Recipe, data: RowData, paused: Commitments | None = None
) -> Planned:
    """Plan a classifier's fit, or the rest of one that was ``paused``."""
    data = replace(data, **paused.arguments) if paused else data
    planner = _Planner(classifier, recipe, data, paused)
    planner.check_options()
    planner.tailor_recipe()
    chooses = planner.decisions["objective"].choice == "auto" and bool(data.encoder)
    seed, ranked = planner.recall_ranking(paused) if paused else planner.rank_rows()
    ranked, additions = planner.decide_additions(ranked)
    planner.follow_audit(ranked)
    blueprint, factors = planner.draw_blueprint(seed, ranked.ranking)
    soft_labels = ranked.soft_labels(data, planner.given_labels)
    planner.add_to_model(blueprint, soft_labels, factors)
    plan, size = planner.start_model(blueprint)
    commitments = Commitments(
        seed=seed,
        ranking=plan.ranking,
        class_factors=factors,
        size=size,
        additions=additions,
        teacher=ranked.teacher,
        arguments={name: getattr(data, name) for name in USED_ONCE},
    )
    decisions = list(planner.decisions.values())
    issues = classifier._issues if paused and planner.has_teacher else None
    return Planned(plan, data, ranked.audit, commitments, decisions, issues, chooses)


class _Planner:
    """The steps of ``plan_fit``. Each notes its decisions, and narrows the recipe."""

    def __init__(
        self, classifier: Any, recipe: Recipe, data: RowData, paused: Commitments | None
    ) -> None:
        self.classifier, self.recipe = classifier, recipe
        self.data, self.paused = data, paused
        self.adapter: Adapter = adapt(classifier.estimator).fresh(data.classes, data.y)
        self.model_name = type(self.adapter.model).__name__
        self.settings: Settings = with_devices(
            self.adapter.settings(), classifier.devices, data, self.model_name
        )
        self.scorer: Scorer = as_scorer(recipe.choices.difficulty)
        self.given_labels = self.adapter.merge_labels(data.y)
        self.fences = Fences.of(data.X)
        self.is_sharded = isinstance(data.X, ShardedRows)
        self.decisions: dict[str, Decision[Any]] = {}

    @property
    def has_teacher(self) -> bool:
        has_scores = self.data.difficulty is not None
        return teacher_for(self.recipe, self.scorer, has_scores) is not None

    def note(self, *decisions: Decision[Any]) -> None:
        self.decisions |= {decision.part: decision for decision in decisions}

    def check_options(self) -> None:
        """Refuse what cannot work, before a teacher spends any time."""
        recipe, settings, data = self.recipe, self.settings, self.data
        name, prototypes = self.model_name, self.classifier.prototypes
        if self.is_sharded:
            difficulty = label(recipe.choices.difficulty)
            check_takes_shards(self.scorer, f"The difficulty {difficulty!r}")
        refusals.check_model_is_updated(settings, len(data.y), name)
        class_factors(settings.class_weight, data.y, None, len(data.classes))
        if self.classifier.costs is not None:
            refusals.check_costs(self.classifier.costs, self.adapter, settings, data)
        check_prototypes(prototypes, settings, data, name)
        refusals.check_sources(recipe, self.scorer, data, prototypes is not None)
        if not settings.has_loss:
            refusals.check_without_loss(recipe, self.scorer, settings, data, name)

    def tailor_recipe(self) -> None:
        """Leave out the parts that do not apply to this model."""
        recipe, settings, data = self.recipe, self.settings, self.data
        name = self.model_name
        parts: list[Decision[Any]] = [
            tailoring.decide_init(recipe, settings, data, name),
            tailoring.decide_relabel(recipe, settings, name),
            tailoring.decide_sampling(recipe, settings, data, name),
            tailoring.decide_shrinkage(recipe, settings, data, name),
            tailoring.decide_focus(recipe, settings, name),
            decide_objective(recipe, settings, data, name),
        ]
        self.recipe = applied(recipe, parts)
        # What was asked for and cannot apply is refused now, before the audit.
        decide_scales(self.recipe, settings, data, name)
        decide_practice(self.recipe, settings, data, name)
        self.note(
            _describe_difficulty(recipe, data), Decision("cut", 0, "none"), *parts
        )
        if recipe.weighting is not None:
            self.note(Decision("weighting", recipe.weighting, recipe.weighting_name))
        if data.encoder:
            self.note(_describe_encoding(data.encoder))
        if self.classifier.max_columns is not None:
            self.note(describe_short_list(data))

    def rank_rows(self) -> tuple[int, Ranked]:
        """Return the seed, and the ranking with the audit behind it."""
        data, progress = self.data, self.classifier.progress
        seed = seed_of(self.classifier.random_state, self.settings.seed)
        if self.is_sharded:
            require_equal({"random_state": seed})
        numbers = numbers_of(data, quiet=True)
        self._warn_of_columns(numbers)
        ranked = rank(
            self.recipe, self.scorer, self.adapter, data, numbers, seed, progress
        )
        if ranked.audit is None or not ranked.audit.skilled:
            _warn_of_single_rows(self.given_labels, data.classes)
        return seed, ranked

    def recall_ranking(self, paused: Commitments) -> tuple[int, Ranked]:
        """Return what ``rank_rows`` returned when the fit began."""
        audit = vars(self.classifier).get("audit_") if self.has_teacher else None
        return paused.seed, Ranked(paused.ranking, audit, paused.teacher)

    def decide_additions(self, ranked: Ranked) -> tuple[Ranked, list[Decision[Any]]]:
        """Settle the objective, the scales and the practice, and what they imply."""
        data, settings, name = self.data, self.settings, self.model_name
        if self.paused and self.paused.additions:
            additions = self.paused.additions
        else:
            objective = self.decisions["objective"]
            if objective.choice == "auto":
                objective = choose_objective(ranked, self.recipe, data)
            recipe = applied(self.recipe, [objective])
            scales = decide_scales(recipe, settings, data, name)
            additions = [
                objective,
                scales,
                decide_practice(recipe, settings, data, name),
            ]
        self.recipe = applied(self.recipe, additions)
        self.note(*additions)
        if self.recipe.choices.objective == "likelihood":
            unneeded = tailoring.unneeded_by_likelihood(self.recipe)
            self.recipe = applied(self.recipe, unneeded)
            self.note(*unneeded)
        if not self.paused:
            self._warn_of_scales()
            ranked = with_labels(ranked, self.recipe, data, self.given_labels)
        return ranked, additions

    def add_to_model(
        self, blueprint: Blueprint, soft_labels: SoftLabels, factors: NDArray[Any]
    ) -> None:
        """Set the practice rows, and have the adapter train with the additions."""
        self.adapter = with_additions(self.adapter, blueprint, soft_labels, factors)

    def follow_audit(self, ranked: Ranked) -> None:
        """Settle the pacing and the focus, now that the labels have been judged."""
        recipe, ranking, given = self.recipe, ranked.ranking, self.given_labels
        if self.is_sharded:
            require_equal({"their ranking of the rows": vars(ranking)})
        by_teacher = self.scorer.gives_class_scores and self.data.difficulty is None
        pacing = decide_pacing(
            recipe, by_teacher, self.settings, ranking, given, ranked.audit
        )
        focus = reconsider_focus(self.decisions["focus"], recipe, ranked.audit)
        if recipe.paces_only_noise and not pacing.choice:
            recipe = recipe.unpaced()
        self.recipe = applied(recipe, [focus])
        self.note(pacing, focus, *describe_label_changes(recipe, ranked, given))

    def draw_blueprint(
        self, seed: int, ranking: Ranking
    ) -> tuple[Blueprint, NDArray[Any]]:
        """Return the blueprint, and the factor by which it weighs each class."""
        data, validation = self.data, self.data.validation
        y = ranking.labels_or(self.given_labels)
        refusals.check_no_class_is_empty(
            self.given_labels, y[ranking.kept], data.classes
        )
        weight, factors = self._weigh_rows(y, ranking)
        rehearses = self.scorer.needs == "model" and data.difficulty is None
        known = replace(ranking, scores=None) if rehearses else ranking
        if validation is not None:
            validation = validation[0], self.adapter.merge_labels(validation[1])
        blueprint = Blueprint(
            settings=self.settings,
            recipe=self.recipe,
            seed=seed,
            X=data.X,
            y=y,
            weight=weight,
            ranking=ranking,
            trusted=self._weights_at_start(y, weight, known, seed),
            prototypes=data.prototypes,
            prototype_labels=data.prototype_labels,
            validation=validation,
            steer=data.steer,
            rehearsal=self.scorer if rehearses and not self.paused else None,
            remeasured=self.scorer if ranking.source == "latest" else None,
        )
        return blueprint, factors

    def start_model(
        self, blueprint: Blueprint
    ) -> tuple[Plan, Decision[list[int]] | None]:
        """Choose the size if asked to, and return the plan and that choice."""
        adapter, progress = self.adapter, self.classifier.progress
        size = self.paused.size if self.paused else None
        if self.classifier.prototypes and not self.paused:
            size = choose_size(adapter, blueprint, self.data.groups, progress)
        if size:
            adapter = adapter.with_prototypes(size.choice)
            self.note(size)
        if self.paused:  # Its checkpoint has the parameters.
            plan = blueprint.plan(adapter, progress)
        else:
            plan = first_plan(adapter, blueprint, progress)
        if self.recipe.choices.sampling:
            self.note(_describe_sampling(plan))
        return plan, size

    def _warn_of_columns(self, numbers: Numbers) -> None:
        data, names = self.data, self.data.feature_names
        if not data.encoder:
            warn_of_identifiers(numbers, "Drop them, or pass encode=True.")
        warn_of_label_copies(numbers, self.given_labels)
        if data.validation is not None and data.steer and not data.encoder:
            warn_of_other_units(data.X, data.validation[0], names)

    def _warn_of_scales(self) -> None:
        """The likelihood takes its steps, and any gains, in each column's own unit."""
        data, settings = self.data, self.settings
        is_likelihood = self.recipe.choices.objective == "likelihood"
        if is_likelihood and settings.takes_gains:
            return
        step = None if is_likelihood and settings.has_points else settings.step_size
        warn_of_scales(data.X, self.given_labels, self.fences, data.feature_names, step)

    def _weigh_rows(
        self, y: NDArray[Any], ranking: Ranking
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Multiply ``sample_weight``, the trust in each label and ``class_weight``."""
        data = self.data
        weight = np.ones(len(y)) if data.sample_weight is None else data.sample_weight
        weight = weight if ranking.trust is None else weight * ranking.trust
        # Classes that a one-class model merges keep their own factors.
        classes = np.where(y == self.given_labels, data.y, y)
        class_weight, n_classes = self.settings.class_weight, len(data.classes)
        if not self.paused:
            mass = weight * ranking.kept
            factors = class_factors(class_weight, classes, mass, n_classes)
        elif self.paused.class_factors is None:
            factors = class_factors(class_weight, data.y, None, n_classes)
        else:
            factors = self.paused.class_factors
        return weight * factors[classes], factors

    def _weights_at_start(
        self, y: NDArray[Any], weight: NDArray[Any], ranking: Ranking, seed: int
    ) -> NDArray[Any] | None:
        """Return each row's weight in a trusted start, which outliers do not share."""
        if self.recipe.choices.init != "trusted":
            return None
        is_outlier = outlying_rows(self.data.X, y, self.fences)
        if is_outlier.any():
            rows = listed(np.flatnonzero(self.data.used)[is_outlier].tolist())
            init = self.decisions["init"]
            reason = f"{init.reason}, but for the rows {rows} with outlying values"
            self.note(replace(init, reason=reason))
        return weight * (trusted_rows(self.recipe, ranking, y, seed) & ~is_outlier)


def _describe_difficulty(recipe: Recipe, data: RowData) -> Decision[Any]:
    if data.difficulty is not None:
        return Decision("difficulty", data.difficulty, "the scores given to fit")
    choice = recipe.choices.difficulty
    return Decision("difficulty", choice, label(choice))


def _describe_encoding(encoder: Encoder) -> Decision[Encoder]:
    reason = f"{len(encoder.columns)} columns as {len(encoder.features)} numbers"
    if unusable := {k: v for k, v in encoder.left_out.items() if v != NOT_CHOSEN}:
        reason += f"; left out: {with_reasons(unusable)}"
    return Decision("encode", encoder, reason)


def _describe_sampling(plan: Plan) -> Decision[bool]:
    if not plan.sample_size:
        why = "it would save nothing on so few rows"
        return Decision.left_out("sampling", False, why)
    reason = f"{plan.sample_size} rows a step, between steps on all rows"
    return Decision("sampling", True, reason)


def _warn_of_single_rows(y: NDArray[Any], classes: NDArray[Any]) -> None:
    if lone := classes[np.bincount(y, minlength=len(classes)) == 1].tolist():
        warn(
            f"The classes {lone} have a single row each, whose label no teacher "
            "can check. A share taken within each class always admits it."
        )
