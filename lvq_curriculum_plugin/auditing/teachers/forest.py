"""Extremely randomised trees, for class borders that no smooth kernel can follow."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from sklearn import config_context

from .sample import TeacherRows

_TREES_A_ROUND = 3
_FEWEST_ROUNDS, _MOST_ROUNDS = 20, 40
_ROWS_IN_ALL_ROUNDS = 30_000
"""A small table gets more rounds, as each is cheap and its luck counts for more."""

_MOST_ROWS = 3000
_LEAST_IN_A_LEAF = 2
_MOST_CANDIDATES = 32
_MOST_OUTPUTS = 8


class Forest:
    """Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), out of bag.

    In each round, each tree leaves out a third of the subfolds and scores only those.
    A score is the mean target in a leaf, so the same trees serve any targets.
    """

    @config_context(skip_parameter_validation=True)  # That is a quarter of the time.
    def __init__(
        self, sample: TeacherRows, seed: int, most_rounds: int = _MOST_ROUNDS
    ) -> None:
        from sklearn.tree import ExtraTreeRegressor

        rng, rows = np.random.default_rng(seed), sample.rows.astype(np.float32)
        rounds = min(max(_ROWS_IN_ALL_ROUNDS // len(rows), _FEWEST_ROUNDS), most_rounds)
        left_out = [
            rng.permutation(sample.n_subfolds) % _TREES_A_ROUND for _ in range(rounds)
        ]
        n_candidates = max(rows.shape[1] // 3, math.isqrt(rows.shape[1]))
        regressor = ExtraTreeRegressor(
            max_features=min(n_candidates, _MOST_CANDIDATES),
            min_samples_leaf=_LEAST_IN_A_LEAF,
            random_state=np.random.RandomState(rng.integers(2**31)),
        )
        self._trees, means = [], []
        for is_held_out in (
            turn == i for turn in left_out for i in range(_TREES_A_ROUND)
        ):
            allowed = np.flatnonzero(sample.apart_from(is_held_out[sample.subfold]))
            if not len(allowed):
                continue
            bag = rng.permutation(allowed)[:_MOST_ROWS]
            outputs = _few_outputs(sample.targets[bag], rng)
            tree = regressor.fit(rows[bag], outputs, check_input=False).tree_
            leaf = tree.apply(rows[allowed])
            shares = 1 / np.bincount(leaf)[leaf].astype(np.float32)
            self._trees.append((is_held_out, tree))
            means.append(
                csr_array((shares, (leaf, allowed)), (tree.node_count, len(rows)))
            )
        self._leaf_means = vstack(means or [csr_array((0, len(rows)))], "csr")
        self._sample_leaves = self._leaves(rows, sample.subfold)

    def held_out(
        self, targets: NDArray[Any], rows: Any = slice(None), variants: Any = None
    ) -> NDArray[Any]:
        """Return scores of shape (1, rows, K) that the rows had no part in."""
        return _shares(self._sample_leaves[rows] @ (self._leaf_means @ targets))[None]

    def predictor(self, targets: NDArray[Any], variant: int) -> Callable[..., Any]:
        """Return ``(rows, subfold) -> scores``, for rows outside the sample."""
        values = self._leaf_means @ targets

        def predict(rows: NDArray[Any], subfold: NDArray[Any]) -> NDArray[Any]:
            return _shares(self._leaves(rows.astype(np.float32), subfold) @ values)

        return predict

    def _leaves(self, rows: NDArray[np.float32], subfold: NDArray[Any]) -> csr_array:
        """Mark each row's leaf in every tree that has left out its subfold."""
        scored, leaves, first_node = [np.zeros(0, int)], [np.zeros(0, int)], 0
        for is_held_out, tree in self._trees:
            scored.append(np.flatnonzero(is_held_out[subfold]))
            leaves.append(first_node + tree.apply(rows[scored[-1]]))
            first_node += tree.node_count
        cells = np.concatenate(scored), np.concatenate(leaves)
        ones = np.ones(len(cells[0]), np.float32)
        return csr_array((ones, cells), (len(rows), first_node))


def _few_outputs(targets: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """Return what a tree splits by. Its squared error on all classes is Gini's index.

    Many classes would be slow, so a tree then sees some random sums of them.
    """
    n_classes = targets.shape[1]
    if n_classes == 2:
        return targets[:, 1]
    if n_classes <= _MOST_OUTPUTS:
        return targets
    return targets @ rng.normal(size=(n_classes, _MOST_OUTPUTS))


def _shares(votes: NDArray[Any]) -> NDArray[np.float32]:
    total = np.maximum(votes.sum(axis=1, keepdims=True), 1)
    return (votes / total).astype(np.float32)
