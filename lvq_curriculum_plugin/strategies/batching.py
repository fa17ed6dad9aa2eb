"""Draw a loop's batches by a fixed ranking: plain scores, or an audit's."""

from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from sklearn.utils import check_array, check_consistent_length

from ..errors import warn
from ..inputs.labels import plain_labels
from .ranking import Ranking, is_nearly_clean, line_up
from .recipe import Recipe
from .weighing import as_vector


@runtime_checkable
class Audited(Protocol):
    """What is read of an ``Audit``."""

    @property
    def difficulty(self) -> NDArray[Any]: ...
    @property
    def targets(self) -> NDArray[Any]: ...
    @property
    def labels(self) -> NDArray[Any]: ...
    @property
    def classes(self) -> NDArray[Any]: ...
    @property
    def suspects(self) -> NDArray[Any]: ...


def by_scores(recipe: Recipe, scores: Any, y: Any) -> Ranking:
    """Rank all rows by one number each."""
    if recipe.audits:
        raise ValueError(
            f"end='auto' and relabel (strategy {recipe.name!r}) need to know which "
            "labels are wrong, and scores do not say. Pass the result of audit(X, y) "
            "in their place, or use 'transfer'."
        )
    if y is None and recipe.balanced and "balance" in recipe.given:
        raise ValueError("balance=True needs the labels y.")
    check_consistent_length(scores, y)
    scores = check_array(scores, ensure_2d=False, dtype=float, input_name="scores")
    as_vector(scores, "scores")
    labels = (
        _codes(y) if y is not None and recipe.balanced else np.zeros(len(scores), int)
    )
    return Ranking(kept=np.ones(len(scores), bool), scores=scores, labels=labels)


def by_audit(recipe: Recipe, audit: Audited, y: Any) -> tuple[Recipe, Ranking]:
    """Pace, rank and cut the rows as a fit with that audit would."""
    if recipe.choices.relabel and not recipe.cuts:
        raise ValueError(
            "relabel=True needs end='auto' here: your loss reads audit.targets, in "
            "which the cut is already made."
        )
    if recipe.choices.relabel is True:
        _warn_of_standing_labels(audit)
    if y is not None:
        _check_same_rows(_codes(plain_labels(y)), _codes(audit.labels), recipe)
    used = ~np.isnan(audit.difficulty)  # A fit's audit skips the rows of no weight.
    classes, given = np.unique(audit.labels[used], return_inverse=True)
    if len(classes) != len(audit.classes):
        raise ValueError(
            f"The audit tells only {len(audit.classes)} of its {len(classes)} labels "
            "apart, as that of a one-class model does. Pass audit(X, y) instead."
        )
    ranking = Ranking(kept=np.ones(len(given), bool), labels=given)
    if recipe.audits:
        ranking = _rows_to_draw(audit.targets[used], given, recipe)
    if recipe.paces_only_noise and is_nearly_clean(ranking, given):
        recipe = recipe.settled(start=1.0)
    kept, labels = np.zeros(len(used), bool), np.zeros(len(used), int)
    kept[used], labels[used] = ranking.kept, ranking.labels
    return recipe, Ranking(kept=kept, scores=audit.difficulty, labels=labels)


def _rows_to_draw(targets: NDArray[Any], y: NDArray[Any], recipe: Recipe) -> Ranking:
    """A loss that reads ``y`` must not be shown the rows that have another target."""
    second, best = np.partition(targets, -2)[:, -2:].T
    kept, likeliest = best > second, targets.argmax(axis=1)
    if recipe.choices.relabel:
        return Ranking(kept=kept, labels=np.where(kept, likeliest, y))
    return Ranking(kept=kept & (likeliest == y), labels=y)


def _warn_of_standing_labels(audit: Audited) -> None:
    rows = audit.suspects
    as_given = audit.labels[rows, None] == audit.classes
    if len(rows) and np.array_equal(audit.targets[rows], as_given):
        warn(
            "relabel=True has no effect here: your loss reads audit.targets, and this "
            "audit left the labels as given. Make it with audit(X, y, relabel=True)."
        )


def draw(recipe: Recipe, ranking: Ranking, shape: tuple[int, int], key: Array) -> Array:
    """Return (steps, batch size) rows, each from those admitted at its step."""
    assert ranking.scores is not None and ranking.labels is not None
    order_key, tie_key, draw_key = jax.random.split(key, 3)
    seed = int(jax.random.bits(tie_key))
    line, ranked = line_up(
        recipe, ranking.scores, ranking.kept, ranking.labels, seed, order_key
    )
    counts = line.admitted(recipe.levels(shape[0]))
    if not counts.all():
        raise ValueError(
            f"threshold={recipe.span} admits no row at first: the lowest score "
            f"is {ranked.min()}."
        )
    places = jax.random.randint(draw_key, shape, 0, counts[:, None])
    return jnp.asarray(line.rows)[places]


def _codes(y: Any) -> NDArray[Any]:
    labels = np.asarray(y)
    if labels.size != len(labels):
        raise ValueError(
            f"y must hold one label a row, but has shape {labels.shape}. For one-hot "
            "labels, pass y.argmax(axis=1)."
        )
    return np.unique(labels.ravel(), return_inverse=True)[1]


def _check_same_rows(y: NDArray[Any], audited: NDArray[Any], recipe: Recipe) -> None:
    """Refuse labels that are not the audited ones, under whatever names."""
    if len(y) != len(audited):
        raise ValueError(
            f"The audit has {len(audited)} rows, and y has {len(y)}. Audit the very "
            "rows that you train on: split them first."
        )
    n_pairs = len(np.unique(y * (audited.max() + 1) + audited))
    if not n_pairs == y.max() + 1 == audited.max() + 1:
        raise ValueError(
            "y is not the labels that were audited, or not in their order. Audit the "
            "very rows that you train on: shuffle or correct them first."
        )
    if recipe.choices.relabel and (y != audited).any():
        raise ValueError(
            "y numbers the classes in another order than audit.classes, so the columns "
            "of audit.targets would stand for the wrong ones. Audit this y."
        )
