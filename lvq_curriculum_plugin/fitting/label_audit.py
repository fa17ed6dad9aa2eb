"""``audit``: judge a table's labels, with no model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ..auditing.audit import Audit
from ..auditing.partition import Partition
from ..auditing.pipeline import examine
from ..auditing.publishing import Table, consult, report
from ..auditing.scores import OutOfFoldScores
from ..auditing.teachers.teacher import Teacher, as_numbers, comparable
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
    rows = as_numbers(X)
    table = Table(
        X=rows,
        y=codes,
        classes=classes,
        verified=check_verified(verified),
        labels=labels,
        index=index_of(X, y),
        used=np.ones(len(labels), bool),
        names=[] if rows is None else column_names(X, rows.shape[1]),
    )
    if isinstance(teacher, list | tuple) or hasattr(teacher, "__array__"):
        lesson = OutOfFoldScores(_probabilities(teacher, classes, len(labels)))
        partition = Partition.of(comparable(X, X), groups)
        return report(table, examine(lesson, codes, partition, table.verified, seed))
    teacher = _teacher(teacher)
    if teacher.classifier is None:
        X = check_array(X, dtype=np.float32, input_name="X")
    return report(table, consult(teacher, X, X, table, groups, seed))


def _teacher(choice: Any) -> Teacher:
    teacher: Any = Teacher() if choice is None else as_scorer(choice)
    if not teacher.gives_class_scores or teacher.has_own_opinion:
        raise TypeError(
            f"An audit needs a score for each class, which {label(choice)} does not "
            "give. Pass a classifier, a Teacher or out-of-fold probabilities."
        )
    return teacher


def _probabilities(values: Any, classes: NDArray[Any], n_rows: int) -> NDArray[Any]:
    if np.shape(values) != (wanted := (n_rows, len(classes))):
        raise ValueError(
            f"The teacher's probabilities must have shape {wanted}: a column for each "
            f"class, in sorted order. They have shape {np.shape(values)}."
        )
    found, names = check_array(values, input_name="teacher"), list(map(str, classes))
    if sorted(columns := column_names(values, 0)) == sorted(names):
        found = found[:, [columns.index(name) for name in names]]
    if found.min() < 0 or not np.allclose(found.sum(axis=1), 1, atol=0.05):
        raise ValueError(
            "The teacher's probabilities must not be negative, and must add up to 1 in "
            "each row."
        )
    return found.astype(float)
