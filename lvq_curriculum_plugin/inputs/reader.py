"""``read_rows``: from the user's arguments to ``RowData``."""

from typing import Any

import numpy as np
import pandas as pd

from ..common.collectives import together
from ..common.shards import ShardedRows, spans_processes
from ..common.tables import as_readable, count_rows
from .alignment import check_order, index_of
from .answers import Answers, checked_classes, majority, read_answers, voted_classes
from .containers import gathered, refuse_lazy, refuse_repeated_names, refuse_sharded
from .labels import check_two_classes, read_labels, warn_of_similar_labels
from .row_arguments import check_lengths, number_groups, read_argument
from .row_data import RowData

_WITH_NAMED_COLUMNS = "X", "votes"
"""The arguments whose columns appear by name in the results."""


def read_rows(X: Any, y: Any, **arguments: Any) -> RowData:
    """Line up and check all that has one entry a row. ``X`` itself is read later.

    Args:
        X: The table.
        y: Its labels; or None, for the majority of the votes.
        **arguments: ``checked``, ``votes``, and any of ``row_arguments.READERS``.
    """
    arguments = {"y": y, **arguments}
    for name, values in ({"X": X} | arguments).items():
        refuse_lazy(values, name)
        if name in _WITH_NAMED_COLUMNS:
            refuse_repeated_names(values, name)
    if not spans_processes(X):
        refuse_sharded(arguments, "X is not")
        readable = {name: as_readable(values) for name, values in arguments.items()}
        return _read(as_readable(X), **readable)

    features = arguments.pop("teacher_features", None)
    arguments = gathered(arguments)
    with together() as alike:
        alike["whether teacher_features is sharded"] = spans_processes(features)
        if spans_processes(features):
            features = ShardedRows(features, "teacher_features")
        _check_label_count(arguments["y"], X)
        rows = ShardedRows(X, dtype=float if X.dtype == float else np.float32)
        return _read(rows, teacher_features=features, **arguments)


def _read(
    X: Any, y: Any, checked: Any = None, votes: Any = None, **arguments: Any
) -> RowData:
    if y is None and votes is None:
        raise ValueError(
            "A fit or an audit requires y to be passed, but the target y is None. "
            "Give the labels, or votes."
        )
    n_rows, index = count_rows(X), index_of(X, y)
    check_order({"X": X, "y": y, **arguments})
    labels = None if y is None else read_labels(y, X)
    ballots = read_answers(votes, "votes", index, n_rows, labels)
    if labels is None:
        assert ballots is not None
        labels = read_labels(majority(ballots), X)
        index = _index_from_votes(votes, n_rows) if index is None else index
    checks = read_answers(checked, "checked", index, n_rows, labels)

    read = {name: read_argument(name, v, n_rows) for name, v in arguments.items()}
    check_lengths(X, read)
    read["groups"], group_names = number_groups(read.get("groups"))
    weight = read.get("sample_weight")
    is_used = np.ones(n_rows, bool) if weight is None else weight > 0
    classes, codes = np.unique(labels, return_inverse=True)
    used_classes = classes[np.bincount(codes, is_used) > 0]
    check_two_classes(used_classes)
    warn_of_similar_labels(used_classes)

    def of_used_rows(answers: Answers | None) -> Answers | None:
        return None if answers is None else answers.blank_outside(is_used)

    verified = read.get("verified")
    return RowData(
        table=X,
        labels=labels,
        index=index,
        used=np.ones(n_rows, bool),
        classes=classes,
        y=codes.astype(np.int32),
        checked=checked_classes(of_used_rows(checks), classes, codes, verified),
        votes=voted_classes(of_used_rows(ballots), classes),
        raters=ballots.columns if ballots else None,
        group_names=group_names,
        **read,
    )


def _index_from_votes(votes: Any, n_rows: int) -> pd.Index | None:
    """Votes that stand in for ``y`` name the rows, as a Series ``y`` would."""
    index = index_of(votes)
    if index is None or len(index) != n_rows or index.isin(range(n_rows)).all():
        return None
    return index


def _check_label_count(y: Any, X: Any) -> None:
    if y is not None and count_rows(y) != len(X):
        raise ValueError(
            f"y has {count_rows(y):,} labels, and X has {len(X):,} rows in all "
            "processes together. y must be sharded as X is, or be whole."
        )
