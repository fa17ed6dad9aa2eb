"""What kind of model each of prosemble's classes is."""

import sys
from dataclasses import dataclass
from inspect import getattr_static
from typing import Any

from prosemble.core.activations import identity
from prosemble.core.distance import squared_euclidean_distance_matrix
from prosemble.models import SupervisedPrototypeModel

_METRICS = "euclidean", "relevance", "global", "local", "tangent", "classwise"
# Each row is a cost, and each column one of the metrics above.
_TUNED = {
    "glvq": "GLVQ GRLVQ GMLVQ LGMLVQ GTLVQ",
    "glvq1": "GLVQ1",
    "glvq21": "GLVQ21",
    "neural_gas": "SNG SRNG SMNG SLNG STNG SCMNG",
    "cross_entropy": "CELVQ",
    "cross_entropy_gas": "CELVQ_NG - MCELVQ_NG LCELVQ_NG TCELVQ_NG",
    "likelihood_ratio": "SLVQ",
    "likelihood": "RSLVQ - MRSLVQ LMRSLVQ",
    "likelihood_gas": "RSLVQ_NG - MRSLVQ_NG LMRSLVQ_NG",
    "one_class": "OCGLVQ OCGRLVQ OCGMLVQ OCLGMLVQ OCGTLVQ",
    "one_class_gas": "OCGLVQ_NG OCGRLVQ_NG OCGMLVQ_NG OCLGMLVQ_NG OCGTLVQ_NG",
    "one_class_soft": "OCRSLVQ - OCMRSLVQ OCLMRSLVQ",
    "one_class_soft_gas": "OCRSLVQ_NG - OCMRSLVQ_NG OCLMRSLVQ_NG",
    "svq": "SVQOCC SVQOCC_R SVQOCC_M SVQOCC_LM SVQOCC_T",
}
# The first of these that a model descends from gives its cost over derived distances.
_DERIVED = {
    "undamped_gas": "RiemannianDKGLVQ RiemannianDKGRLVQ RiemannianDKGMLVQ",
    "neural_gas": "RiemannianSRNG DKGLVQ_NG DKGRLVQ_NG DKGMLVQ_NG",
    "one_class_gas": "OCDKGLVQ_NG OCDKGRLVQ_NG OCDKGMLVQ_NG",
    "one_class": "OCDKGLVQ OCDKGRLVQ OCDKGMLVQ",
    "glvq": """DKGLVQ DKGRLVQ DKGMLVQ WGLVQ WGRLVQ WGMLVQ LVQMLN SiameseGLVQ
        SiameseGMLVQ SiameseGTLVQ ImageGLVQ ImageGMLVQ ImageGTLVQ""",
    "class_likelihood": "PLVQ",
    "reasoning": "CBC ImageCBC",
}
_NO_LOSS = "LVQ1", "LVQ21", "MedianLVQ"
_KINDS = {
    **{
        name: (metric, cost)
        for cost, names in _TUNED.items()
        for metric, name in zip(_METRICS, names.split(), strict=False)
    },
    **dict.fromkeys(_NO_LOSS, ("euclidean", "bare_margin")),
}
_LOSS_METHODS = "_compute_loss", "_compute_distances", "_recover_thetas"

ANNEALED = {"gamma": "gamma", "lambda_ng": "lambda"}
"""Entries of the parameters that follow a schedule, and their options' prefix."""


@dataclass(frozen=True)
class Family:
    """What the adapter needs to know about a model.

    Attributes:
        stock: The nearest of prosemble's own classes.
        metric: Which of our distances it uses, if any.
        cost: Which of our costs it uses, if any.
        own_loss: Whether the user's code takes the place of the stock loss.
        own_distance: Whether the user chose a ``distance_fn``.
    """

    stock: type
    metric: str | None
    cost: str | None
    own_loss: bool
    own_distance: bool

    def descends(self, *names: str) -> bool:
        """Tell whether the model is, or derives from, one of these classes."""
        return any(base.__name__ in names for base in self.stock.__mro__)

    @property
    def tuned(self) -> bool:
        """Whether one of our plain metrics and a cost stand in for the host's loss."""
        # No SVQOCC reads distance_fn, and none has a loss that vmap could split.
        custom = self.own_distance and self.cost not in ("svq", "bare_margin")
        return self.cost is not None and not (self.own_loss or custom)

    @property
    def derived_cost(self) -> str | None:
        """Which of our costs stands in for the loss, if it has no plain metric."""
        found = (cost for cost, n in _DERIVED.items() if self.descends(*n.split()))
        return next(found, None)

    @property
    def calls_its_loss(self) -> bool:
        """Whether none of our costs stands in for it. See ``own_loss.py``."""
        return not self.tuned and (self.own_loss or not self.derived_cost)

    @property
    def reads_distance_fn(self) -> bool:
        """The others take the option too, and then measure in their own way."""
        is_euclidean = self.metric == "euclidean" and self.cost != "svq"
        return is_euclidean or self.stock is SupervisedPrototypeModel

    @property
    def uses_own_distance(self) -> bool:
        """Whether the user's ``distance_fn`` decides which prototype is nearest."""
        return self.own_distance and self.reads_distance_fn

    @property
    def on_manifold(self) -> bool:
        return self.descends("RiemannianSRNG")

    @property
    def has_loss(self) -> bool:
        return self.own_loss or not self.descends(*_NO_LOSS)

    @property
    def one_class(self) -> bool:
        return self.descends("OCGLVQ", "SVQOCC")

    @property
    def by_components(self) -> bool:
        return self.descends("CBC", "ImageCBC")

    @property
    def decides_by_shares(self) -> bool:
        """Whether a row goes to the class of most support, not of its winner."""
        return self.one_class or self.by_components or self.descends("PLVQ")

    @property
    def is_tangent(self) -> bool:
        """Whether ``omegas`` span directions to ignore, not ones to measure."""
        by_name = self.stock.__name__.endswith(("GTLVQ", "STNG"))
        return self.metric == "tangent" or by_name

    @property
    def latent_prototypes(self) -> bool:
        return self.descends("LVQMLN", "PLVQ")


def is_stock(thing: object) -> bool:
    """Tell whether prosemble defines a class or function, and not just its name."""
    home = str(getattr(thing, "__module__", ""))
    found = getattr(sys.modules.get(home), getattr(thing, "__name__", ""), None)
    return home.startswith("prosemble.") and found is thing


def original(value: Any) -> Any:
    """Return the host's own jitted function for a copy that cloudpickle made of it."""
    if type(value) is not type(identity):
        return value
    state: Any = value.__getstate__()
    inner = state["fun"]
    home = sys.modules.get(str(getattr(inner, "__module__", "")))
    known: Any = getattr(home, getattr(inner, "__name__", ""), None)
    is_jitted = is_stock(known) and type(known) is type(value)
    same = is_jitted and known.__wrapped__.__code__ == getattr(inner, "__code__", None)
    return known if same else value


def stock_of(cls: type) -> type:
    """Return the nearest of prosemble's own models. A mixin is none."""
    models = (b for b in cls.__mro__ if issubclass(b, SupervisedPrototypeModel))
    return next(filter(is_stock, models))


def overrides(model: Any, *names: str) -> bool:
    """Tell whether any of these methods is not the stock model's.

    ``functools.wraps`` copies a function's name and module, but not its globals.
    """
    stock = stock_of(type(model))
    for name in names:
        method = getattr_static(model, name, None)
        home = getattr(method, "__globals__", {}).get("__name__", "prosemble.")
        is_other = method is not getattr_static(stock, name, None)
        if is_other or not home.startswith("prosemble."):
            return True
    return False


def family_of(model: Any) -> Family:
    """Classify a model."""
    stock = stock_of(type(model))
    metric, cost = _KINDS.get(stock.__name__, (None, None))
    own_loss = overrides(model, *_LOSS_METHODS) or has_own_gradient(model)
    own_distance = model.distance_fn is not squared_euclidean_distance_matrix
    return Family(stock, metric, cost, own_loss, own_distance)


def has_matching_proba(cls: type) -> bool:
    """Tell whether ``predict_proba`` was written with, or after, ``predict``."""
    proba, predict = (
        next(base for base in cls.__mro__ if name in vars(base))
        for name in ("predict_proba", "predict")
    )
    return issubclass(proba, predict)


def has_own_gradient(model: Any) -> bool:
    """Tell whether the model asks for its ``_custom_vjp_loss``."""
    return bool(getattr(model, "_use_custom_vjp", False))


def is_linear_in_margin(model: Any, family: Family) -> bool:
    """Tell whether the loss is μ itself, or a weighted mean of such margins."""
    # Exactly the losses that pass μ through transfer_fn have a beta.
    transfers = hasattr(model, "beta") and not family.own_loss
    return transfers and model.transfer_fn is identity
