"""A curriculum that stays long with the rows whose neighbours share their label."""

from typing import Any

import jax.numpy as jnp
from sklearn.neighbors import NearestNeighbors

from lvq_curriculum_plugin import Strategy, WeighedRows, hookimpl

lvq_curriculum_api = 2


def cubic(progress: Any, start: Any, end: Any) -> Any:
    return start + (end - start) * progress**3


def neighbours(model: Any, X: Any, y: Any, *, key: Any) -> Any:
    """Return the share of each row's ten nearest rows that have another label."""
    search = NearestNeighbors(n_neighbors=min(10, len(y) - 1)).fit(X)
    return (y[search.kneighbors(return_distance=False)] != y[:, None]).mean(axis=1)


class GiveUp:
    """Drops a row once it has been misclassified at twenty looks in a row."""

    def init(self, n_rows: int) -> Any:
        return jnp.zeros(n_rows, int)

    def update(self, misses: Any, progress: Any, rows: WeighedRows) -> tuple[Any, Any]:
        misses = jnp.where(rows.margin > 0, misses + 1, 0)
        return misses < 20, misses


@hookimpl
def lvq_curriculum_weightings() -> dict[str, Any]:
    return {"give_up": GiveUp()}


@hookimpl
def lvq_curriculum_schedules() -> dict[str, Any]:
    return {"cubic": cubic}


@hookimpl
def lvq_curriculum_scorers() -> dict[str, Any]:
    return {"neighbours": neighbours}


@hookimpl
def lvq_curriculum_strategies() -> dict[str, Strategy]:
    return {
        "patient": Strategy(difficulty="neighbours", schedule="cubic", start=0.5),
        # Without start=1, the weighting would lie on the pacing of "hard".
        "give_up": Strategy(weighting="give_up", start=1),
    }
