"""What a fitted classifier can be asked."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import wraps
from inspect import isroutine, signature
from os import PathLike
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from ..adapter import Adapter
from ..common.devices import devices_of, own_jax_settings, working_on
from ..common.forks import refuse_in_fork
from ..common.later import now
from ..common.rows import map_rows
from ..common.tables import finite
from ..errors import silenced
from ..export import programs as exports
from ..inputs.costs import cost_matrix
from ..inputs.model_features import encoder_of, read_new_rows
from ..likelihood.scaled_adapter import OFFSET, Additions, ScaledAdapter
from ..plugins.registry import adapt
from ..predicting.calibration import Calibration
from ..predicting.decision_rule import DecisionRule, in_stated_risks
from ..predicting.explaining import Reader
from ..predicting.explanation import Explanation
from .parameters import ModelWrapper

_CONTAINERS = "default", "pandas", "polars"


def _unless_own(method: Any) -> Any:
    """Let a model that has its own method of this name answer."""

    @wraps(method)
    def call(self: Any, *arguments: Any, **named: Any) -> Any:
        if self._adapter().has_own(method.__name__):
            return self._from_model(method.__name__)(*arguments, **named)
        return method(self, *arguments, **named)

    return call


class FittedModel(ModelWrapper):
    """Answers through the adapter of ``estimator_``, in the user's labels."""

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in self.__dict__

    def _adapter(self) -> Adapter:
        check_is_fitted(self)
        adapter, additions = adapt(self.estimator_), self._added()
        return ScaledAdapter(adapter, additions) if any(additions) else adapter

    def _added(self) -> Additions:
        stored = vars(self).get("_additions")
        return Additions.from_plain(stored) if stored else Additions()

    def _rows(self, X: Any) -> NDArray[np.float32]:
        refuse_in_fork()
        return read_new_rows(self, X)

    def model_rows(self, X: Any) -> NDArray[np.float32]:
        """Return rows as ``estimator_`` takes them: encoded, and on its scales."""
        check_is_fitted(self)
        return self._added().model_rows(self._rows(X))

    @own_jax_settings()
    def _for_each_row(self, function: Callable[..., Any], X: Any) -> NDArray[Any]:
        """Sharded rows give a result that is whole in every process."""
        refuse_in_fork()
        with self._on_devices(X):
            return map_rows(function, read_new_rows(self, X, may_be_sharded=True))

    def _on_devices(self, X: Any) -> AbstractContextManager[None]:
        """Work on the devices that were asked for, or else on those of the rows."""
        choices = vars(self)["devices"], getattr(self.estimator, "devices", None)
        return working_on(choices[0] or choices[1] or devices_of(X))

    def _calibrated(self) -> Calibration | None:
        """Files of format 1, and models with their own probabilities, have none."""
        stored = now(vars(self).get("_calibration"))
        return stored and Calibration(**stored)

    def _logits(self, X: Any) -> NDArray[Any]:
        scores = finite(self._for_each_row(self._adapter().class_scores, X)).astype(
            float
        )
        calibration = self._calibrated()
        return calibration.logits(scores) if calibration else scores

    def _log_chances(self, X: Any) -> NDArray[Any]:
        """Return the logarithms of ``predict_proba``, up to a constant for each row."""
        if self._calibrated():
            return self._logits(X)
        return np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny))

    def _rule(self) -> DecisionRule:
        check_is_fitted(self)
        costs, referral = vars(self)["costs"], vars(self).get("_referral")
        if costs is not None:
            calibration = self._calibrated()
            factors = calibration and calibration.class_factors
            costs = in_stated_risks(cost_matrix(costs, self.classes_), factors)
        return DecisionRule(costs, referral and referral["least_odds"])

    def _codes(self, X: Any) -> NDArray[Any]:
        if (rule := self._rule()).costs is None:
            return self._for_each_row(self._adapter().predict, X)
        return rule.cheapest(self._log_chances(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest class; with ``costs``, the cheapest on average.

        It warns if a column is grossly unlike that of training; see ``drift``.
        """
        codes = self._codes(X)
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Return calibrated chances, shape (n, K), with columns as in ``classes_``.

        The largest is that of ``predict``'s class, unless there are ``costs``, which
        leave them as they are. With ``class_weight`` they hold for a population
        whose classes are as common as their weights make them.
        """
        if self._calibrated() is None:
            return self._for_each_row(self._adapter().predict_proba, X)
        return softmax(self._logits(X), axis=1)

    @_unless_own
    def decision_function(self, X: Any) -> NDArray[Any]:
        """Return the log-odds of the second of two classes, or else log-probabilities.

        A one-class model gives its own score: for two classes, less one half.
        """
        found = self._logits(X)
        if found.shape[1] == 2:
            return found[:, 1] - found[:, 0]
        return log_softmax(found, axis=1)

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
        chosen = vars(self).get("_sklearn_output_config", {})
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
        reader = self._reader(scaler)
        table, cheapest = X if scaler is None else scaler.transform(X), None
        rows = self._rows(table)
        if self._rule().costs is not None:
            with silenced():
                cheapest = self._codes(table)  # The rows have had their warnings.
        with own_jax_settings(), self._on_devices(X):
            return reader.explain(X, rows, cheapest)

    def prototype_frame(self, *, scaler: Any = None) -> Any:
        """Return the prototypes as a pandas frame, in your own columns and units.

        Each has its ``label``, the number of training rows that it ``wins``, and its
        ``nearest_row`` among them. A category shows the value that weighs most.

        Args:
            scaler: As in ``explain``.
        """
        return self._reader(scaler).prototype_frame()

    def _reader(self, scaler: Any = None) -> Reader:
        adapter = self._adapter()
        self._refuse_two_scalings(scaler)
        encoder = encoder_of(vars(self), scaler)
        return Reader(adapter, self.classes_, encoder, self._notes())

    def _notes(self) -> dict[str, Any]:
        return now(vars(self).get("_reading", {}))

    def _refuse_two_scalings(self, scaler: Any) -> None:
        if scaler is not None and vars(self).get("_encoder"):
            raise ValueError(
                "With encode=True the classifier scales, so give no scaler."
            )

    def _importances(self) -> NDArray[Any] | None:
        weights = self._notes().get("importances")
        weights = self._adapter().importances() if weights is None else weights
        if weights is None:
            return None
        weights = weights if weights.any() else np.ones(len(weights))
        if vars(self).get("_encoder") or vars(self).get("_is_chosen") is not None:
            weights = encoder_of(vars(self)).by_column(weights)
        return weights / weights.sum()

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
            return exports.to_onnx(
                self._export(scaler), batch_size, opset_version, path
            )

    @_unless_own
    def export_predict(
        self,
        batch_size: int | None = 1,
        *,
        positions: bool = False,
        scaler: Any = None,
        platforms: Sequence[str] = ("cpu", "cuda", "rocm", "tpu"),
    ) -> Any:
        """Return ``predict`` as a ``jax.export.Exported``.

        A row with NaN gets a value that is no label, such as −1.

        Args:
            batch_size: How many rows it takes; None for any number.
            positions: Give positions in ``classes_``. JAX cannot give text.
            scaler: A fitted scikit-learn scaler to put in front.
            platforms: Those on which the program can be called, wherever it was made.
        """
        with own_jax_settings():
            return exports.to_jax(
                self._export(scaler), batch_size, positions, platforms
            )

    def _export(self, scaler: Any) -> exports.Export:
        self._refuse_two_scalings(scaler)
        return exports.Export(
            self._adapter(),
            self._calibrated(),
            self.classes_,
            self.n_features_in_,
            self.__dict__.get("feature_names_in_"),
            scaler,
            self.__dict__.get("_encoder"),
            self.__dict__.get("_is_chosen"),
            self._rule(),
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not self.__sklearn_is_fitted__():
            if name.endswith("_") and not name.startswith("_"):
                check_is_fitted(self)
            raise AttributeError(f"{type(self).__name__!r} has no attribute {name!r}")
        if name == "audit_":
            raise AttributeError(
                "This fit has no audit_: it asked no teacher for probabilities, or is "
                "from a file of format 1. Call lvq_curriculum_plugin.audit(X, y)."
            )
        if name in ("row_history_", "weighting_state_"):
            raise AttributeError(
                f"This fit has no {name}, as it had no weighting. With "
                "weighting='even' a fit notes the rows' history, and changes no weight."
            )
        is_ours = name == "feature_importances_" and not self._adapter().has_own(name)
        if is_ours and (weights := self._importances()) is not None:
            return weights
        if name == "encoded_names_" and (encoder := vars(self).get("_encoder")):
            return np.array(
                encoder.features + [OFFSET] * self._added().has_offsets, object
            )
        return self._from_model(name)

    def _from_model(self, name: str) -> Any:
        value = self._adapter().attribute(name, self.classes_)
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
