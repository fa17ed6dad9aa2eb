"""``audit``: judge a table's labels, with no model."""

from typing import Any

import numpy as np
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ..auditing.audit import Audit
from ..auditing.evidence import Evidence
from ..auditing.pipeline import examine
from ..auditing.publishing import AuditedTable, publish
from ..auditing.scores import ScoreSource
from ..auditing.teachers.probabilities import checked_probabilities
from ..auditing.teachers.teacher import Teacher, as_numbers, checked_numbers, comparable
from ..common.tables import column_names, plain_labels
from ..plugins.registry import label
from .inputs import index_of, seed_of
from .marks import check_groups, check_indexes, check_lengths, check_verified
from .scorers import as_scorer


def audit(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    verified: Any = None,
    teacher: Any = None,
    random_state: Any = 0,
) -> Audit:
    """Find the labels that are probably wrong. It needs no model.

    Args:
        X: The rows: an array, or a pandas or polars frame. They need no scaling,
            and may be anything that your own teacher takes.
        y: Their labels.
        groups: Each row's subject. No row is judged by the labels of its own group.
        verified: True for each label that someone has checked.
        teacher: A scikit-learn classifier or a ``Teacher``; or your own out-of-fold
            probabilities, shape (n, K), in the order of the sorted labels.
            Default: the built-in teacher.
        random_state: The seed.
    """
    per_row = {"y": y, "groups": groups, "verified": verified}
    check_indexes({"X": X, **per_row, "teacher": teacher})
    labels = column_or_1d(plain_labels(y), warn=True)
    check_lengths(X, per_row)
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"An audit needs two classes or more; y has {classes.tolist()}."
        )
    groups, seed = check_groups(groups), seed_of(random_state, 0)
    rows, verified = as_numbers(X), check_verified(verified)
    table = AuditedTable(
        X=rows,
        classes=classes,
        labels=labels,
        index=index_of(X, y),
        used=np.ones(len(labels), bool),
        names=[] if rows is None else column_names(X, rows.shape[1]),
    )
    if isinstance(teacher, list | tuple) or hasattr(teacher, "__array__"):
        shares = checked_probabilities(teacher, classes, codes)
        source, compared = ScoreSource.given(shares, are_shares=True), comparable(X, X)
    else:
        teacher = _teacher(teacher)
        if teacher.classifier is None:
            X = checked_numbers(X, "X")
        source = teacher.score_source(X, classes, X)
        compared = teacher.comparable_rows(X, X)
    evidence = Evidence.of(compared, codes, groups, verified)
    return publish(table, evidence, examine(evidence, source, seed))


def _teacher(choice: Any) -> Teacher:
    teacher: Any = Teacher() if choice is None else as_scorer(choice)
    if not teacher.gives_class_scores or teacher.has_own_opinion:
        raise TypeError(
            f"An audit needs a score for each class, which {label(choice)} does not "
            "give. Pass a classifier, a Teacher or out-of-fold probabilities."
        )
    return teacher
