"""Extremely randomised trees, for class borders that no smooth kernel can follow."""

from collections.abc import Callable
from itertools import combinations, cycle, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .ridge import Sample

_TREES, _MOST_ROWS = 60, 3000


class Forest:
    """Each tree leaves out two folds, and scores only their rows.

    A score is the mean target in a leaf, so the same trees serve any targets.
    """

    def __init__(self, sample: Sample, seed: int) -> None:
        from sklearn.tree import ExtraTreeClassifier

        rng, count = np.random.default_rng(seed), len(sample.teaches)
        rows, labels = sample.rows.astype(np.float32), sample.targets.argmax(axis=1)
        self._fold, self._trees = sample.fold, []
        for left_out in islice(
            cycle(combinations(range(count), 1 + (count > 3))), _TREES
        ):
            allowed = np.flatnonzero(sample.teaches[list(left_out)].all(axis=0))
            if not len(bag := rng.permutation(allowed)[:_MOST_ROWS]):
                continue
            tree = ExtraTreeClassifier(
                min_samples_leaf=2, random_state=rng.integers(2**31)
            )
            leaf = tree.fit(rows[bag], labels[bag], check_input=False).tree_.apply(rows)
            shares = 1 / np.bincount(leaf[allowed])[leaf[allowed]].astype(np.float32)
            shape = tree.tree_.node_count, len(rows)
            means = csr_array((shares, (leaf[allowed], allowed)), shape)
            self._trees.append(
                (np.isin(np.arange(count), left_out), tree.tree_, leaf, means)
            )

    def held_out(self, targets: NDArray[Any], rows: Any = slice(None)) -> NDArray[Any]:
        """Return scores of shape (1, rows, K) that the rows had no part in."""
        values = [means @ targets for *_, means in self._trees]
        leaves = [leaf[rows] for _, _, leaf, _ in self._trees]
        return self._average(values, leaves, self._fold[rows], targets.shape[1])[None]

    def predictor(self, targets: NDArray[Any], variant: int) -> Callable[..., Any]:
        """Return ``(rows, fold) -> scores``, for rows outside the sample."""
        values = [means @ targets for *_, means in self._trees]

        def predict(rows: NDArray[Any], fold: NDArray[Any]) -> NDArray[Any]:
            rows = rows.astype(np.float32, order="C")
            leaves = [tree.apply(rows) for _, tree, *_ in self._trees]
            return self._average(values, leaves, fold, targets.shape[1])

        return predict

    def _average(self, values: Any, leaves: Any, fold: Any, n_classes: int) -> Any:
        total = np.zeros((len(fold), n_classes), np.float32)
        for (blind, *_), value, leaf in zip(self._trees, values, leaves, strict=True):
            total += value[leaf] * blind[fold, None]
        return total / np.maximum(total.sum(axis=1, keepdims=True), 1)
