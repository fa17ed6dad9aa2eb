"""``audit``: judge a table's labels, with no model."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ..auditing.audit import Audit
from ..auditing.evidence import Evidence
from ..auditing.pipeline import check_class_count, examine
from ..auditing.publishing import AuditedTable, publish
from ..auditing.scores import ScoreSource
from ..auditing.teachers.probabilities import checked_probabilities
from ..auditing.teachers.teacher import Teacher, comparable
from ..common.collectives import together
from ..common.devices import without_users_mesh
from ..common.progress import check_progress
from ..common.shards import ShardedRows, spans_processes
from ..common.tables import count_rows, plain_labels
from ..inputs.answers import (
    checked_classes,
    labels_or_majority,
    read_answers,
    voted_classes,
)
from ..inputs.magnitudes import checked_shards
from ..inputs.marks import (
    check_groups,
    check_indexes,
    check_lengths,
    check_verified,
    one_a_row,
)
from ..inputs.raw_tables import (
    Numbers,
    numbers_of,
    warn_of_identifiers,
    warn_of_left_out,
    warn_of_similar_labels,
)
from ..inputs.row_data import index_of, seed_of
from ..inputs.sharded_inputs import check_scorer, gathered, refuse_sharded
from ..plugins.registry import label
from .scorers import as_scorer


@without_users_mesh()
def audit(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    verified: Any = None,
    checked: Any = None,
    votes: Any = None,
    teacher: Any = None,
    random_state: Any = 0,
    progress: bool | None = None,
) -> Audit:
    """Find the labels that are probably wrong. It needs no model.

    Args:
        X: The rows: an array, or a pandas, polars or Arrow table. It may hold
            categories, dates and blanks, and needs no scaling. Your own teacher gets it
            as it is. Or a ``jax.Array`` that is split by rows over several processes.
        y: Their labels, as first given. Default: the majority of ``votes``.
        groups: Each row's subject. No row is judged by the labels of its own group.
        verified: True for each label that is known to be right, or just True if all
            are facts.
        checked: The true labels that someone has found for some rows, whether or not
            they differ from ``y``. A pandas Series is matched by its index. An array
            has an entry for each row, which is None or NaN if it was not checked.
        votes: A column of labels for each rater, blank where she gave none.
        teacher: A scikit-learn classifier or a ``Teacher``; or your own out-of-fold
            probabilities, shape (n, K), in the order of the sorted labels.
            Default: the built-in teacher.
        random_state: The seed.
        progress: Whether to show progress. Default: on a terminal or in a notebook,
            once the audit has taken two seconds.
    """
    check_progress(progress)
    given = {"y": y, "groups": groups, "verified": verified, "checked": checked}
    given |= {"votes": votes, "teacher": teacher}
    if spans_processes(X):
        given = gathered(given)
        with together() as alike:
            X = ShardedRows(X, dtype=float if X.dtype == float else np.float32)
            said = _read(X, random_state=random_state, **given)
            alike["y"], alike["random_state"] = said.codes, said.seed
            alike["groups, verified, checked or votes"] = said.marks
        checked_shards(X, "X")
    else:
        refuse_sharded(given, "X is not")
        said = _read(X, random_state=random_state, **given)
    source, compared, numbers = _teaching(given["teacher"], X, said.classes, said.codes)
    table = AuditedTable(
        X=numbers.rows,
        as_given=X,
        owners=numbers.owners,
        names=numbers.names,
        left_out=numbers.left_out,
        classes=said.classes,
        labels=said.labels,
        index=said.index,
        used=np.ones(len(said.labels), bool),
        raters=said.raters,
    )
    evidence = Evidence.of(compared, said.codes, *said.marks)
    return publish(
        table, evidence, examine(evidence, source, said.seed, progress=progress)
    )


class _Said(NamedTuple):
    """The checked arguments. ``marks`` has the groups, verified, checked and votes."""

    labels: NDArray[Any]
    classes: NDArray[Any]
    codes: NDArray[Any]
    marks: tuple[Any, ...]
    index: Any
    raters: list[Any] | None
    seed: int


def _read(
    X: Any,
    y: Any,
    groups: Any,
    verified: Any,
    checked: Any,
    votes: Any,
    teacher: Any,
    random_state: Any,
) -> _Said:
    if y is None and votes is None:
        raise TypeError("audit needs the labels y, or votes.")
    index, n_rows = index_of(X, y), count_rows(X)
    if index is None and y is None and len(votes) == n_rows:
        index = index_of(votes)
    votes = read_answers(votes, index, n_rows, "votes")
    checked = read_answers(checked, index, n_rows, "checked")
    y, verified = labels_or_majority(y, votes), one_a_row(verified, n_rows)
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
    verified = check_verified(verified)
    warn_of_similar_labels(classes)
    check_class_count(len(classes))
    checked = checked_classes(checked, classes, codes, verified)
    marks = groups, verified, checked, voted_classes(votes, classes)
    return _Said(labels, classes, codes, marks, index, votes and votes.columns, seed)


def _teaching(
    choice: Any, X: Any, classes: NDArray[Any], y: NDArray[Any]
) -> tuple[ScoreSource, NDArray[Any], Numbers]:
    """Return the source of scores, the rows that tell copies, and those to show."""
    if isinstance(choice, list | tuple) or hasattr(choice, "__array__"):
        shares = checked_probabilities(choice, classes, y)
        source = ScoreSource.given(shares, are_shares=True)
        return source, comparable(X, X), _numbers_to_show(X)._replace(left_out={})
    teacher = _teacher(choice)
    if isinstance(X, ShardedRows):
        check_scorer(teacher, f"The teacher {label(choice)}")
    if teacher.classifier is None:
        numbers = numbers_of(X, quiet=False)
        warn_of_left_out(numbers.left_out)
        X = numbers.rows
    else:  # A user's teacher gets every column, and a pipeline may pick among them.
        numbers = _numbers_to_show(X)
        if not isinstance(teacher.classifier, Pipeline):
            warn_of_identifiers(numbers.left_out, "Drop them.")
        numbers = numbers._replace(left_out={})
    return teacher.score_source(X, classes, X), teacher.comparable_rows(X, X), numbers


def _numbers_to_show(X: Any) -> Numbers:
    """There are none for what is no table, such as texts for a teacher."""
    with suppress(TypeError, ValueError):
        return numbers_of(X, quiet=True)
    return Numbers(None, np.zeros(0, int), [], {})


def _teacher(choice: Any) -> Teacher:
    teacher: Any = Teacher() if choice is None else as_scorer(choice)
    if not teacher.gives_class_scores:
        raise TypeError(
            f"An audit needs a score for each class, which {label(choice)} does not "
            "give. Pass a classifier, a Teacher or out-of-fold probabilities."
        )
    return teacher
