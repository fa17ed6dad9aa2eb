"""The plugin that lets ``Centroids`` train with a curriculum."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import optax

import lvq_curriculum_plugin as lvq

from . import Centroids, log_proba, losses

lvq_curriculum_api = 1


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class CrossEntropy(lvq.Objective):
    lr: float

    def rows(self, params: Any, X: jax.Array, y: jax.Array) -> lvq.Rows:
        loss, own = losses(params, X, y), jax.nn.one_hot(y, len(params), dtype=bool)
        rival = jnp.where(own, -jnp.inf, log_proba(params, X)).max(axis=1)
        return lvq.Rows(loss, margin=jnp.tanh((rival + loss) / 2))

    def optimizer(self) -> optax.GradientTransformation:
        return optax.sgd(self.lr)


class CentroidsAdapter(lvq.Adapter):
    def settings(self) -> lvq.Settings:
        return lvq.Settings(
            max_iter=self.model.steps, trusted_start="class means of the kept rows"
        )

    def start(self, X: Any, y: Any, start: lvq.Start) -> Any:
        if start.prototypes is not None:
            raise ValueError("Centroids takes no initial_prototypes.")
        return self.model.first_prototypes(X, y, start.trusted)

    def objective(self, X: Any, total_steps: int) -> lvq.Objective:
        return CrossEntropy(self.model.lr)

    def finish(self, params: Any, summary: lvq.Summary) -> None:
        self.model.prototypes_ = params

    def predict_proba(self, X: Any) -> Any:
        return self.model.predict_proba(X)

    def dump(self, to_file: bool) -> tuple[str, Any]:
        return "centroids", vars(self.model)


@lvq.hookimpl
def lvq_curriculum_adapt(model: Any) -> lvq.Adapter | None:
    return CentroidsAdapter(model) if isinstance(model, Centroids) else None


@lvq.hookimpl
def lvq_curriculum_restore(toolkit: str, state: Any) -> Centroids | None:
    if toolkit != "centroids":
        return None
    model = Centroids()
    vars(model).update(state)
    return model
