"""What a fitted classifier can be asked about new rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from inspect import isroutine, signature
from os import PathLike
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from jax.export import Exported
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from ..common.devices import devices_of, own_jax_settings, working_on
from ..common.forks import refuse_in_fork
from ..errors import silenced
from ..export.programs import Export, to_jax, to_onnx
from ..fitting.fitted import Fitted
from ..likelihood.fitted_model import OFFSET, SECOND_CURVE
from ..predicting.explanation import Explanation
from .parameters import ModelWrapper

_CONTAINERS = "default", "pandas", "polars"

_ATTRIBUTES: dict[str, Callable[[Fitted], Any]] = {
    "estimator_": lambda fitted: fitted.model.estimator,
    "classes_": lambda fitted: fitted.classes,
    "n_features_in_": lambda fitted: fitted.columns.count,
    "feature_names_in_": lambda fitted: fitted.columns.names,
    "history_": lambda fitted: fitted.history,
    "difficulty_": lambda fitted: fitted.difficulty,
    "sample_weights_": lambda fitted: fitted.sample_weights,
    "entry_step_": lambda fitted: fitted.entry_step,
    "row_history_": lambda fitted: fitted.row_history,
    "weighting_state_": lambda fitted: fitted.weighting_state,
    "audit_": lambda fitted: fitted.audit,
    "recipe_": lambda fitted: fitted.notes,
    "stop_reason_": lambda fitted: fitted.stop_reason,
    "encoded_names_": lambda fitted: _encoded_names(fitted),
}
"""The public attributes of a fit. One that gives None is absent."""

_NO_WEIGHTING = (
    "it had no weighting. With weighting='even' a fit notes the rows' history, and "
    "changes no weight"
)
_WHY_ABSENT = {
    "feature_names_in_": "its columns had no names, or not all of them text",
    "encoded_names_": "it was made without encode=True",
    "row_history_": _NO_WEIGHTING,
    "weighting_state_": _NO_WEIGHTING,
    "audit_": (
        "it asked no teacher for probabilities, or is from a file of format 1. Call "
        "lvq_curriculum_plugin.audit(X, y)"
    ),
}


def fitted_state(classifier: "PredictingModel") -> Fitted:
    """Return all that a classifier has learned, or raise ``NotFittedError``."""
    if classifier._fitted is None:
        check_is_fitted(classifier)
    assert classifier._fitted is not None
    return classifier._fitted


def _encoded_names(fitted: Fitted) -> NDArray[Any] | None:
    if fitted.columns.encoder is None:
        return None
    offset = [OFFSET] if fitted.model.has_offsets else []
    names = fitted.columns.encoder.features
    repeated = fitted.model.sources(len(names))[len(names) :]
    second = [SECOND_CURVE.format(names[j]) for j in repeated]
    return np.array(names + second + offset, object)


def _unless_own(method: Callable[..., Any]) -> Callable[..., Any]:
    """Let a model that has its own method of this name answer."""

    @wraps(method)
    def call(self: "PredictingModel", *arguments: Any, **named: Any) -> Any:
        if fitted_state(self).model.adapter.has_own(method.__name__):
            return self._from_model(method.__name__)(*arguments, **named)
        return method(self, *arguments, **named)

    return call


class PredictingModel(ModelWrapper):
    """Answers from its fitted state, in the user's labels."""

    costs: Any
    _fitted: Fitted | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    @contextmanager
    def _working_on(self, X: Any) -> Iterator[None]:
        """Work on the devices that were asked for, or else on those of the rows."""
        refuse_in_fork()
        devices = self.devices or getattr(self.estimator, "devices", None)
        with own_jax_settings(), working_on(devices or devices_of(X)):
            yield

    def model_rows(self, X: Any) -> NDArray[np.float32]:
        """Return rows as ``estimator_`` takes them: encoded, and on its scales."""
        fitted = fitted_state(self)
        refuse_in_fork()
        return fitted.model.model_rows(fitted.features(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest class; with ``costs``, the cheapest on average.

        It warns if a column is grossly unlike that of training; see ``drift``.
        """
        fitted = fitted_state(self)
        with self._working_on(X):
            return fitted.classes[fitted.codes(X, self.costs)]

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Return calibrated chances, shape (n, K), with columns as in ``classes_``.

        The largest is that of ``predict``'s class, unless there are ``costs``, which
        leave them as they are. With ``class_weight`` they hold for a population
        whose classes are as common as their weights make them.
        """
        fitted = fitted_state(self)
        with self._working_on(X):
            return fitted.probabilities(X)

    @_unless_own
    def decision_function(self, X: Any) -> NDArray[Any]:
        """Return the log-odds of the second of two classes, or else log-probabilities.

        A one-class model gives its own score: for two classes, less one half.
        """
        with self._working_on(X):
            logits = fitted_state(self).logits(X)
        if logits.shape[1] == 2:
            return logits[:, 1] - logits[:, 0]
        return log_softmax(logits, axis=1)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what ``transform`` returns, as for a scikit-learn transformer.

        Args:
            transform: ``"default"`` for an array, ``"pandas"`` or ``"polars"`` for a
                frame, or None to change nothing.
        """
        if transform not in (None, *_CONTAINERS):
            raise ValueError(
                f"transform must be one of {list(_CONTAINERS)}, got {transform!r}."
            )
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}
        return self

    def _in_container(self, values: Any, X: Any) -> Any:
        """Return what ``transform`` made of ``X``, as ``set_output`` asked."""
        chosen = getattr(self, "_sklearn_output_config", {})
        kind = chosen.get("transform", get_config()["transform_output"])
        if kind == "default":
            return values
        names = [f"latent{i}" for i in range(values.shape[1])]
        frame = nw.from_numpy(np.asarray(values), names, backend=kind).to_native()
        if kind == "pandas" and hasattr(X, "iloc"):
            frame.index = X.index
        return frame

    def explain(self, X: Any, *, scaler: Any = None) -> Explanation:
        """Say why each row gets its class, in your own columns.

        Args:
            X: The rows.
            scaler: The fitted scikit-learn scaler that stands in front of the
                classifier, if one does. ``X`` then has the values before scaling.

        Raises:
            ValueError: If the model does not decide by its nearest prototype.
        """
        fitted = fitted_state(self)
        explainer = fitted.explainer(scaler)
        table, cheapest = X if scaler is None else scaler.transform(X), None
        with self._working_on(X):
            rows = fitted.features(table)
            if self.costs is not None:
                with silenced():  # The rows have had their warnings.
                    cheapest = fitted.codes(table, self.costs)
            return explainer.explain(X, rows, cheapest)

    def prototype_frame(self, *, scaler: Any = None) -> pd.DataFrame:
        """Return the prototypes as a pandas frame, in your own columns and units.

        Each has its ``label``, the number of training rows that it ``wins``, and its
        ``nearest_row`` among them. A category shows its commonest value. Where
        the prototypes are typical cases, a further column has that value's share.

        Args:
            scaler: As in ``explain``.
        """
        return fitted_state(self).explainer(scaler).prototype_frame()

    @_unless_own
    def export_onnx(
        self,
        batch_size: int | None = None,
        opset_version: int = 17,
        path: str | PathLike[str] | None = None,
        *,
        scaler: Any = None,
    ) -> Any:
        """Return an ONNX model, which needs the ``onnx`` package.

        It takes float32 rows as ``X``; with ``encode=True``, one input for each column
        that is used. It gives ``predictions`` (positions in ``classes_``), ``label``
        and ``probabilities``; after ``with_referral``, also ``referred``. Its metadata
        has ``feature_names`` and ``classes``.

        Args:
            batch_size: How many rows it takes. Default: any number.
            opset_version: The version of ONNX's operators, from 13. An input of text
                raises it to 20.
            path: A file to write it to as well.
            scaler: A fitted scikit-learn scaler to put in front.

        Raises:
            ValueError: If the export could not agree with ``predict``, and why.
        """
        with own_jax_settings():
            return to_onnx(self._export(scaler), batch_size, opset_version, path)

    @_unless_own
    def export_predict(
        self,
        batch_size: int | None = 1,
        *,
        positions: bool = False,
        scaler: Any = None,
        platforms: Sequence[str] = ("cpu", "cuda", "rocm", "tpu"),
    ) -> Exported:
        """Return ``predict`` as a ``jax.export.Exported``.

        A row with NaN gets a value that is no label, such as −1.

        Args:
            batch_size: How many rows it takes; None for any number.
            positions: Give positions in ``classes_``. JAX cannot give text.
            scaler: A fitted scikit-learn scaler to put in front.
            platforms: Those on which the program can be called, wherever it was made.
        """
        with own_jax_settings():
            return to_jax(self._export(scaler), batch_size, positions, platforms)

    def _export(self, scaler: Any) -> Export:
        fitted = fitted_state(self)
        fitted.columns.check_scaler(scaler)
        return Export(fitted, fitted.rule(self.costs), scaler)

    def __getattr__(self, name: str) -> Any:
        """Look in the fitted state, and then in the fitted model."""
        is_learned = name.endswith("_")
        if name.startswith("_") or not (is_learned or self.__sklearn_is_fitted__()):
            raise AttributeError(f"{type(self).__name__!r} has no attribute {name!r}")
        fitted = fitted_state(self)
        if name in _ATTRIBUTES:
            if (value := _ATTRIBUTES[name](fitted)) is None:
                raise AttributeError(f"This fit has no {name}: {_WHY_ABSENT[name]}.")
            return value
        if name == "feature_importances_" and not fitted.model.adapter.has_own(name):
            weights = fitted.importances()
            if weights is not None:
                return weights
        return self._from_model(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(n for n in _ATTRIBUTES if hasattr(self, n))]

    def _from_model(self, name: str) -> Any:
        value = fitted_state(self).model.adapter.attribute(name, self.classes_)
        # An option that holds a function, such as transfer_fn, is no method.
        is_method = isroutine(value) and name not in vars(self.estimator_)
        if is_method and name == "transform":
            transform = self._as_ours(value)
            return wraps(value)(
                lambda X, *more, **named: self._in_container(
                    transform(X, *more, **named), X
                )
            )
        return self._as_ours(value) if is_method else value

    def _as_ours(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """Check a method's rows; and where it returns its model, return ourselves."""
        takes_rows = next(iter(signature(method).parameters), "") == "X"

        @wraps(method)
        @own_jax_settings()
        def call(*arguments: Any, **named: Any) -> Any:
            if takes_rows and arguments:
                arguments = self.model_rows(arguments[0]), *arguments[1:]
            elif takes_rows and "X" in named:
                named["X"] = self.model_rows(named["X"])
            result = method(*arguments, **named)
            return self if result is self.estimator_ else result

        return call
