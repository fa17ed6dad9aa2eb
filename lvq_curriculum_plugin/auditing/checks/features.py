"""The inputs from which a row's true class is predicted, once some are known.

The spreads were set by hand, on the benchmark sets whose wrong labels are real.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist
from sklearn.decomposition import KernelPCA

from ..evidence import Evidence
from ..partition import ranks
from ..posterior import Posterior
from ..regression import Regression, Term
from ..scores import OutOfFoldScores
from ..standardiser import Standardiser

# What is believed of each slope before the checks are read, as (mean, spread).
_TEACHER = 1.0, 0.5  # The log of the class's chance before the label is seen.
_LABEL = 1.5, 1.5  # Whether the class is the row's label.
_LABEL_AMONG_VOTES = 0.0, 0.7  # The same, where the votes speak for the label.
_DOUBT = 0.0, 0.5  # That, times the log of the unaided chance that it is wrong.
_SCORE = 0.0, 0.5  # The teacher's standardised score.
_RETAUGHT = 0.5, 0.5  # The same, once it has learned from the checks.
_VOTES = 0.5, 0.4  # The log-odds that the votes add.
_VOTE_SHARE = 0.0, 1.5  # The class's share of the votes.

_BIAS_SPREAD = 0.7
"""How far a class may be more or less common than the teacher thinks, in log-odds."""

_CONFUSION_SPREAD = 1.0
"""The same, among the rows of one label."""

_GROUP_SPREAD = 1.5
"""The same, among the rows of one group or one set of copies."""

_REGION_SPREAD = 2.5
"""The same, among rows that are alike: a Gaussian process over the columns."""

_RANK_SPREAD = 0.8
_RANK_WAVES = np.arange(1, 7)
"""Trust in a label may rise and fall along the unaided ranking, as a sum of cosines.
So checks of the suspects alone leave it open how many other labels are wrong."""

_CHECKED_LANDMARKS = 300  # The regions are spanned by so many checked rows,
_OTHER_LANDMARKS = 100  # and by so many others.
_ROWS_FOR_SCALE = 4000
_LEAST_CHANCE = 1e-4
_LEAST_EIGENVALUE = 0.01


class CheckInputs:
    """Makes the regression on any rows of a table.

    Args:
        evidence: The table.
        unaided: What was believed of it before the checks.
        scores: The teacher's.
        checked: The rows that will be learned from.
        shuffled: All rows, in random order.
    """

    def __init__(
        self,
        evidence: Evidence,
        unaided: Posterior,
        scores: OutOfFoldScores,
        checked: NDArray[Any],
        shuffled: NDArray[Any],
    ) -> None:
        self._evidence, self._unaided = evidence, unaided
        self._scores = standardised(scores.scores)
        doubt = np.log(unaided.probability + _LEAST_CHANCE)
        self._doubt = (doubt - doubt.mean()) / (doubt.std() or 1)
        self._rank = (ranks(unaided.difficulty, unaided.probability) + 0.5) / len(doubt)
        group = evidence.partition.group
        self._groups = np.unique(group[checked])
        self._groups = self._groups[np.bincount(group)[self._groups] > 1]
        landmarks = np.append(checked[:_CHECKED_LANDMARKS], shuffled[:_OTHER_LANDMARKS])
        X = evidence.rows
        self._regions = _Regions(X[shuffled[:_ROWS_FOR_SCALE]], X[landmarks])

    def regression(
        self,
        rows: NDArray[Any],
        retaught: NDArray[Any] | None = None,
        X: NDArray[Any] | None = None,
    ) -> Regression:
        """Return the regression on some rows, whose values are ``X`` if at hand.

        ``retaught`` has the standardised scores of the second round, if any.
        """
        evidence, unaided = self._evidence, self._unaided
        X = evidence.rows[rows] if X is None else X
        is_label = evidence.y[rows, None] == np.arange(evidence.n_classes)
        teacher = np.log(np.maximum(unaided.class_prior[rows], _LEAST_CHANCE))
        terms = [
            Term(self._scores[rows], *_SCORE),
            Term(is_label * self._doubt[rows, None], *_DOUBT),
        ]
        for wave in _RANK_WAVES:
            along_ranking = np.cos(np.pi * wave * self._rank[rows, None])
            terms.append(Term(is_label * along_ranking, 0, _RANK_SPREAD / wave))
        if retaught is None:
            terms.append(Term(teacher, *_TEACHER))
        else:  # The two teachers share the trust that the first one had.
            terms.append(Term(teacher, _TEACHER[0] / 2, _TEACHER[1]))
            terms.append(Term(retaught[rows], *_RETAUGHT))
        if evidence.votes is None:
            terms.append(Term(is_label, *_LABEL))
        else:
            voted = np.log(np.maximum(unaided.true_class[rows], _LEAST_CHANCE))
            terms.append(Term(is_label, *_LABEL_AMONG_VOTES))
            terms.append(Term(voted - teacher, *_VOTES))
            terms.append(Term(evidence.votes.shares[rows], *_VOTE_SHARE))
        by_class = [
            _BIAS_SPREAD * np.ones((len(rows), 1)),
            _CONFUSION_SPREAD * is_label,
            _GROUP_SPREAD * (evidence.partition.group[rows, None] == self._groups),
            _REGION_SPREAD * self._regions.features(X),
        ]
        return Regression.of(terms, np.hstack(by_class))


def standardised(scores: NDArray[Any]) -> NDArray[Any]:
    """Return scores whose mean in each row is 0, and whose deviation is 1."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / (centred.std() or 1)


class _Regions:
    """Kernel PCA of the landmarks, under exp(−distance² / median distance²)."""

    def __init__(self, sample: NDArray[Any], landmarks: NDArray[Any]) -> None:
        self._scaled = Standardiser(sample)
        points = self._scaled(landmarks)
        between = pdist(points, "sqeuclidean")
        unit = np.median(between[between > 0]) if between.any() else 1.0
        pca = KernelPCA(kernel="rbf", gamma=1 / unit).set_output(transform="default")
        kept = pca.fit(points).eigenvalues_ > _LEAST_EIGENVALUE
        pca.eigenvalues_ = pca.eigenvalues_[kept]
        pca.eigenvectors_ = pca.eigenvectors_[:, kept]
        self._pca = pca

    def features(self, X: NDArray[Any]) -> NDArray[Any]:
        if not len(X):
            return np.zeros((0, len(self._pca.eigenvalues_)))
        return self._pca.transform(self._scaled(X))
