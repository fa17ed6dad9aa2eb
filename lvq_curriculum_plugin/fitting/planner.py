"""From a fit's decisions to a ``Plan`` for the loop, for a model of any size."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Start
from ..common.rows import subset
from ..likelihood.cases import CaseLayout
from ..likelihood.distillation import RealRows, make_practice
from ..likelihood.head import Head, extremes_of, limits_and_spreads
from ..likelihood.splines import SplineBasis
from ..likelihood.stages import Stages
from ..training.plan import Plan
from ..training.timetable import total_steps
from .decide import Decisions
from .marking import known_scores
from .scorers import PlainFit
from .task import Task

SMALL_SIZE = 4
"""In a search, the sizes up to so many prototypes a class share one program."""

_TIED_LENGTH = 2
"""Prototypes that are tied to typical cases train for so many times ``max_iter``."""


class Planner:
    """It makes the head once, as that may ask a teacher, and all its plans share it."""

    def __init__(self, task: Task, decisions: Decisions) -> None:
        self.task, self.decisions = task, decisions
        self.y = decisions.ranking.labels_or(task.given_labels)
        self.head = self._head()

    @property
    def can_split(self) -> bool:
        """Whether the likelihood is the loss, and the start is ours to choose."""
        if self.head is None or not self.head.has_likelihood:
            return False
        return self.decisions.trusted is not None and self.task.settings.has_points

    @property
    def is_tied(self) -> bool:
        """Whether the prototypes are tied to typical cases."""
        return self.head is not None and self.head.layout is not None

    def room_for(self, counts: list[int]) -> int:
        """Return for how many prototypes of a class the compiled program is."""
        is_searched = self.is_tied and bool(self.task.options.prototypes)
        return max(*counts, SMALL_SIZE if is_searched else 1)

    def plan(
        self,
        counts: list[int] | None = None,
        rows: NDArray[Any] | None = None,
        *,
        is_validated: bool = True,
        progress: bool | None = False,
    ) -> Plan:
        """Start a fresh model.

        Args:
            counts: Each class's number of prototypes. Default: the model's own.
            rows: Those to train on. Default: all.
            is_validated: False to do without the validation rows.
            progress: For the pilot fit, if the rows are ranked by one.
        """
        task, data, head = self.task, self.task.data, self.head
        X, y, weight = data.X, self.y, self.decisions.weight
        ranking, trusted = self.decisions.ranking, self.decisions.trusted
        if rows is not None:
            X, y, weight = subset(X, rows), y[rows], weight[rows]
            ranking = ranking.take(rows)
            trusted = None if trusted is None else trusted[rows]
        validation = None
        if is_validated and data.validation is not None:
            X_val, y_val = data.validation
            validation = X_val, task.adapter.merge_labels(y_val)

        starting_rows, prototypes = X, data.prototypes
        if head is not None:
            starting_rows = head.first_scales(X)
            prototypes = None if prototypes is None else head.first_scales(prototypes)
        adapter = (
            task.adapter if counts is None else task.adapter.with_prototypes(counts)
        )

        def begin(length: int) -> Plan:
            settings = replace(task.settings, max_iter=length * task.settings.max_iter)
            start = Start(
                seed=task.seed,
                total_steps=total_steps(settings, len(y)),
                trusted=trusted,
                prototypes=prototypes,
                labels=data.prototype_labels,
            )
            return Plan.begin(
                adapter,
                starting_rows,
                y,
                start,
                settings=settings,
                weight=weight,
                recipe=self.decisions.recipe,
                ranking=ranking,
                validation=validation,
                steer=data.steer,
                remeasured=task.scorer if ranking.source == "latest" else None,
            )

        length = _TIED_LENGTH if self.is_tied else 1
        # Only a started model knows its size, on which the length of the run depends.
        plan, first_steps = begin(length), 0
        if head is not None and head.has_likelihood:
            sizes = np.bincount(adapter.prototype_codes()).tolist()
            room = self.room_for(sizes)
            if self.can_split and room > 1:
                first_steps = total_steps(task.settings, len(y))
                plan = begin(1 + length)
            plan = head.put_on(replace(plan, X=X), room)
            plan = Stages(plan, first_steps, sizes).staged_plan()
        elif head is not None:
            plan = head.put_on(replace(plan, X=X))
        if isinstance(task.scorer, PlainFit) and ranking.scores is None:
            scores = task.scorer.pilot_fit(plan, progress)
            plan = replace(plan, ranking=replace(ranking, scores=scores))
        return plan

    def _head(self) -> Head | None:
        """Return None if the model trains just as its toolkit has it."""
        task, data, decisions = self.task, self.task.data, self.decisions
        choices, ranking = decisions.recipe.choices, decisions.ranking
        has_likelihood = choices.objective == "likelihood"
        if not (has_likelihood or choices.practice or choices.scales == "learned"):
            return None
        encoder = data.columns.as_encoder()
        splines = practice = limits = None
        has_offsets = (
            has_likelihood and bool(data.encoder) and task.settings.takes_offsets
        )
        is_tied = task.ties_prototypes(decisions.recipe)
        if choices.scales == "learned":
            splines = SplineBasis.of(data.X, encoder.is_numeric, self.y, is_tied)
        has_soft_labels = (
            has_likelihood
            and not decisions.soft_labels.are_as_given
            and ranking.trust is not None
            and bool(ranking.kept.all())
        )
        if choices.practice or has_soft_labels:
            real = RealRows(
                X=data.X,
                y=self.y,
                weight=ranking.kept * data.weights,
                class_factors=decisions.class_factors,
                groups=data.groups,
                soft_labels=decisions.soft_labels,
                is_soft=has_soft_labels,
                splines=splines,
            )
            known = partial(known_scores, task, decisions)
            practice = make_practice(real, encoder, float(choices.practice), known)
        if not (has_likelihood or splines or practice):  # No column has a scale.
            return None
        n_second = len(splines.features) if splines and is_tied else 0
        spreads = np.ones(data.X.shape[1] + n_second, np.float32)
        if has_likelihood and not data.encoder:
            limits, spreads = limits_and_spreads(data.X, task.fences)
        return Head(
            has_likelihood=has_likelihood,
            has_offsets=has_offsets,
            layout=CaseLayout.of(encoder, data.X) if is_tied else None,
            directions=task.directions,
            splines=splines,
            practice=practice,
            extremes=extremes_of(data.X),
            limits=limits,
            spreads=spreads,
            n_rows=len(self.y),
        )
