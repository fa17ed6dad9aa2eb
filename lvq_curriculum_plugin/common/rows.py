"""Work on each row of a table, whether it is one array or spread over processes."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from .collectives import together
from .shards import ShardedRows

_ROWS_AT_ONCE = 2**14


def fill_rows(
    results: Sequence[NDArray[Any]],
    function: Callable[[NDArray[Any], NDArray[Any]], Sequence[Any]],
    X: Any,
    rows: NDArray[Any] | None = None,
    at_once: int = _ROWS_AT_ONCE,
) -> None:
    """Set each ``result[rows]`` to its part of ``function(X[rows], rows)``, in chunks.

    Of sharded rows each process takes its own, and all end with the whole results.
    """
    rows = np.arange(len(X)) if rows is None else rows

    def fill(values: NDArray[Any], chunk: NDArray[Any]) -> None:
        for result, found in zip(results, function(values, chunk), strict=True):
            result[chunk] = found

    if not isinstance(X, ShardedRows):
        for first in range(0, len(rows), at_once):
            chunk = rows[first : first + at_once]
            fill(X[chunk], chunk)
        return
    with together() as alike:
        alike["the rows that they work on"] = rows
        for chunk in X.own_chunks(rows, at_once):
            fill(X.own(chunk), chunk)
    X.share(results, rows, rows)


def map_rows(
    function: Callable[..., Any], X: Any, *per_row: NDArray[Any], at_once: int = 0
) -> Any:
    """Return ``function(X, *per_row)``: one or more arrays with an entry a row.

    A table of one array is taken whole, or ``at_once`` rows at a time if that is set.
    """

    def apply(values: NDArray[Any], rows: Any) -> Any:
        return function(values, *(array[rows] for array in per_row))

    if not isinstance(X, ShardedRows):
        if not 0 < at_once < len(X):
            return function(X, *per_row)
        parts = [apply(X[rows], rows) for rows in gen_batches(len(X), at_once)]
        return jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts)

    first = slice(1)  # It shows the shapes and types of the results.
    leaves, structure = jax.tree.flatten(apply(X[first], first))
    results = [np.zeros((len(X), *leaf.shape[1:]), leaf.dtype) for leaf in leaves]
    fill_rows(results, lambda *chunk: jax.tree.leaves(apply(*chunk)), X)
    return jax.tree.unflatten(structure, results)


def subset(X: Any, rows: NDArray[Any]) -> Any:
    """Return any number of rows, in rising order. Sharded ones stay where they are."""
    return X.take(rows) if isinstance(X, ShardedRows) else X[rows]


def in_chunks(function: Callable[..., Any], *per_row: NDArray[Any]) -> Any:
    """Return ``function(*per_row)``, with temporaries for only some rows at once."""
    return map_rows(function, *per_row, at_once=_ROWS_AT_ONCE)
