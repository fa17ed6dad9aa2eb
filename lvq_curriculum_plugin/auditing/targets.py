"""The one rule of what each row trains on.

1. ``why_labels_stand`` tells whether the audit's doubts may act on the labels at all.
2. ``targets_of`` gives ``Audit.targets``: the labels if they stand, and else the
   corrections.
3. ``for_own_loss`` and ``for_likelihood`` give a fit one label and one weight a row.
4. ``SoftLabels`` has the chances that a fit's risks are to match, under either loss.

``relabel`` is the user's option. True always lets the doubts act, and ``"auto"`` leaves
that to step 1. So does False, but where they act it cuts the rows and changes no label.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.rows import in_chunks
from ..inputs.row_data import RowData
from ..strategies.ranking import Ranking
from .figures import AuditFigures
from .partition import ranks_within
from .posterior import Posterior

MANY_CLASSES = 4
"""From so many classes on, stray labels seldom look like the rise of a risk."""

_LEAST_RATE = 0.01
"""With no one to vouch for them, corrections need at least this share to seem wrong."""

_LEAST_STRAY = 1 / 3
"""Errors stray if this share of them would fall on all the other classes alike."""

_LEAST_APART = 0.72
"""Errors between neighbours count if the teacher avoids this share of a guess's errors.

On public tables of facts that looked like such errors, it avoided at most 63%.
"""

_BENEFIT_OF_DOUBT = 1.5
"""Corrections are followed in full if the lowest likely rate is within this factor."""

_MOST_FOLLOWED = 0.8
"""People's mistakes follow patterns that the audit's model of the noise lacks, which
makes it too sure. So unaided, a label keeps a fifth of its weight at least."""

# So large a share must be wrong before the loss is chosen to suit that:
_MANY_BY_PEOPLE = 0.005  # With checks or votes, or ``relabel=True`` among many classes.
_MANY_IF_ASKED = 0.015  # With ``relabel=True`` among few classes.
_MANY_UNAIDED = 0.05

_ALWAYS_KEPT = 0.3
"""This share of each class, the least doubted, always trains on its label."""

_DOUBT_TO_CUT = 0.25
"""A label that is less likely than this to be wrong is never cut."""

_LEAD_TO_CUT = 2
"""To cut a row, the teacher must find another class so many times as typical of it."""

_RARE_SHARE = 0.2
"""One of two classes is rare if it has less than this share of the labels."""

_LOPSIDED = 0.15
"""Noise between two classes runs one way if its two rates differ by this much."""


def why_labels_stand(posterior: Posterior, relabel: bool | str) -> str | None:
    """Return the reason to train on the labels as given, or None to follow the audit.

    Take a risk that is 0 without some exposure and 70% with it. Its labels are exactly
    those of two clean classes, of which one has lost 30% to the other. No test can tell
    these apart, however far apart the classes seem once the "noise" is taken away. So
    among few classes it takes a person: the user's ``relabel=True``, checks or votes.

    Among many classes the same holds for any two neighbours. There the errors must
    stray to all classes, as facts seldom do, or else the classes must lie apart.
    """
    if relabel is True or posterior.is_informed:
        return None
    if posterior.true_class.shape[1] < MANY_CLASSES:
        return (
            "among two or three classes, a wrong label looks like an unlikely outcome"
        )
    lie_apart = posterior.errors_avoided() >= _LEAST_APART
    is_clear = lie_apart or _errors_stray(posterior.noise_matrix)
    if posterior.likely_rates[0] < _LEAST_RATE or not is_clear:
        return "classes that overlap could explain all that the teacher doubts"
    return None


def _errors_stray(noise_matrix: NDArray[Any]) -> bool:
    between_classes = noise_matrix[~np.eye(len(noise_matrix), dtype=bool)]
    return bool(np.median(between_classes) >= _LEAST_STRAY * between_classes.mean())


def has_many_errors(posterior: Posterior, relabel: bool | str) -> bool:
    """Tell whether labels are corrected, and so many that more must lie unseen."""
    if why_labels_stand(posterior, relabel):
        return False
    if relabel is True and posterior.true_class.shape[1] < MANY_CLASSES:
        # Overlap could explain any rate here, but the user has said that it does not.
        return bool(posterior.probability.mean() >= _MANY_IF_ASKED)
    by_people = relabel is True or posterior.is_informed
    many = _MANY_BY_PEOPLE if by_people else _MANY_UNAIDED
    return posterior.likely_rates[0] >= many


def targets_of(posterior: Posterior, relabel: bool | str) -> NDArray[np.float32]:
    """Return each row's weight on each class, shape (n, K). A cut row gets zeros."""
    if why_labels_stand(posterior, relabel):
        return np.eye(posterior.true_class.shape[1], dtype=np.float32)[posterior.y]
    return _corrections(posterior)


def for_own_loss(
    posterior: Posterior, y: NDArray[Any], relabel: bool | str, cuts: bool
) -> Ranking:
    """Train each row on its likeliest class, by that class's lead over the next.

    Between two classes the margin for one is minus that for the other. So this is the
    sum of both terms, each weighed by its target, at the cost of one.

    Where no label may change, the doubted rows can still be cut. A margin loss only
    places the boundary, and the risks are calibrated afterwards, on all rows.
    """
    targets = _corrections(posterior)
    lead = in_chunks(lambda some: np.ptp(np.partition(some, -2)[:, -2:], 1), targets)
    labels = np.unique(y)[targets.argmax(axis=1)]
    has_lead, every_row = lead > 0, np.ones(len(y), bool)
    if not relabel or why_labels_stand(posterior, relabel):
        return Ranking(kept=has_lead & (labels == y) if cuts else every_row)
    return Ranking(
        kept=has_lead if cuts else every_row,
        labels=np.where(has_lead, labels, y),
        trust=np.where(has_lead, lead, 1),
    )


def for_likelihood(
    posterior: Posterior | None, soft: "SoftLabels", relabel: bool | str
) -> Ranking:
    """Train each row on its likeliest class, by that class's chance.

    The rest of its chances are added to the loss by ``likelihood/``. A
    likelihood that never sees an unlikely outcome is too sure, so no row is cut, unless
    ``relabel=False`` leaves no other way to follow the audit.
    """
    rows, y = np.arange(len(soft.y)), soft.y
    every_row, corrected = np.ones(len(y), bool), y
    if posterior is not None and not why_labels_stand(posterior, relabel):
        targets = _corrections(posterior)
        corrected = np.where(targets.any(axis=1), targets.argmax(axis=1), y)
    if not relabel and np.any(corrected != y):
        return Ranking(kept=corrected == y)
    if soft.are_as_given:
        return Ranking(kept=every_row)
    chances = soft.of(rows)
    is_likelier = chances[rows, corrected] > chances[rows, y]
    labels = np.where(is_likelier, corrected, y).astype(y.dtype)
    return Ranking(kept=every_row, labels=labels, trust=chances[rows, labels])


def with_checks(ranking: Ranking, y: NDArray[Any], truth: NDArray[Any]) -> Ranking:
    """Under any strategy, a checked row counts in full for its true class."""
    is_checked = truth >= 0
    trust = 1.0 if ranking.trust is None else ranking.trust
    return replace(
        ranking,
        kept=ranking.kept | is_checked,
        labels=np.where(is_checked, truth, ranking.labels_or(y)).astype(y.dtype),
        trust=np.where(is_checked, 1.0, trust),
    )


def followed_share(posterior: Posterior, relabel: bool | str) -> float:
    """Return how far the risks follow the audit, from 0 (not at all) to 1.

    Noise that may be overlap is left in, as taking it out would make them too sure.
    """
    lowest, rate = posterior.likely_rates[0], float(posterior.probability.mean())
    if not rate or why_labels_stand(posterior, relabel):
        return 0.0
    if relabel is True:
        return 1.0
    most = 1.0 if posterior.is_informed else _MOST_FOLLOWED
    return min(most, _BENEFIT_OF_DOUBT * lowest / rate)


@dataclass(frozen=True)
class SoftLabels:
    """Each row's chances of each class. They are worked out for the rows asked for.

    Attributes:
        y: The labels as given, as codes that all occur.
        followed: The share of the audit's doubt that counts; see ``followed_share``.
    """

    data: RowData
    y: NDArray[Any]
    audit: AuditFigures | None
    followed: float

    @property
    def are_as_given(self) -> bool:
        """Whether every row that nobody checked has its own label for certain."""
        return not (self.followed or self.data.selection_optimism)

    def of(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        """Return the chances of some rows, shape (rows, K)."""
        return self.smoothed(self.of_true_class(rows))

    def of_true_class(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        """Return the chances that the audit and the checks give, before smoothing."""
        one_hot = np.eye(self.y.max() + 1, dtype=np.float32)
        chances, audit = one_hot[self.y[rows]], self.audit
        if audit is not None and self.followed:
            audited = np.flatnonzero(self.data.used)[rows]
            # If the target is the label alone, the doubt goes to the suggested class.
            others = audit.targets[audited] * (1 - chances)
            others += 1e-6 * (audit.suggested[audited, None] == audit.classes)
            others /= others.sum(axis=1, keepdims=True)
            doubt = self.followed * audit.probability[audited, None]
            chances += doubt * (others - chances)
        if self.data.checked is not None:
            truth = self.data.renumber(self.data.checked[rows], like=self.y)
            chances[truth >= 0] = one_hot[truth[truth >= 0]]
        return chances

    def smoothed(self, chances: NDArray[Any]) -> NDArray[Any]:
        """Draw chances towards the base rates, as far as the columns fit by luck.

        This is label smoothing, by the share that ``max_columns`` has measured on
        held-out rows.
        """
        sizes = np.bincount(self.y, self.data.sample_weight)
        base_rates = (sizes / sizes.sum()).astype(np.float32)
        return chances + self.data.selection_optimism * (base_rates - chances)


def _corrections(posterior: Posterior) -> NDArray[np.float32]:
    """Return the targets of one who follows the audit.

    A row whose label is its likeliest class counts in full, since weighing it by its
    chance would starve the classes that are hardest to tell apart. Any other row gets
    its chances of the true class.
    """
    y, probability = posterior.y, posterior.probability
    if posterior.is_informed:
        return _informed_corrections(posterior)
    keeps_label = posterior.true_class.argmax(axis=1) == y

    # The teacher disputes most right labels of a rare class, merely for being rare.
    class_shares = posterior.class_prior.mean(axis=0)

    def are_atypical(prior: NDArray[Any], y: NDArray[Any]) -> NDArray[np.bool_]:
        typical = prior / class_shares
        return typical.max(axis=1) > _LEAD_TO_CUT * typical[np.arange(len(y)), y]

    is_atypical = in_chunks(are_atypical, posterior.class_prior, y)
    is_doubted = posterior.disputed & (probability >= _DOUBT_TO_CUT)
    cut = keeps_label & is_doubted & is_atypical

    soundest = soundest_rows(y, posterior.difficulty, probability)
    as_given = keeps_label & ~cut | soundest
    noise = posterior.noise_matrix
    if len(noise) == 2 and abs(noise[0, 1] - noise[1, 0]) > _LOPSIDED:
        # The doubt then lies on one side, where full weights would move the boundary.
        as_given = soundest | posterior.verified
    targets = posterior.true_class.copy()
    targets[cut | as_given] = 0
    targets[as_given, y[as_given]] = 1
    return targets


def _informed_corrections(posterior: Posterior) -> NDArray[np.float32]:
    """Checks and votes make the chances worth training on as they are.

    But a model needs a row of each class. So a class that is no row's likeliest gets
    the open row that fits it best.
    """
    targets, is_open = posterior.true_class.copy(), ~posterior.verified
    if posterior.checked is not None:
        is_open &= ~posterior.checked
    classes = np.arange(targets.shape[1])
    for k in np.setdiff1d(classes, targets.argmax(axis=1)):
        if is_open.any():
            row = np.where(is_open, targets[:, k], -1).argmax()
            targets[row], is_open[row] = classes == k, False
    if posterior.kept_unaided is not None:
        rare = rare_class(posterior.y)
        is_spared = _stands_unchecked(posterior) & (posterior.y == rare)
        targets[is_spared] = 0
        targets[is_spared & posterior.kept_unaided, rare] = 1
    return targets


def spare_rare_class(unaided: Posterior, informed: Posterior) -> Posterior:
    """Keep checks from starving the rare one of two classes.

    Few checks fall on that class, so all its labels stay in some doubt, and would count
    less than the others. So an unchecked row whose label stands keeps the difficulty
    that it had without the checks. If it is of the rare class, it also counts in full,
    or else stays cut.
    """
    if rare_class(informed.y) is None or unaided.is_informed:
        return informed
    stands = _stands_unchecked(informed)
    return replace(
        informed,
        difficulty=np.where(stands, unaided.difficulty, informed.difficulty),
        kept_unaided=_corrections(unaided).sum(axis=1) > 0,
    )


def rare_class(y: NDArray[Any]) -> int | None:
    """Return the rare one of two classes, by its place among the sorted labels."""
    shares = np.unique(y, return_counts=True)[1] / len(y)
    is_lopsided = len(shares) == 2 and shares.min() < _RARE_SHARE
    return int(shares.argmin()) if is_lopsided else None


def _stands_unchecked(posterior: Posterior) -> NDArray[np.bool_]:
    assert posterior.checked is not None
    return (posterior.true_class.argmax(axis=1) == posterior.y) & ~posterior.checked


def soundest_rows(y: NDArray[Any], *doubts: NDArray[Any]) -> NDArray[np.bool_]:
    """Return the least doubted rows of each class. The last measure of doubt leads."""
    return ranks_within(y, *doubts) / np.bincount(y)[y] < _ALWAYS_KEPT
