"""The contract with plugins: every hook, when it fires and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .adapter import Adapter

PROJECT = "lvq_curriculum"

API_VERSION = 2
"""The hook API of this release. A plugin states its own as ``lvq_curriculum_api``."""

hookspec = pluggy.HookspecMarker(PROJECT)

hookimpl = pluggy.HookimplMarker(PROJECT)
"""Decorator that marks a function as the implementation of the hook of its name."""


@hookspec
def lvq_curriculum_schedules() -> Mapping[str, Callable[..., Any]] | None:
    """Name pacing schedules. Fires once, when the plugin is loaded.

    Returns:
        ``name -> schedule(progress, start, end)``. ``progress`` is a JAX scalar
            in [0, 1], possibly traced. The result is the share of rows to admit,
            or the threshold. It usually rises from ``start`` to ``end``, but may fall.
    """


@hookspec
def lvq_curriculum_weight_modes() -> Mapping[str, Callable[..., Any]] | None:
    """Name weight modes. Fires once, when the plugin is loaded.

    Returns:
        ``name -> mode(difficulty, threshold, scale)``. ``difficulty`` is a traced
            array of shape (n,); the others are scalars or have that shape, and
            ``scale`` is positive. The result is n finite weights, none negative.
            They should not rise with the difficulty, and the easiest row needs some.
    """


@hookspec
def lvq_curriculum_orders() -> Mapping[str, Callable[..., Any]] | None:
    """Name orders of admission. Fires once, when the plugin is loaded.

    Returns:
        ``name -> order(difficulty, *, key)``. ``difficulty`` is an array of shape
            (n,), possibly traced, and ``key`` a JAX key that is fixed for the run.
            The result is n numbers; rows with the lowest come first.
    """


@hookspec
def lvq_curriculum_scorers() -> Mapping[str, Callable[..., Any]] | None:
    """Name measures of difficulty. Fires once, when the plugin is loaded.

    Returns:
        ``name -> scorer(model, X, y, *, key)``, which is called once a fit, before
            training, with an unfitted copy of the model, float32 rows, labels
            coded 0 to K − 1 and a JAX key. The result is one finite number a row;
            larger is harder. A scorer that is wrapped in ``Remeasured`` is called
            again as training goes, with the model as it is then.
    """


@hookspec
def lvq_curriculum_weightings() -> Mapping[str, Any] | None:
    """Name weightings with a memory (API 2). Fires once, when the plugin is loaded.

    A weighting multiplies the weights of the strategy that it is used with.
    ``with_curriculum(weighting=...)`` lays it on ``"auto"``, and
    ``Strategy(weighting=...)`` on ``"hard"``, which can do much harm. To have it alone,
    use ``with_curriculum("vanilla", weighting=...)``, or give the ``Strategy``
    ``start=1``.

    Returns:
        ``name -> weighting``, an object with two pure functions. ``init(n_rows)`` gives
            a state, which is any pytree of arrays. ``update(state, progress, rows)``
            gives ``(weights, state)``, and is traced. ``rows`` is a ``WeighedRows``,
            and ``progress`` is as for a schedule. The weights must be finite and not
            negative, and the state must keep its shapes and types.
    """


@hookspec
def lvq_curriculum_strategies() -> Mapping[str, Any] | None:
    """Name strategies. Fires once, when the plugin is loaded.

    What a ``Strategy`` leaves unsaid is as in ``"hard"``, which shuts out the rows of
    highest loss at first, and can do much harm. Give ``start=1`` for no pacing.

    Returns:
        ``name -> Strategy``, or a dict of ``Strategy``'s keywords. The names of
            its parts are looked up when it is used, so any plugin may supply them.
    """


@hookspec(firstresult=True)
def lvq_curriculum_adapt(model: Any) -> Adapter | None:
    """Recognise a toolkit's model. Fires whenever a wrapper handles its model.

    That includes every ``fit``, ``predict`` and ``get_params``, so be quick.

    Args:
        model: Any object, fitted or not.

    Returns:
        An adapter round ``model``, or None if it is not yours. The first adapter
            wins.
    """


@hookspec(firstresult=True)
def lvq_curriculum_restore(toolkit: str, state: Any) -> Any:
    """Rebuild a stored model. Fires on ``load``, unpickling and ``deepcopy``.

    Args:
        toolkit: The first item that ``Adapter.dump`` returned.
        state: The second. It comes from a file, so import nothing that it names.

    Returns:
        The model, or None if the toolkit is not yours. The first model wins.
    """


@hookspec
def lvq_curriculum_fit_start(classifier: Any, X: NDArray[Any], y: NDArray[Any]) -> None:
    """Observe a fit. Fires after the input checks and before the rows are scored.

    Every implementation is called. An exception ends the fit.

    Args:
        classifier: The ``CurriculumClassifier``.
        X: The training rows, as float32.
        y: Their labels, as the user wrote them.
    """


@hookspec
def lvq_curriculum_fit_end(classifier: Any) -> None:
    """Observe a result. Fires just before ``fit`` returns, also after ``stop_at``.

    Every implementation is called. It does not fire after an error or Ctrl-C.

    Args:
        classifier: The fitted ``CurriculumClassifier``.
    """
