"""``audit``: judge a table's labels, with no model."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..common.collectives import together
from ..common.devices import devices_of, own_jax_settings, working_on
from ..common.progress import check_progress
from ..common.shards import ShardedRows, spans_processes
from ..inputs.alignment import check_order
from ..inputs.containers import gathered, refuse_lazy, refuse_sharded
from ..inputs.label_copies import warn_of_label_copies
from ..inputs.magnitudes import checked_shards
from ..inputs.model_features import warn_of_left_out
from ..inputs.reader import read_rows
from ..inputs.row_arguments import seed_of
from ..inputs.row_data import RowData
from ..inputs.teacher_features import Numbers, numbers_of, warn_of_identifiers
from ..plugins.registry import label
from .audit import Audit
from .pipeline import check_class_count
from .row_audit import Consultation
from .teachers.lookup import as_scorer, check_takes_shards
from .teachers.probabilities import checked_probabilities
from .teachers.teacher import Teacher


@own_jax_settings()
def audit(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    verified: Any = None,
    checked: Any = None,
    votes: Any = None,
    teacher: Any = None,
    relabel: bool | str = "auto",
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
        relabel: With True, ``targets`` follows the audit in any table. ``"auto"``
            leaves the labels of two or three classes as given, unless there are checks
            or votes. It changes nothing else that the audit says.
        random_state: The seed.
        progress: Whether to show progress. Default: on a terminal or in a notebook,
            once the audit has taken two seconds.
    """
    check_progress(progress)
    if relabel is not True and not (isinstance(relabel, str) and relabel == "auto"):
        raise ValueError(f"relabel must be True or 'auto', got {relabel!r}.")
    if y is None and votes is None:
        raise TypeError("audit needs the labels y, or votes.")
    data = read_rows(
        X, y, groups=groups, verified=verified, checked=checked, votes=votes
    )
    check_class_count(len(data.classes))
    if spans_processes(X):
        teacher = gathered({"teacher": teacher})["teacher"]
        seed = _agreed_seed(data, random_state)
        checked_shards(data.table, "X")
    else:
        refuse_sharded({"teacher": teacher}, "X is not")
        seed = seed_of(random_state, 0)
    refuse_lazy(teacher, "teacher")
    if isinstance(teacher, list | tuple) or hasattr(teacher, "__array__"):
        check_order({"X": X if hasattr(X, "iloc") else y, "teacher": teacher})
        teacher = checked_probabilities(teacher, data.classes, data.y)
        numbers = _numbers_to_show(data)
    else:
        teacher = _as_teacher(teacher, data)
        numbers = _numbers_for(teacher, data)
    with working_on(devices_of(X)):
        consulted = Consultation(data, numbers, teacher, data.y, seed)
        return consulted.audit(progress, relabel)[0]


def _agreed_seed(data: RowData, random_state: Any) -> int:
    """Make sure that all processes which share the rows were told the same."""
    with together() as alike:
        alike["y"], alike["random_state"] = data.y, seed_of(random_state, 0)
        marks = data.groups, data.verified, data.checked, data.votes
        alike["groups, verified, checked or votes"] = marks
    return alike["random_state"]


def _as_teacher(choice: Any, data: RowData) -> Teacher:
    teacher: Any = Teacher() if choice is None else as_scorer(choice)
    if not teacher.gives_class_scores:
        raise TypeError(
            f"An audit needs a score for each class, which {label(choice)} does not "
            "give. Pass a classifier, a Teacher or out-of-fold probabilities."
        )
    if isinstance(data.table, ShardedRows):
        check_takes_shards(teacher, f"The teacher {label(choice)}")
    return teacher


def _numbers_for(teacher: Teacher, data: RowData) -> Numbers:
    """Return the table as numbers, and name the columns that would mislead."""
    is_built_in = teacher.classifier is None
    numbers = numbers_of(data, quiet=False) if is_built_in else _numbers_to_show(data)
    # A user's teacher gets every column, but a pipeline may pick among them.
    if numbers.rows is None or isinstance(teacher.classifier, Pipeline):
        return numbers
    if is_built_in and not isinstance(data.table, ShardedRows):
        warn_of_left_out(numbers.left_out)
    else:
        warn_of_identifiers(numbers, "Drop them.")
    warn_of_label_copies(numbers, data.y)
    return numbers


def _numbers_to_show(data: RowData) -> Numbers:
    """There are none for what is no table, such as texts for a teacher."""
    try:
        return numbers_of(data, quiet=True)
    except (TypeError, ValueError):
        return Numbers(None, np.zeros(0, int), [], {})
