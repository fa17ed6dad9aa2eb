"""What a toolkit supplies so that its models can be trained with a curriculum."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

Params = Any
"""A pytree of arrays: everything that training changes."""


class Rows(NamedTuple):
    """What a model makes of each of n rows.

    Attributes:
        loss: Shape (n,). A loss that is no plain mean gives m terms a row, shape
            (n, m), and combines their weighted means in ``Objective.total``.
        margin: Shape (n,), in [−1, 1]; positive when the row is misclassified.
        difficulty: Shape (n,), if the loss is not fit to rank the rows.
    """

    loss: Array
    margin: Array
    difficulty: Array | None = None

    @property
    def hardness(self) -> Array:
        """The value that ``difficulty="loss"`` ranks by."""
        return self.loss if self.difficulty is None else self.difficulty


class Objective(ABC):
    """The differentiable side of a model. Its methods run under ``jax.jit``.

    Make each subclass a pytree with ``jax.tree_util.register_dataclass``. Two
    objectives that differ only in the values of their leaves share compiled code.
    """

    @abstractmethod
    def rows(self, params: Params, X: Array, y: Array) -> Rows:
        """Evaluate each row on its own."""

    @abstractmethod
    def optimizer(self) -> optax.GradientTransformation:
        """Return the optimizer."""

    def total(self, means: Array) -> Array:
        """Turn the weighted means of m loss terms into the scalar loss."""
        return means.sum()

    def plain_loss(self, params: Params, X: Array, y: Array) -> Array:
        """Return the loss of rows that all weigh the same.

        Give the toolkit's own here, and ``vanilla`` repeats even its rounding.
        """
        means = self.rows(params, X, y).loss.mean(axis=0)
        return self.total(means) if means.ndim else means

    @property
    def has_plain_loss(self) -> bool:
        """Whether ``plain_loss`` is worth a program for each number of rows."""
        return type(self).plain_loss is not Objective.plain_loss

    @property
    def has_long_program(self) -> bool:
        """Whether a step has so many operations that compiling it takes seconds."""
        return False

    @property
    def added_rows(self) -> int:
        """How many rows of its own ``complete_gradient`` evaluates at each step."""
        return 0

    def project(self, params: Params) -> Params:
        """Restore constraints, and anneal, after every step."""
        return params

    def settle(self, average: Params, live: Params) -> Params:
        """Make valid parameters of an average over steps (EMA, lookahead)."""
        return self.project(average)

    def constants(self, params: Params) -> dict[str, Any]:
        """Return the entries of a dict of parameters that no gradient moves."""
        return {}

    def metric_penalty(self, params: Params) -> Array:
        """Return half the squared distance of the metric from a Euclidean one.

        ``shrinkage`` descends on it, if the settings have ``shrinkable``.
        """
        raise NotImplementedError(f"{type(self).__name__} has no metric_penalty.")

    def shared_terms(self, params: Params) -> Params:
        """Return what all rows need of the parameters, which a step works out once.

        ``rows`` and ``complete_gradient`` must take the result in their place.
        """
        return params

    def complete_gradient(self, params: Params, gradient: Params) -> Params:
        """Add to the gradient of a step's rows that of any terms which have no row."""
        return gradient

    def prototype_distances(self, params: Params, X: Array) -> Array:
        """Return shape (prototypes, n), if the settings have ``by_nearest``."""
        raise NotImplementedError(f"{type(self).__name__} has no prototype_distances.")

    def relative_distances(self, params: Params, X: Array) -> Array:
        """Return those distances, less any term that is the same for all prototypes."""
        return self.prototype_distances(params, X)

    def points(self, params: Params) -> Array:
        """Return the prototypes as rows, if the settings have ``has_points``."""
        raise NotImplementedError(f"{type(self).__name__} has no points.")

    def with_points(self, params: Params, points: Any) -> Params:
        """Return the parameters with those prototypes moved."""
        raise NotImplementedError(f"{type(self).__name__} has no with_points.")

    def with_gains(self, params: Params, gains: Array) -> Params:
        """Multiply each feature by its gain in the metric, if it ``takes_gains``."""
        raise NotImplementedError(f"{type(self).__name__} has no with_gains.")

    def matrix(self, params: Params) -> Array:
        """Return Ω of the distance |(x − w)Ω|², if the model ``takes_matrix``."""
        raise NotImplementedError(f"{type(self).__name__} has no matrix.")

    def with_matrix(self, params: Params, matrix: NDArray[Any]) -> Params:
        """Return the parameters with another Ω."""
        raise NotImplementedError(f"{type(self).__name__} has no with_matrix.")

    def padded(self, params: Params, size: int) -> tuple["Objective", Params]:
        """Fill each class up to ``size`` prototypes with idle ones, if that is exact.

        Models of several sizes then share one compiled program.
        """
        return self, params

    def block_rows(self, n_features: int, platform: str) -> int:
        """Return how many rows to evaluate at a time on a ``"cpu"`` or ``"gpu"``."""
        return 8192

    def least_sample(self) -> int:
        """Return the fewest rows that can stand for a table in a sampled step."""
        return 1024


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A model's options, as far as the training loop needs them.

    Attributes:
        max_iter: Passes over the data.
        seed: The seed to use when the wrapper has no ``random_state``.
        step_size: About how far a step moves a prototype among the rows, if known.
        batch_size: Rows a step; None for all.
        epsilon: A smaller change of the loss counts as none.
        patience: Passes without improvement before stopping.
        restore_best: Finish with the parameters of the lowest loss.
        update_every: Steps between the optimizer's real updates.
        ema_decay: Finish with this moving average of the parameters.
        lookahead: Steps between syncs, and the slow step size.
        class_weight: ``"balanced"`` or a dict by code.
        devices: Where to train when the wrapper names no devices.
        has_loss: False if the model trains by ``Adapter.update`` instead.
        linear_in_margin: Whether ``auto`` should add its focus.
        local_metric: Whether each prototype learns a matrix; ``auto`` then paces.
        shrinkable: Whether ``Objective.metric_penalty`` is defined.
        resizable: Whether ``Adapter.with_prototypes`` is.
        by_nearest: Whether the nearest prototype decides, so that the likelihood can be
            the loss. ``Adapter.class_scores`` is then minus the root of the distance.
        has_points: Whether the prototypes are rows that may lie anywhere.
        takes_gains: Whether ``Objective.with_gains`` is defined.
        takes_offsets: Whether ``Adapter.with_offsets`` is.
        shares_metric: Whether one quadratic metric serves all prototypes.
        takes_matrix: Whether that is a full matrix, and both it and the prototypes may
            be replaced. ``Objective.matrix`` and ``with_matrix`` are then defined.
        needs_all_columns: Whether it is built for rows of one shape, as images are.
        loss_options: The options of the model's own loss that the user has set.
        trusted_start: How ``Start.trusted`` is used, in words; None if it is not.
        own_initializer: Whether the user chose how the prototypes start.
        observed: Whether ``Adapter.notify`` should be called.
    """

    max_iter: int
    seed: int = 0
    step_size: float | None = None
    batch_size: int | None = None
    epsilon: float = 0.0
    patience: int | None = None
    restore_best: bool = False
    update_every: int = 1
    ema_decay: float | None = None
    lookahead: tuple[int, float] | None = None
    class_weight: Any = None
    devices: Sequence[Any] | None = None
    has_loss: bool = True
    linear_in_margin: bool = False
    local_metric: bool = False
    shrinkable: bool = False
    resizable: bool = False
    by_nearest: bool = False
    has_points: bool = False
    takes_gains: bool = False
    takes_offsets: bool = False
    shares_metric: bool = False
    takes_matrix: bool = False
    needs_all_columns: bool = False
    loss_options: tuple[str, ...] = ()
    trusted_start: str | None = None
    own_initializer: bool = False
    observed: bool = False


@dataclass(frozen=True, kw_only=True)
class Start:
    """How a fit begins.

    Attributes:
        seed: For all random choices.
        total_steps: The planned length of the run.
        trusted: With ``init="trusted"``, a weight for each row to place the
            prototypes by; zero for rows that were left out.
        prototypes: The user's ``initial_prototypes``.
        labels: The user's ``initial_labels``, as codes.
    """

    seed: int
    total_steps: int
    trusted: NDArray[Any] | None = None
    prototypes: NDArray[Any] | None = None
    labels: NDArray[Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Summary:
    """How a fit went, with one value for each pass over the data.

    Attributes:
        loss: The mean training loss.
        val_loss: The validation loss, if there was validation data.
        best_loss: The lowest monitored loss, if any was monitored.
    """

    loss: NDArray[Any]
    val_loss: NDArray[Any] | None = None
    best_loss: float | None = None


class Adapter(ABC):
    """One toolkit's model, as the curriculum sees it.

    A fit calls ``fresh`` on the user's model, and then ``start``, ``objective``
    and ``finish`` on the copy. Rows are float32, and labels are codes 0 to K − 1.
    """

    def __init__(self, model: Any) -> None:
        self.model = model

    @abstractmethod
    def settings(self) -> Settings:
        """Describe the model's options; raise for any that cannot be honoured."""

    @abstractmethod
    def start(self, X: NDArray[Any], y: NDArray[Any], start: Start) -> Params:
        """Return the first parameters. This may set attributes of the model."""

    @abstractmethod
    def objective(self, X: NDArray[Any], total_steps: int) -> Objective:
        """Return the objective of a model that ``start`` has just seen with ``X``."""

    @abstractmethod
    def finish(self, params: Params, summary: Summary) -> None:
        """Store the result in the model, which then counts as fitted."""

    @abstractmethod
    def predict_proba(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return shape (n, K), each row summing to one."""

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return the code of each row's class."""
        return np.argmax(self.predict_proba(X), axis=1)

    def model_rows(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return rows as the model itself takes them."""
        return X

    def class_scores(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return shape (n, K): finite scores, of which ``predict``'s is the largest."""
        return np.log(np.maximum(self.predict_proba(X), 1e-12))

    @property
    def scores_are_distances(self) -> bool:
        """Whether ``class_scores`` are minus the roots of ``prototype_distances``."""
        return False

    def has_own(self, name: str) -> bool:
        """Tell whether the model's own method or attribute is used in place of ours.

        It is asked of ``predict_proba``, which is otherwise calibrated, and of
        ``decision_function``, ``feature_importances_`` and the two exports.
        """
        return hasattr(self.model, name)

    def traceable(self) -> Callable[[Array], tuple[Array, Array]]:
        """Return ``X -> (class_scores, logits of predict_proba)`` in JAX, to export."""
        raise ValueError(
            f"{type(self.model).__name__} cannot be exported: its adapter does not "
            "define traceable."
        )

    @property
    def code_dtype(self) -> type:
        """The type of the codes that an ONNX export gives first."""
        return np.int64

    def importances(self) -> NDArray[Any] | None:
        """Return a weight for each column, none negative; None if there are none."""
        return None

    def importances_within(self, basis: NDArray[Any]) -> NDArray[Any] | None:
        """Return the same, without the directions in which the rows do not vary.

        ``basis`` has orthonormal columns, which span the others.
        """
        weights = self.importances()
        return None if weights is None else weights * basis.any(axis=1)

    def prototype_distances(self, X: NDArray[Any]) -> NDArray[Any] | None:
        """Return shape (n, prototypes) for ``explain``, if the nearest one decides."""
        return None

    def prototype_codes(self) -> NDArray[Any]:
        """Return the class of each of those prototypes."""
        if (found := self.prototypes()) is None:
            raise NotImplementedError(
                f"{type(self).__name__} does not define prototypes."
            )
        return found[1]

    def split_lead(
        self, X: NDArray[Any], winner: NDArray[Any], rival: NDArray[Any]
    ) -> NDArray[Any] | None:
        """Return each column's part in the rival's distance less the winner's.

        The result has the shape of ``X``. It is None if there is no exact split.
        """
        return None

    def prototypes(self) -> tuple[NDArray[Any], Any] | None:
        """Return the prototypes as rows, and their codes or None; to be plotted."""
        return None

    def copy(self) -> Self:
        """Return an adapter round an independent copy of the model."""
        return type(self)(copy.deepcopy(self.model))

    def fresh(self, classes: NDArray[Any], y: NDArray[Any]) -> Self:
        """Return a copy to train, with options that name labels turned to codes."""
        return self.copy()

    def with_prototypes(self, counts: Sequence[int]) -> Self:
        """Return a copy of a fresh model, with so many prototypes for each code."""
        raise NotImplementedError(f"{type(self).__name__} has no with_prototypes.")

    def with_offsets(self, params: Params, offsets: Any) -> tuple[Params, float]:
        """Add a last feature, so that a row with 0 there is further by these offsets.

        Also return the factor by which that has scaled all distances.
        """
        raise NotImplementedError(f"{type(self).__name__} has no with_offsets.")

    def merge_labels(self, y: NDArray[Any]) -> NDArray[Any]:
        """Give one code to classes that the model does not tell apart."""
        return y

    def earliest_stop(self, total_steps: int) -> int:
        """Return the step before which a flat loss does not mean convergence."""
        return 0

    def update(
        self, params: Params, X: NDArray[Any], y: NDArray[Any]
    ) -> tuple[Params, float]:
        """Make one pass of a model with no loss; return the result and its cost."""
        raise NotImplementedError(f"{type(self).__name__} does not define update.")

    def notify(self, event: str, info: Mapping[str, Any]) -> None:
        """Pass ``"start"``, ``"iteration"`` or ``"end"`` on to the callbacks.

        ``info`` has ``classes``; at the start ``X``; later ``params``,
        ``iteration``, ``loss`` and, with validation data, ``val_loss``.
        """
        return

    def get_params(self) -> dict[str, Any]:
        """Return the model's options, which appear as ``estimator__name``."""
        names = inspect.signature(type(self.model)).parameters
        return {n: getattr(self.model, n) for n in names if hasattr(self.model, n)}

    def chosen_params(self) -> dict[str, Any]:
        """Return the options that are not at their defaults, for ``repr``."""
        arguments = inspect.signature(type(self.model)).parameters
        usual = {name: repr(argument.default) for name, argument in arguments.items()}
        return {k: v for k, v in self.get_params().items() if repr(v) != usual.get(k)}

    def with_params(self, changes: Mapping[str, Any]) -> Any:
        """Return a new model with some options changed."""
        return type(self.model)(**{**self.get_params(), **changes})

    def attribute(self, name: str, classes: NDArray[Any]) -> Any:
        """Return a public attribute of the fitted model, in the user's labels."""
        return getattr(self.model, name)

    def embed(self, X: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], Any] | None:
        """Return rows and prototypes in the learned space, and the latter's codes.

        The codes may be None. So may the whole: plots then show the rows as given.
        """
        return None

    def dump(self, to_file: bool) -> tuple[str, Any] | None:
        """Return the toolkit's name and a state for ``lvq_curriculum_restore``.

        The state is made of dicts, lists, tuples, arrays, strings and numbers;
        unless ``to_file``, it may hold anything that can be pickled.
        With None, ``save`` is refused and ``pickle`` handles the model itself.
        """
        return None
