"""A curriculum for any JAX training loop."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from sklearn.utils import check_scalar

from ..errors import warn
from ..options import OPTIONS
from ..plugins.registry import label
from . import batching, weights
from .memory import faulty_weighting
from .recipe import check_agreement, combine, resolve
from .transform import RowFacts, Step, Transform
from .weighing import as_vector, weighted_mean

PerSample = Callable[..., Array]


class Curriculum:
    """A strategy with no model attached.

    ``wrap`` weighs each batch by its current loss. ``batches`` picks the batches
    by a ranking that you supply, or by an ``Audit``. ``init`` and ``update`` weigh all
    rows, and carry a state, as a ``weighting`` needs. Of ``auto``, your loop gets the
    pacing, the cut and the targets; its other parts are for prototypes.

    Args:
        strategy: A name or a ``Strategy``.
        **keywords: Any of ``Strategy``'s fields, which override it.
    """

    def __init__(self, strategy: Any = "soft", **keywords: Any) -> None:
        recipe = combine(strategy, keywords)
        for_prototypes = [o for o in OPTIONS.values() if o.needs_prototypes]
        # What a strategy like ``auto`` brings for prototypes is left out. What was
        # asked for, by keyword or in a ``Strategy``, is refused instead.
        if isinstance(strategy, str) and resolve(strategy, {}).audits:
            brought = (*for_prototypes, OPTIONS["focus"])
            off = {o.name: o.off for o in brought if o.name not in recipe.given}
            recipe = recipe.settled(**off)
        check_agreement(recipe)
        for option in for_prototypes:
            value = getattr(recipe.choices, option.name)
            if not option.is_off(value):
                raise ValueError(
                    f"{option.as_typed(value)} acts on prototypes, which need a model: "
                    "use model.with_curriculum."
                )
        self._recipe = recipe
        if "sampling" in recipe.given and recipe.choices.sampling:
            raise ValueError(
                "sampling spares rows in the loop of model.with_curriculum. Your own "
                "loop chooses its batches itself."
            )

    def wrap(
        self,
        per_sample_loss: PerSample,
        total_steps: int,
        *,
        margin: PerSample | None = None,
        labels: PerSample | None = None,
        n_classes: int | None = None,
    ) -> Callable[..., Array]:
        """Return ``loss(params, step, *batch)``, the weighted mean of the losses.

        It works under ``jit``, ``grad`` and ``vmap``, with a traced step. It keeps
        no state, so ``threshold="mean"`` is the mean of the batch.

        Args:
            per_sample_loss: ``(params, *batch) -> losses`` of shape (n,).
            total_steps: The length of the run.
            margin: ``(params, *batch) -> margins``, which are 0 on the boundary.
                ``difficulty="boundary"`` and ``focus`` need it.
            labels: ``(*batch) -> labels`` from 0 to ``n_classes`` − 1. With it, the
                share is taken within each class. Under ``jit``, any other label
                makes the loss NaN.
            n_classes: The number of classes, with ``labels``.
        """
        recipe, choices = self._recipe, self._recipe.choices
        check_scalar(total_steps, "total_steps", Integral, min_val=1)
        self._refuse_weighting("wrap")
        difficulty = self._current_difficulty("wrap")
        if (margin is not None) != (difficulty == "boundary" or bool(choices.focus)):
            raise ValueError(
                "Pass margin= exactly when difficulty='boundary' or focus is set."
            )
        if (labels is None) != (n_classes is None):
            raise ValueError("labels and n_classes must be given together.")
        if labels is None and recipe.balanced and "balance" in recipe.given:
            raise ValueError("balance=True needs labels= and n_classes=.")
        if labels is not None and not recipe.balanced:
            raise ValueError("labels= only serves balance=True with a share of rows.")

        def loss(params: Any, step: ArrayLike, *batch: Any) -> Array:
            losses = as_vector(per_sample_loss(params, *batch), "per_sample_loss")
            mu = (
                losses
                if margin is None
                else as_vector(margin(params, *batch), "margin")
            )
            groups = None if labels is None else jnp.asarray(labels(*batch))
            for name, array in ("margin", mu), ("labels", groups):
                if array is not None and array.shape != losses.shape:
                    raise ValueError(
                        f"{name} has shape {array.shape}, the losses {losses.shape}."
                    )
            transform = Transform.of(recipe, difficulty, n_classes, jax.random.key(0))
            weight, _ = transform.update(
                transform.init(len(losses)),
                Step(step, *recipe.at(step, total_steps)),
                RowFacts(losses, mu, groups, mean_square=jnp.mean(mu**2)),
            )
            if groups is not None:
                weight *= _one_if_valid(groups, n_classes)
            return weighted_mean(losses, weight)

        return loss

    def init(self, n_rows: int) -> Any:
        """Return the first state for ``update``: a pytree of arrays, which you keep."""
        check_scalar(n_rows, "n_rows", Integral, min_val=1)
        return self._transform(None).init(n_rows)

    def update(
        self,
        state: Any,
        step: ArrayLike,
        total_steps: int,
        loss: ArrayLike,
        *,
        margin: ArrayLike | None = None,
        y: ArrayLike | None = None,
        n_classes: int | None = None,
    ) -> tuple[Array, Any]:
        """Look at all rows, and return their weights and the next state.

        It works under ``jit``, with a traced step. There it cannot raise, so faulty
        weights or labels make all weights NaN. A loop over mini-batches may call it
        once a pass, and index the weights.

        Args:
            state: From ``init``, or from the last call.
            step: The step, from 0.
            total_steps: The length of the run.
            loss: Each row's current loss, in the same order at every call.
            margin: Each row's margin, above 0 where it is misclassified.
            y: Labels from 0 to ``n_classes`` − 1. With them, a share is taken within
                each class.
            n_classes: The number of classes, with ``y``.
        """
        recipe, losses = self._recipe, as_vector(loss, "loss")
        check_scalar(total_steps, "total_steps", Integral, min_val=1)
        if (y is None) != (n_classes is None):
            raise ValueError("y and n_classes must be given together.")
        needs_margin = (
            recipe.choices.focus or label(recipe.choices.difficulty) != "loss"
        )
        transform = self._transform(n_classes)
        if needs_margin and margin is None:
            raise ValueError("difficulty='boundary' and focus need margin=.")
        margins = None if margin is None else as_vector(margin, "margin")
        labels = jnp.zeros(len(losses), "int32") if y is None else jnp.asarray(y)
        for name, array in {"loss": losses, "margin": margins, "y": labels}.items():
            if array is not None and array.shape != state.weights.shape:
                raise ValueError(
                    f"{name} has shape {array.shape}, but the state is for "
                    f"{len(state.weights)} rows."
                )
        square = None if margins is None else jnp.mean(margins**2)
        rows = RowFacts(losses, margins, labels, mean_square=square)
        now = Step(step, *recipe.at(step, total_steps))
        weights, state = transform.update(state, now, rows)
        if state.memory is not None:
            is_faulty = state.memory.is_faulty
            if not isinstance(is_faulty, jax.core.Tracer) and is_faulty:
                raise faulty_weighting(recipe.weighting_name)
            weights = jnp.where(is_faulty, jnp.nan, weights)
        return weights * _one_if_valid(labels, n_classes or 1), state

    def _transform(self, n_classes: int | None) -> Transform:
        difficulty = self._current_difficulty("update")
        return Transform.of(self._recipe, difficulty, n_classes, jax.random.key(0))

    def _current_difficulty(self, method: str) -> str:
        """Refuse a strategy that does not go by the rows' current losses or margins."""
        if self._recipe.audits:
            raise ValueError(
                "end='auto' and relabel, which 'auto' has, follow an audit of all the "
                f"rows, and {method} sees none. Pass audit(X, y) to batches."
            )
        difficulty = label(self._recipe.choices.difficulty)
        if difficulty not in ("loss", "boundary"):
            raise ValueError(
                f"{method} ranks by 'loss' or 'boundary', not by {difficulty!r}. For a "
                "fixed ranking, pass the scores to batches; for a control, set order= "
                "on a self-paced strategy."
            )
        return difficulty

    def _refuse_weighting(self, method: str) -> None:
        if self._recipe.weighting is not None:
            raise ValueError(
                f"The weighting {self._recipe.weighting_name!r} remembers each row, "
                f"and {method} keeps no state. Use init and update."
            )

    def batches(
        self,
        scores: ArrayLike | batching.Audited,
        y: ArrayLike | None = None,
        *,
        batch_size: int,
        total_steps: int,
        key: Array,
    ) -> Array:
        """Return row indices of shape (total_steps, batch_size).

        Each batch is drawn uniformly, with replacement, from the rows admitted at
        its step. Index with a whole table row, as in ``X[indices[step]]``.

        Under ``auto``, let your loss read ``audit.targets[rows]`` for the labels:
        rows that the audit has corrected are drawn too. A loss that reads ``y[rows]``
        needs ``relabel=False``, which leaves them out.

        Args:
            scores: Each row's difficulty; larger is harder. Or an ``Audit``, which
                also brings the cut to a strategy that has one, such as ``auto``.
            y: The rows' labels. With them, the share is taken within each class. An
                ``Audit`` has its own, which these must then match, row by row.
            batch_size: Rows a batch.
            total_steps: The length of the run.
            key: A JAX random key.
        """
        recipe = self._recipe
        self._refuse_weighting("batches")
        check_scalar(batch_size, "batch_size", Integral, min_val=1)
        check_scalar(total_steps, "total_steps", Integral, min_val=1)
        if recipe.measure == "mean" or recipe.choices.focus:
            raise ValueError(
                "threshold='mean' and focus weigh the loss, which batches never sees. "
                "Leave them out, or use wrap with a self-paced strategy."
            )
        if recipe.mode is not weights.hard:
            warn(
                f"batches admits a row or does not, so the weight mode "
                f"{recipe.mode_name!r} is not used. Choose 'transfer' or 'hard'."
            )
        difficulty = label(recipe.choices.difficulty)
        is_audit = isinstance(scores, batching.Audited)
        if "difficulty" in recipe.given or (
            is_audit and difficulty not in ("teacher", "loss")
        ):
            warn(
                f"batches ranks by what it is given, so the difficulty {difficulty!r} "
                "is not used. Pass its scores, or audit(X, y, teacher=...)."
            )
        if isinstance(scores, batching.Audited):
            recipe, ranking = batching.by_audit(recipe, scores, y)
        else:
            ranking = batching.by_scores(recipe, scores, y)
        return batching.draw(recipe, ranking, (total_steps, batch_size), key)


def _one_if_valid(labels: Array, n_classes: Any) -> Array:
    """Refuse labels out of range. Traced code cannot raise, so it gets NaN."""
    valid = jnp.all((labels >= 0) & (labels < n_classes))
    if not isinstance(valid, jax.core.Tracer) and not valid:
        raise ValueError(f"labels must lie in 0 to n_classes − 1 = {n_classes - 1}.")
    return jnp.where(valid, 1.0, jnp.nan)
