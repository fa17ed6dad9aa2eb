"""prosemble's supervised models behind the ``Adapter`` protocol."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from ...adapter import Adapter, Objective, Params, Settings, Start, Summary
from . import attributes, copies, dumping, gains, inspection, labels, quadratic
from .families import ANNEALED, Family, family_of, overrides
from .objective import HostObjective
from .optimizers import chosen_optimizer, rate_factors
from .own_loss import is_batched
from .prediction import Predictor
from .settings import read_settings
from .starts import first_params
from .support import TOOLKIT, check_support


class ProsembleAdapter(Adapter):
    """Trains a copy that stays a plain instance of the host's class."""

    _classes: NDArray[Any]

    @cached_property
    def family(self) -> Family:
        return family_of(self.model)

    @override
    def copy(self) -> Self:
        return type(self)(copies.unfitted(self.model))

    @override
    def fresh(self, classes: NDArray[Any], y: NDArray[Any]) -> Self:
        check_support(self.model)
        twin = self.copy()
        twin.model._optimizer_spec = chosen_optimizer(twin.model)
        labels.encode_options(twin.model, self.family, classes, y)
        twin._classes = classes
        return twin

    @override
    def with_prototypes(self, counts: Sequence[int]) -> Self:
        twin = type(self)(copies.duplicate(self.model))
        is_even = len(set(counts)) == 1
        twin.model.n_prototypes_per_class = counts[0] if is_even else list(counts)
        twin._classes = self._classes
        return twin

    @override
    def with_offsets(self, params: Params, offsets: Any) -> tuple[Params, float]:
        return gains.with_offsets(self.family, params, offsets)

    @override
    def settings(self) -> Settings:
        return read_settings(self.model, self.family)

    @override
    def merge_labels(self, y: NDArray[Any]) -> NDArray[Any]:
        return labels.merged(self.model, self.family, y)

    @override
    def start(self, X: NDArray[Any], y: NDArray[Any], start: Start) -> Params:
        self._y = y
        self._first = first_params(self.model, self.family, X, y, start, self._classes)
        return self._first

    @override
    def objective(self, X: NDArray[Any], total_steps: int) -> Objective:
        factors = rate_factors(self.model, total_steps)
        objective = HostObjective.of(self.model, self.family, X, self._first, factors)
        if not self.family.calls_its_loss:
            return objective
        return replace(
            objective, batched=is_batched(objective, self._first, X, self._y)
        )

    @override
    def earliest_stop(self, total_steps: int) -> int:
        model = self.model
        anneals = any(hasattr(model, f"_{name}_decay") for name in ANNEALED.values())
        if anneals and model.patience is None:
            return total_steps
        factors = rate_factors(model, total_steps)
        peak = 0 if factors is None else int(factors.argmax())
        return peak * (model.gradient_accumulation_steps or 1)

    @override
    def update(
        self, params: Params, X: NDArray[Any], y: NDArray[Any]
    ) -> tuple[Params, float]:
        stage = copies.duplicate(self.model)
        placed = jax.device_put((params["prototypes"], stage.prototype_labels_))
        stage.max_iter, stage._init_prototypes = 1, lambda *_: placed
        stage.fit(X, y)
        return {"prototypes": np.asarray(stage.prototypes_)}, stage.loss_

    @override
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

    @override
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
    def _predictor(self) -> Predictor:
        return Predictor(self.model, self.family)

    @override
    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return self._predictor.predict(X)

    @override
    def predict_proba(self, X: NDArray[Any]) -> NDArray[Any]:
        return self._predictor.plain_proba(X)

    @override
    def class_scores(self, X: NDArray[Any]) -> NDArray[Any]:
        return self._predictor.scores(X)

    @property
    @override
    def scores_are_distances(self) -> bool:
        return self._predictor.has_winner

    @override
    def has_own(self, name: str) -> bool:
        if self.family.one_class and name == "decision_function":
            return True
        return overrides(self.model, name)

    @override
    def traceable(self) -> Callable[[Any], tuple[Any, Any]]:
        return self._predictor.traceable()

    @property
    @override
    def code_dtype(self) -> type:
        return np.int32 if self.family.one_class else np.int64

    @override
    def importances(self) -> NDArray[Any]:
        return inspection.importances(self._predictor)

    @override
    def importances_within(self, basis: NDArray[Any]) -> NDArray[Any]:
        return inspection.importances(self._predictor, basis)

    @override
    def prototype_distances(self, X: NDArray[Any]) -> NDArray[Any] | None:
        fit = self._predictor
        return quadratic.distances(fit, X) if fit.has_winner else None

    @override
    def prototype_codes(self) -> NDArray[Any]:
        return np.asarray(self.model.prototype_labels_)

    @override
    def split_lead(
        self, X: NDArray[Any], winner: NDArray[Any], rival: NDArray[Any]
    ) -> NDArray[Any] | None:
        fit = self._predictor
        if not quadratic.is_quadratic(fit):
            return None
        return quadratic.Forms(fit).split_lead(X, winner, rival)

    @override
    def prototypes(self) -> tuple[NDArray[Any], Any] | None:
        model, family = self._predictor.model, self.family
        rows = np.asarray(model.prototypes_).reshape(len(model.prototypes_), -1)
        codes = None if family.by_components else np.asarray(model.prototype_labels_)
        return None if family.latent_prototypes else (rows, codes)

    @override
    def get_params(self) -> dict[str, Any]:
        return copies.options(self.model)

    @override
    def chosen_params(self) -> dict[str, Any]:
        return copies.chosen_options(self.model)

    @override
    def with_params(self, changes: Mapping[str, Any]) -> Any:
        return copies.with_options(self.model, changes)

    @override
    def attribute(self, name: str, classes: NDArray[Any]) -> Any:
        return attributes.attribute(self.model, self.family, name, classes)

    @override
    def embed(self, X: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], Any]:
        return inspection.embed(self._predictor, X)

    @override
    def dump(self, to_file: bool) -> tuple[str, Any]:
        return TOOLKIT, dumping.dump(self.model, to_file)
