"""prosemble's supervised models behind the ``Adapter`` protocol."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
from numpy.typing import NDArray

from ...adapter import Adapter, Objective, Params, Settings, Start, Summary
from . import copies, dumping, embedding, labels, prediction
from .families import ANNEALED, Family, family_of
from .objective import HostObjective
from .optimizers import chosen_optimizer, rate_factors
from .settings import read_settings
from .starts import first_params
from .support import TOOLKIT, check_support


class ProsembleAdapter(Adapter):
    """Trains a copy that stays a plain instance of the host's class."""

    @cached_property
    def family(self) -> Family:
        return family_of(self.model)

    def copy(self) -> Self:
        return type(self)(copies.unfitted(self.model))

    def fresh(self, classes: NDArray[Any], y: NDArray[Any]) -> Self:
        check_support(self.model)
        twin = self.copy()
        twin.model._optimizer_spec = chosen_optimizer(twin.model)
        labels.encode_options(twin.model, self.family, classes, y)
        return twin

    def settings(self) -> Settings:
        return read_settings(self.model, self.family)

    def merge_labels(self, y: NDArray[Any]) -> NDArray[Any]:
        if not self.family.one_class:
            return y
        target = self.model.target_label
        return np.where(y == target, target, int(target == 0)).astype(y.dtype)

    def start(self, X: NDArray[Any], y: NDArray[Any], start: Start) -> Params:
        self._first = first_params(self.model, self.family, X, y, start)
        return self._first

    def objective(self, X: NDArray[Any], total_steps: int) -> Objective:
        factors = rate_factors(self.model, total_steps)
        return HostObjective.of(self.model, X, self._first, factors)

    def earliest_stop(self, total_steps: int) -> int:
        model = self.model
        anneals = any(hasattr(model, f"_{name}_decay") for name in ANNEALED.values())
        if anneals and model.patience is None:
            return total_steps
        factors = rate_factors(model, total_steps)
        peak = 0 if factors is None else int(factors.argmax())
        return peak * (model.gradient_accumulation_steps or 1)

    def update(
        self, params: Params, X: NDArray[Any], y: NDArray[Any]
    ) -> tuple[Params, float]:
        stage = copies.duplicate(self.model)
        placed = jax.device_put((params["prototypes"], stage.prototype_labels_))
        stage.max_iter, stage.prototypes_initializer = 1, lambda *_: placed
        stage.fit(X, y)
        return {"prototypes": np.asarray(stage.prototypes_)}, stage.loss_

    def finish(self, params: Params, summary: Summary) -> None:
        model = self.model
        model._extract_results(
            jax.device_put(params),
            model.prototype_labels_,
            summary.loss,
            len(summary.loss),
            val_loss_history=summary.val_loss,
            best_loss=summary.best_loss,
        )
        model.classes_ = jax.device_put(model.classes_)

    def notify(self, event: str, info: Mapping[str, Any]) -> None:
        model = self.model
        if event == "start":
            model._notify_fit_start(jax.device_put(info["X"]))
            return
        params = info["params"]
        theirs = {
            "prototypes": params.get("prototypes", params.get("components")),
            "prototype_labels": info["classes"][np.asarray(model.prototype_labels_)],
            "max_iter": model.max_iter,
            **{k: info[k] for k in ("iteration", "loss", "val_loss") if k in info},
        }
        (model._notify_fit_end if event == "end" else model._notify_iteration)(theirs)

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return prediction.predict(self._in_floats(), self.family, X)

    def predict_proba(self, X: NDArray[Any]) -> NDArray[Any]:
        return prediction.predict_proba(self._in_floats(), self.family, X)

    def class_scores(self, X: NDArray[Any]) -> NDArray[Any]:
        return prediction.class_scores(self._in_floats(), self.family, X)

    def _in_floats(self) -> Any:
        """The host would take quantised integers for coordinates."""
        model = self.model
        return copies.duplicate(model).dequantize() if model.is_quantized else model

    def get_params(self) -> dict[str, Any]:
        return copies.options(self.model)

    def with_params(self, changes: Mapping[str, Any]) -> Any:
        return copies.with_options(self.model, changes)

    def attribute(self, name: str, classes: NDArray[Any]) -> Any:
        if name == "decision_function" and self.family.one_class:
            return self._decision_function
        return labels.attribute(self.model, self.family, name, classes)

    def _decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        """Score as scikit-learn expects: with two classes, above 0 for the second."""
        scores = self.predict_proba(X)
        return scores[:, 1] - 0.5 if scores.shape[1] == 2 else scores

    def embed(self, X: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], Any]:
        return embedding.embed(self.model, self.family, X)

    def dump(self, to_file: bool) -> tuple[str, Any]:
        return TOOLKIT, dumping.dump(self.model, to_file)
