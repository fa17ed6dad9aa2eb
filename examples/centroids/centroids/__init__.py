"""A very small toolkit: one prototype a class, trained by cross-entropy."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from lvq_curriculum_plugin import attach


def log_proba(prototypes: Any, X: Any) -> jax.Array:
    return jax.nn.log_softmax(-jnp.sum((X[:, None] - prototypes) ** 2, axis=2))


def losses(prototypes: Any, X: Any, y: Any) -> jax.Array:
    return -log_proba(prototypes, X)[jnp.arange(len(y)), y]


@attach
class Centroids:
    def __init__(self, lr: float = 0.05, steps: int = 100) -> None:
        self.lr, self.steps = lr, steps

    def first_prototypes(self, X: Any, y: Any, weight: Any = None) -> Any:
        members = np.eye(y.max() + 1)[y].T * (1 if weight is None else weight)
        return jnp.asarray(members @ X / members.sum(axis=1, keepdims=True))

    def fit(self, X: Any, y: Any) -> Self:
        slope = jax.jit(jax.grad(lambda prototypes: losses(prototypes, X, y).mean()))
        self.prototypes_ = self.first_prototypes(X, y)
        for _ in range(self.steps):
            self.prototypes_ -= self.lr * slope(self.prototypes_)
        return self

    def predict_proba(self, X: Any) -> Any:
        return np.exp(log_proba(self.prototypes_, X))
