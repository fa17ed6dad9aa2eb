"""A curriculum that stays long with the rows whose neighbours share their label."""

from typing import Any

from sklearn.neighbors import NearestNeighbors

from lvq_curriculum_plugin import Strategy, hookimpl

lvq_curriculum_api = 1


def cubic(progress: Any, start: Any, end: Any) -> Any:
    return start + (end - start) * progress**3


def neighbours(model: Any, X: Any, y: Any, *, key: Any) -> Any:
    """Return the share of each row's ten nearest rows that have another label."""
    search = NearestNeighbors(n_neighbors=min(10, len(y) - 1)).fit(X)
    return (y[search.kneighbors(return_distance=False)] != y[:, None]).mean(axis=1)


@hookimpl
def lvq_curriculum_schedules() -> dict[str, Any]:
    return {"cubic": cubic}


@hookimpl
def lvq_curriculum_scorers() -> dict[str, Any]:
    return {"neighbours": neighbours}


@hookimpl
def lvq_curriculum_strategies() -> dict[str, Strategy]:
    return {"patient": Strategy(difficulty="neighbours", schedule="cubic", start=0.5)}
