"""prosemble's supervised models behind the ``Adapter`` protocol."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
from numpy.typing import NDArray

from ...adapter import Adapter, Objective, Params, Settings, Start, Summary
from . import copies, dumping, inspection, labels, methods, plain_metrics, quadratic
from .families import ANNEALED, Family, family_of, overrides
from .general import is_batched
from .objective import HostObjective
from .optimizers import chosen_optimizer, rate_factors
from .prediction import Predictor
from .settings import read_settings
from .sizes import warn_of_size
from .starts import first_params
from .support import TOOLKIT, check_support


class ProsembleAdapter(Adapter):
    """Trains a copy that stays a plain instance of the host's class."""

    _classes: NDArray[Any]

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
        twin._classes = classes
        return twin

    def with_prototypes(self, counts: Sequence[int]) -> Self:
        twin = type(self)(copies.duplicate(self.model))
        is_even = len(set(counts)) == 1
        twin.model.n_prototypes_per_class = counts[0] if is_even else list(counts)
        twin._classes = self._classes
        return twin

    def with_offsets(self, params: Params, offsets: Any) -> tuple[Params, float]:
        return plain_metrics.with_offsets(self.family, params, offsets)

    def settings(self) -> Settings:
        return read_settings(self.model, self.family)

    def merge_labels(self, y: NDArray[Any]) -> NDArray[Any]:
        return methods.merged(self.model, self.family, y)

    def start(self, X: NDArray[Any], y: NDArray[Any], start: Start) -> Params:
        warn_of_size(self.model, self.family, X.shape[1])
        self._y = y
        self._first = first_params(self.model, self.family, X, y, start, self._classes)
        return self._first

    def objective(self, X: NDArray[Any], total_steps: int) -> Objective:
        factors = rate_factors(self.model, total_steps)
        objective = HostObjective.of(self.model, X, self._first, factors)
        if not self.family.calls_its_loss:
            return objective
        return replace(
            objective, batched=is_batched(objective, self._first, X, self._y)
        )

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
        stage.max_iter, stage._init_prototypes = 1, lambda *_: placed
        stage.fit(X, y)
        return {"prototypes": np.asarray(stage.prototypes_)}, stage.loss_

    def finish(self, params: Params, summary: Summary) -> None:
        model = self.model
        # The host would compile its copy of the history anew for each length.
        shown = slice(0 if overrides(model, "_extract_results") else -1, None)
        model._extract_results(
            jax.device_put(params),
            model.prototype_labels_,
            summary.loss[shown],
            len(summary.loss),
            val_loss_history=summary.val_loss,
            best_loss=summary.best_loss,
        )
        model.loss_history_ = jax.device_put(summary.loss.astype(np.float32))
        model.classes_ = jax.device_put(model.classes_)
        if self.family.own_loss:
            model._trained_params_ = jax.device_get(params)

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

    @property
    def _fit(self) -> Predictor:
        return Predictor(self.model, self.family)

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return self._fit.predict(X)

    def predict_proba(self, X: NDArray[Any]) -> NDArray[Any]:
        return self._fit.plain_proba(X)

    def class_scores(self, X: NDArray[Any]) -> NDArray[Any]:
        return self._fit.scores(X)

    @property
    def scores_are_distances(self) -> bool:
        return quadratic.has_winner(self._fit)

    def has_own(self, name: str) -> bool:
        if self.family.one_class and name == "decision_function":
            return True
        return overrides(self.model, name)

    def traceable(self) -> Callable[[Any], tuple[Any, Any]]:
        return self._fit.traceable()

    @property
    def code_dtype(self) -> type:
        return np.int32 if self.family.one_class else np.int64

    def importances(self) -> NDArray[Any]:
        return inspection.importances(self._fit)

    def importances_within(self, basis: NDArray[Any]) -> NDArray[Any]:
        return inspection.importances(self._fit, basis)

    def prototype_distances(self, X: NDArray[Any]) -> NDArray[Any] | None:
        fit = self._fit
        return quadratic.distances(fit, X) if quadratic.has_winner(fit) else None

    def prototype_codes(self) -> NDArray[Any]:
        return np.asarray(self.model.prototype_labels_)

    def split_lead(
        self, X: NDArray[Any], winner: NDArray[Any], rival: NDArray[Any]
    ) -> NDArray[Any] | None:
        if not quadratic.is_quadratic(fit := self._fit):
            return None
        return quadratic.Forms(fit).split_lead(X, winner, rival)

    def prototypes(self) -> tuple[NDArray[Any], Any] | None:
        model, family = self._fit.model, self.family
        rows = np.asarray(model.prototypes_).reshape(len(model.prototypes_), -1)
        codes = None if family.by_components else np.asarray(model.prototype_labels_)
        return None if family.latent_prototypes else (rows, codes)

    def get_params(self) -> dict[str, Any]:
        return copies.options(self.model)

    def chosen_params(self) -> dict[str, Any]:
        return copies.chosen_options(self.model)

    def with_params(self, changes: Mapping[str, Any]) -> Any:
        return copies.with_options(self.model, changes)

    def attribute(self, name: str, classes: NDArray[Any]) -> Any:
        return methods.attribute(self.model, self.family, name, classes)

    def embed(self, X: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], Any]:
        return inspection.embed(self._fit, X)

    def dump(self, to_file: bool) -> tuple[str, Any]:
        return TOOLKIT, dumping.dump(self.model, to_file)
