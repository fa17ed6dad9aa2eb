"""Step 2: have a teacher judge the labels, and rank the rows by their difficulty."""

from dataclasses import dataclass

import jax
import numpy as np

from ..auditing.audit import Audit
from ..auditing.posterior import Posterior
from ..auditing.row_audit import Consultation, features_for
from ..auditing.teachers.scorer import check_scores
from ..errors import warn
from ..inputs.label_copies import warn_of_label_copies
from ..inputs.teacher_features import Numbers, numbers_of, warn_of_identifiers
from ..inputs.validation import warn_of_other_units
from ..plugins.registry import label
from ..strategies.ranking import Ranking
from .task import Task


@dataclass(frozen=True)
class Findings:
    """What is known of the rows before any model is trained.

    Attributes:
        ranking: Their difficulties, unless those depend on the model. All are kept.
        audit: The teacher's judgement as the user sees it, if one was asked.
        posterior: The same, for the used rows and by code.
        consulted: That teacher, which may go on to mark practice rows.
    """

    ranking: Ranking
    audit: Audit | None
    posterior: Posterior | None
    consulted: Consultation | None

    @property
    def judged_nothing(self) -> bool:
        """Whether there is an audit, and it had neither skill nor checks to go by."""
        if self.audit is None:
            return False
        return not self.audit.skilled and not self.audit.checked.any()


def audit(task: Task) -> Findings:
    """Return the findings. A strategy that needs no teacher asks none."""
    data, y = task.data, task.given_labels
    numbers = numbers_of(data, quiet=True)
    _warn_of_columns(task, numbers)
    judged = posterior = consulted = None
    if task.teacher is not None:
        progress, relabel = task.options.progress, task.recipe.choices.relabel
        consulted = Consultation(data, numbers, task.teacher, y, task.seed)
        judged, posterior = consulted.audit(progress, relabel, task.may_practise)
    if judged is None or not judged.skilled:
        _warn_of_single_rows(task)
    return Findings(_ranking(task, numbers, judged), judged, posterior, consulted)


def _ranking(task: Task, numbers: Numbers, judged: Audit | None) -> Ranking:
    data, y, scorer = task.data, task.given_labels, task.scorer
    every_row = np.ones(len(y), bool)
    if data.difficulty is not None:
        return Ranking(kept=every_row, scores=data.difficulty)
    if judged is not None and scorer.ranks_by_audit:
        scores = judged.difficulty[data.used]
    elif scorer.needs == "rows":
        X = data.X
        if task.teacher is not None and scorer.gives_class_scores:
            X = features_for(task.teacher, data, numbers)
        scores = scorer(task.adapter.copy().model, X, y, key=jax.random.key(task.seed))
    else:  # It needs the model, and so measures the rows in training.
        return Ranking(source=scorer.source, kept=every_row)
    name = label(task.recipe.choices.difficulty)
    return Ranking(kept=every_row, scores=check_scores(scores, len(y), name))


def _warn_of_columns(task: Task, numbers: Numbers) -> None:
    data = task.data
    if not data.encoder:
        warn_of_identifiers(numbers, "Drop them, or pass encode=True.")
    warn_of_label_copies(numbers, task.given_labels)
    if data.validation is not None and data.steer and not data.encoder:
        warn_of_other_units(data.X, data.validation[0], data.feature_names)


def _warn_of_single_rows(task: Task) -> None:
    classes = task.data.classes
    sizes = np.bincount(task.given_labels, minlength=len(classes))
    if lone := classes[sizes == 1].tolist():
        warn(
            f"The classes {lone} have a single row each, whose label no teacher "
            "can check. A share taken within each class always admits it."
        )
