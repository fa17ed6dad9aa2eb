"""A model's options as ``Settings``; those that cannot be honoured are refused."""

from inspect import signature
from numbers import Integral, Real
from typing import Any

from prosemble.core.activations import identity
from sklearn.utils import check_scalar

from ...adapter import Settings
from ...errors import warn
from .families import Family, is_linear_in_margin, overrides
from .gains import GAIN_ENTRIES
from .metrics import SHARED_METRICS
from .optimizers import check_optimizer, frozen
from .starts import trusted_start

_NEED_A_LOSS = (
    "batch_size",
    "class_weight",
    "ema_decay",
    "freeze_params",
    "gradient_accumulation_steps",
    "gradient_checkpointing",
    "lookahead",
    "lr_scheduler",
    "mixed_precision",
    "patience",
    "restore_best",
)
_OF_THE_LOSS = (
    *("margin", "beta", "sigma", "lr_ratio", "mixed_precision"),
    *("gamma_init", "gamma_final", "gamma_decay", "gradient_checkpointing"),
)
_IMAGE_MODELS = "ImageGLVQ", "ImageGMLVQ", "ImageGTLVQ"
_COUNTS = "max_iter", "batch_size", "patience", "gradient_accumulation_steps"
_LOOP_METHODS = "fit", "_fit_loop", "_fit_with_callbacks", "_value_and_grad_fn"
_LOOKAHEAD = {"sync_period": 6, "slow_step_size": 0.5}


def read_settings(model: Any, family: Family) -> Settings:
    """Check the options of a model whose labels are codes, and describe them."""
    for name in _COUNTS:
        count = getattr(model, name)
        if count is not None:
            check_scalar(count, name, Integral, min_val=1)
    decay = model.ema_decay
    if decay is not None:
        check_scalar(
            decay, "ema_decay", Real, min_val=0, max_val=1, include_boundaries="left"
        )
    if model.lr_scheduler_kwargs and not isinstance(model.lr_scheduler, str):
        raise ValueError("lr_scheduler_kwargs needs an lr_scheduler given by name.")
    if family.own_distance and not (family.reads_distance_fn or family.own_loss):
        name = type(model).__name__
        warn(f"distance_fn has no effect: {name} measures in its own way.")
    if family.has_loss:
        check_optimizer(model)
        for method in _LOOP_METHODS:
            if overrides(model, method):
                name = type(model).__name__
                warn(f"A curriculum has its own loop, so {name}.{method} is not run.")
    else:
        _check_without_loss(model)
    return Settings(
        max_iter=model.max_iter,
        seed=model.random_seed,
        step_size=_step_size(model, family),
        batch_size=model.batch_size,
        epsilon=model.epsilon,
        patience=model.patience,
        restore_best=model.restore_best,
        update_every=model.gradient_accumulation_steps or 1,
        ema_decay=model.ema_decay,
        lookahead=_lookahead(model.lookahead),
        class_weight=model.class_weight,
        devices=model.devices,
        has_loss=family.has_loss,
        linear_in_margin=is_linear_in_margin(model, family),
        local_metric=family.metric == "local",
        shrinkable=_has_one_square_metric(model, family),
        resizable=not (family.one_class or family.by_components),
        by_nearest=_decides_by_nearest(model, family),
        has_points=_has_points(family),
        takes_gains=_takes_gains(model, family),
        takes_offsets=_takes_offsets(model, family),
        shares_metric=family.tuned and family.metric in SHARED_METRICS,
        takes_matrix=_takes_matrix(model, family),
        needs_all_columns=family.on_manifold or family.descends(*_IMAGE_MODELS),
        loss_options=_loss_options(model, family),
        trusted_start=trusted_start(family),
        own_initializer=model.prototypes_initializer is not None
        or overrides(model, "_init_prototypes"),
        observed=bool(model._callbacks),
    )


def _decides_by_nearest(model: Any, family: Family) -> bool:
    is_users = family.own_loss or overrides(model, "predict", "predict_proba")
    return family.has_loss and not (family.decides_by_shares or is_users)


def _loss_options(model: Any, family: Family) -> tuple[str, ...]:
    """Return the options of the stock loss that are not at their defaults."""
    usual = {name: p.default for name, p in signature(family.stock).parameters.items()}
    usual["transfer_fn"] = identity
    names = (name for name in ("transfer_fn", *_OF_THE_LOSS) if name in usual)
    return tuple(n for n in names if getattr(model, n, usual[n]) != usual[n])


def _has_points(family: Family) -> bool:
    """The prototypes of an image model or on a manifold are bound to their space."""
    is_bound = family.on_manifold or family.descends(*_IMAGE_MODELS)
    return not (is_bound or family.latent_prototypes or family.by_components)


def _takes_gains(model: Any, family: Family) -> bool:
    entry = GAIN_ENTRIES.get(str(family.metric))
    return family.tuned and entry is not None and entry not in frozen(model)


def _takes_offsets(model: Any, family: Family) -> bool:
    """A matrix of low rank is asked for to be plotted, so it gains no direction."""
    return family.tuned and getattr(model, "latent_dim", None) is None


def _takes_matrix(model: Any, family: Family) -> bool:
    is_free = family.tuned and _has_one_square_metric(model, family)
    return is_free and "prototypes" not in frozen(model)


def _has_one_square_metric(model: Any, family: Family) -> bool:
    """A one-class model is left out, as the size of its metric sets its radii."""
    if family.metric != "global" or family.one_class or family.own_loss:
        return False
    return model.latent_dim is None and "omega" not in frozen(model)


def _step_size(model: Any, family: Family) -> float | None:
    """A model with no loss moves by a share of the distance, whatever the scale."""
    moves_by_rate = family.has_loss and not family.latent_prototypes
    is_named = isinstance(model._optimizer_spec, str) and isinstance(model.lr, Real)
    return float(model.lr) if moves_by_rate and is_named else None


def _check_without_loss(model: Any) -> None:
    chosen = [name for name in _NEED_A_LOSS if getattr(model, name)]
    if model._optimizer_spec != "adam":
        chosen.append("optimizer")
    if chosen:
        raise ValueError(
            f"{type(model).__name__} has no loss, so {' and '.join(chosen)} cannot "
            "apply to it."
        )


def _lookahead(option: dict[str, Any] | None) -> tuple[int, float] | None:
    if option is None:
        return None
    unknown = sorted(set(option) - set(_LOOKAHEAD))
    if unknown:
        raise ValueError(f"lookahead takes {list(_LOOKAHEAD)}, not {unknown}.")
    period, step = (_LOOKAHEAD | option).values()
    check_scalar(period, "lookahead's sync_period", Integral, min_val=1)
    check_scalar(step, "lookahead's slow_step_size", Real, min_val=0, max_val=1)
    return int(period), step
