"""Start a model with additions. A larger one grows from one with a prototype a class."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..adapter import Adapter, Params
from ..additions.practice import set_practice
from ..additions.ramps import Ramps
from ..additions.training_adapter import TrainingAdapter, Wishes
from ..common.outliers import spaced
from ..common.tables import names_or_default
from ..encoding.encoder import Encoder
from ..inputs.row_data import RowData
from ..training.plan import Plan
from ..training.trainer import Trainer
from .blueprint import Blueprint
from .centres import class_centres


def with_additions(
    adapter: Adapter, blueprint: Blueprint, data: RowData, class_factors: NDArray[Any]
) -> Adapter:
    """Return the adapter that trains as the recipe says; the same, if it adds nothing."""
    choices, X, y = blueprint.recipe.choices, blueprint.X, blueprint.y
    likelihood, practice = choices.objective == "likelihood", None
    encoder = data.encoder or Encoder.of_numbers(names_or_default(None, X.shape[1]))
    ramps = Ramps.of(X, encoder.is_numeric) if choices.scales == "learned" else None
    if choices.practice:
        factors = class_factors[y]
        weight = (
            blueprint.weight * blueprint.ranking.kept / np.where(factors, factors, 1)
        )
        practice = set_practice(
            X,
            y,
            weight,
            class_factors,
            data.groups,
            encoder,
            choices.practice,
            blueprint.seed,
        )
    if not (likelihood or ramps or practice):
        return adapter
    wishes = Wishes(
        likelihood=likelihood,
        offsets=likelihood and bool(data.encoder) and blueprint.settings.takes_offsets,
        ramps=ramps,
        practice=practice,
        extremes=np.float32([X.min(axis=0), X.max(axis=0)]),
        n_rows=len(y),
    )
    return TrainingAdapter(adapter, wishes)


class FirstStage(NamedTuple):
    """A trained model with one prototype a class, and a sample of the rows it saw.

    Attributes:
        rows: The sample's positions.
        scaled: Those rows on the learned scales, and ``embedded`` in the learned metric.
    """

    plan: Plan
    params: Params
    rows: NDArray[Any]
    scaled: NDArray[Any]
    embedded: NDArray[Any]


def plan_with_additions(
    adapter: Adapter, blueprint: Blueprint, progress: bool | None, first: Any = None
) -> Plan:
    """Plan a fit. ``first`` is its first stage, if that has been trained already."""
    plan = blueprint.plan(adapter, progress)
    if not _grows(adapter, blueprint):
        return plan
    codes = adapter.prototype_codes()
    if np.bincount(codes).max() == 1:
        return plan
    first = first or train_first_stage(adapter, blueprint)
    return replace(plan, params=_grown(plan, first, codes, blueprint))


def train_first_stage(adapter: Any, blueprint: Blueprint) -> FirstStage:
    """Train the model with one prototype a class."""
    small = adapter.with_prototypes([1] * (blueprint.y.max() + 1))
    blueprint = replace(blueprint, validation=None)
    trainer = Trainer(plan := blueprint.plan(small, progress=False))
    trainer.run()
    params = trainer.final_params()
    small.finish(params, trainer.summary())
    classes = range(blueprint.y.max() + 1)
    rows = np.sort(
        np.concatenate([spaced(np.flatnonzero(blueprint.y == k)) for k in classes])
    )
    X = blueprint.X[rows]
    scaled = small.additions.model_rows(X)[:, : X.shape[1]]
    embedded = small.embed(X)
    return FirstStage(plan, params, rows, scaled, embedded[0] if embedded else scaled)


def _grows(adapter: Adapter, blueprint: Blueprint) -> bool:
    settings = blueprint.settings
    is_likelihood = isinstance(adapter, TrainingAdapter) and adapter.wishes.likelihood
    is_free = (
        blueprint.trusted is not None and settings.has_points and settings.resizable
    )
    return is_likelihood and is_free


def _grown(
    plan: Plan, first: FirstStage, codes: NDArray[Any], blueprint: Any
) -> Params:
    """Keep the scales and the metric, and split each class by k-means in that metric."""

    def inherited(new: Any, old: Any) -> Any:
        """What each prototype has of its own, it gets from that of its class."""
        return old if np.shape(old) == np.shape(new) else np.asarray(old)[codes]

    params = jax.tree.map(inherited, plan.params, first.params)
    y, weight = blueprint.y[first.rows], blueprint.trusted[first.rows]
    counts = dict(enumerate(np.bincount(codes).tolist()))
    centres, _ = class_centres(first.embedded, y, counts, weight=weight, seed=plan.seed)
    centres = centres[np.argsort(np.argsort(codes, kind="stable"))]
    distances = np.where(codes == y[:, None], cdist(first.embedded, centres), np.inf)
    is_member = distances == distances.min(axis=1, keepdims=True)
    members = is_member * (weight[:, None] + 1e-9)
    mass = members.sum(axis=0)
    model = plan.objective.model
    points = np.where(
        mass[:, None] > 0,
        members.T @ first.scaled / np.maximum(mass, 1e-30)[:, None],
        model.points(params["model"]),
    )
    params["model"] = model.with_points(params["model"], points.astype(np.float32))
    if "offsets" in params:
        shares = (mass + 1) / np.bincount(codes, mass + 1)[codes]
        params["offsets"] = params["offsets"] + np.log(shares).astype(np.float32)
    return params | {"step": plan.params["step"]}
