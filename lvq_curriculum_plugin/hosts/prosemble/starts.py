"""The first parameters: the host's own, with our choice of prototypes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from ...adapter import Params, Start
from ...errors import warn
from ...likelihood.centres import class_centres
from . import keys
from .families import ANNEALED, Family, overrides
from .labels import in_either_labels
from .optimizers import check_frozen

Placed = tuple[NDArray[Any], NDArray[Any]]
Placer = Callable[[NDArray[Any], NDArray[Any], dict[int, int], Array], Placed]

_FAR_OFF = 30  # A row's distance from the manifold, in lengths of its projection.
_LARGE_BYTES = 2**31
_COPIES = 8  # Of a metric, that training holds: gradients, moments, updates.
# Beside their prototypes, these start with nothing but a plain metric.
PLAIN_STARTS = "GLVQ GLVQ1 GLVQ21 GRLVQ GMLVQ LGMLVQ CELVQ SLVQ RSLVQ MRSLVQ LMRSLVQ"


def trusted_start(family: Family) -> str | None:
    """Say how a family starts from the trusted rows; None if it cannot."""
    if family.by_components:
        return None
    if _needs_real_rows(family):
        return "the kept rows nearest to their per-class k-means centres"
    if family.one_class:
        return "k-means centres of the kept target rows"
    space = " in the backbone's latent space" if family.latent_prototypes else ""
    return f"per-class k-means centres of the kept rows{space}"


def _needs_real_rows(family: Family) -> bool:
    return family.descends("RiemannianSRNG", "MedianLVQ")


def first_params(
    model: Any, family: Family, X: Any, y: Any, start: Start, classes: NDArray[Any]
) -> Params:
    """Do what the host's ``_init_state`` does, and note the prototypes' labels."""
    _warn_of_size(model, family, X.shape[1])
    if start.seed != model.random_seed:
        model.random_seed, model.key = start.seed, jax.random.PRNGKey(start.seed)
    placer = _placer(model, family, y, start)
    is_plain = family.stock.__name__ in PLAIN_STARTS.split() and keys.are_default()
    if placer and is_plain and not overrides(model, "_init_state", "_init_prototypes"):
        # The host would compile each operation on the way, and keep it for good.
        key, wanted = keys.split(model.key)[0], model.n_prototypes_per_class
        prototypes, model.prototype_labels_ = _initialize(placer, X, y, wanted, key)
        params = {"prototypes": prototypes} | _plain_metric(model, family, prototypes)
    else:
        params = _by_host(model, family, placer, X, y, classes)

    # The host's SVQOCC models forget that mini-batches make more steps.
    for entry in set(params) & set(ANNEALED):
        name = ANNEALED[entry]
        if getattr(model, f"{name}_decay", 0) is None:
            fall = getattr(model, f"{name}_final") / float(params[entry])
            setattr(model, f"_{name}_decay", fall ** (1 / start.total_steps))
    check_frozen(model, params)
    if family.on_manifold:
        _note_rows_off_manifold(model, X)
    return params


def _warn_of_size(model: Any, family: Family, n_features: int) -> None:
    """Say so before a metric takes the machine's memory."""
    if family.is_tangent or hasattr(model, "backbone_params_"):
        return
    width = getattr(model, "latent_dim", 0)
    width = n_features if width is None else width
    count, wanted = 1, model.n_prototypes_per_class
    if family.metric == "classwise":
        count = model.n_classes_
    elif family.metric == "local" or family.descends("RiemannianSLNG"):
        count = np.broadcast_to(wanted, model.n_classes_).sum()
        count = model.n_prototypes if family.one_class else count
    size = 4 * _COPIES * int(count) * n_features * width
    if size > _LARGE_BYTES:
        warn(
            f"{type(model).__name__} on {n_features} columns needs about "
            f"{size / 2**30:.0f} GiB for its metric, which has "
            f"{count * n_features * width:,} entries. Set a small latent_dim, such as "
            "16, or select columns first."
        )


def _plain_metric(model: Any, family: Family, prototypes: Array) -> dict[str, Any]:
    count, size = prototypes.shape
    if family.metric == "euclidean":
        return {}
    if family.metric == "relevance":
        return {"relevances": np.ones(size, np.float32) / size}
    omega = np.eye(size, model.latent_dim or size, dtype=np.float32)
    is_global = family.metric == "global"
    return {"omega": omega} if is_global else {"omegas": np.tile(omega, (count, 1, 1))}


def _by_host(
    model: Any, family: Family, placer: Placer | None, X: Any, y: Any, classes: Any
) -> Params:
    chosen = model.prototypes_initializer
    if placer is not None:
        model.prototypes_initializer = partial(_initialize, placer)
    own = {k: v for k, v in vars(model).items() if k == "_init_prototypes"}
    is_users = (placer is None and callable(chosen)) or overrides(
        model, "_init_prototypes"
    )
    if is_users and not (family.one_class or family.by_components):
        model._init_prototypes = in_either_labels(model._init_prototypes, classes)
    rows, labels = jax.device_put((X, y.astype(np.int32)))
    if family.has_loss:
        _, params, model.prototype_labels_ = model._init_state(rows, labels, model.key)
    else:
        counts = model.n_prototypes_per_class
        placed = model._init_prototypes(rows, labels, counts, model.key)
        params, model.prototype_labels_ = {"prototypes": placed[0]}, placed[1]
    vars(model).pop("_init_prototypes", None)
    vars(model).update(own, prototypes_initializer=chosen)
    return params


def _note_rows_off_manifold(model: Any, X: NDArray[Any]) -> None:
    """Prototypes stay on the manifold, so far from it rounding picks the nearest."""
    rows = X[:: -(-len(X) // 16)].reshape(-1, *model.manifold.point_shape)
    nearest = np.asarray(jax.vmap(model.manifold.project)(rows))
    if np.linalg.norm(rows - nearest) > _FAR_OFF * np.linalg.norm(nearest):
        model._off_manifold_ = True
        warn(
            f"The rows lie far off the manifold {type(model.manifold).__name__}, so "
            "the model cannot tell them apart. Project them onto it first."
        )


def _placer(model: Any, family: Family, y: NDArray[Any], start: Start) -> Placer | None:
    if start.prototypes is not None:
        if family.by_components:
            raise ValueError(
                f"{type(model).__name__} has components, so initial_prototypes do not "
                "apply to it."
            )
        if start.labels is not None and not family.one_class:
            counts = np.bincount(start.labels, minlength=model.n_classes_)
            if not counts.all():
                raise ValueError("initial_labels must give every class a prototype.")
            model.n_prototypes_per_class = counts.tolist()
        return partial(_given, start)
    if start.trusted is not None:
        # A one-class model shows its initializer only the target rows.
        shown = y == model.target_label if family.one_class else slice(None)
        weight, medoids = start.trusted[shown], _needs_real_rows(family)
        return lambda X, y, counts, key: class_centres(
            X, y, counts, weight=weight, seed=start.seed, medoids=medoids
        )
    is_default = model.prototypes_initializer is None and keys.are_default()
    return _random_rows if is_default else None


def _initialize(placer: Placer, X: Array, y: Array, wanted: Any, key: Array) -> Any:
    """Call a placer as the host calls a ``prototypes_initializer``."""
    labels = np.asarray(y)
    counts = {
        label: wanted[label] if isinstance(wanted, dict | list | tuple) else wanted
        for label in np.unique(labels).tolist()
    }
    prototypes, codes = placer(np.asarray(X), labels, counts, key)
    return jax.device_put((prototypes.astype(np.float32), codes.astype(np.int32)))


def _labels_of(counts: dict[int, int]) -> NDArray[Any]:
    return np.repeat(list(counts), list(counts.values()))


def _given(
    start: Start, X: NDArray[Any], y: NDArray[Any], counts: dict[int, int], key: Array
) -> Placed:
    assert start.prototypes is not None
    labels = _labels_of(counts)
    prototypes = start.prototypes.reshape(len(start.prototypes), -1)
    if prototypes.shape != (len(labels), X.shape[1]):
        raise ValueError(
            f"initial_prototypes has shape {start.prototypes.shape}, but the model has "
            f"{len(labels)} prototypes of {X.shape[1]} features."
        )
    if start.labels is not None and set(start.labels.tolist()) != set(counts):
        raise ValueError("The initial_labels of a one-class model must be its target.")
    return prototypes, labels if start.labels is None else start.labels


def _random_rows(
    X: NDArray[Any], y: NDArray[Any], counts: dict[int, int], key: Array
) -> Placed:
    """Pick the rows that the host's default would, without compiling for each class."""
    picked = []
    for label, count in counts.items():
        key, own = keys.split(key)
        rows = np.flatnonzero(y == label)
        if len(rows) < count:
            rows = np.asarray(jax.random.choice(own, rows, (count,)))
        else:
            rows = keys.shuffled(own, rows)
        picked.append(rows[:count])
    return X[np.concatenate(picked)], _labels_of(counts)
