"""Read each row's loss off one call of a loss that returns only their mean.

The loss is traced, and cut where it sums over the rows. What follows the cut is a
little arithmetic on single numbers, and only that is repeated for each row.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax import Array
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, jaxpr_as_fun

AtSum = Callable[[Array], Array]


def row_terms(
    loss: Callable[[Array, Array], Array], X: Array, y: Array
) -> Array | None:
    """Return the loss of each row, or None if no sum over the rows can be made out."""
    traced, n = jax.make_jaxpr(loss)(X, y), len(y)
    terms: list[Any] = []

    def note(values: Array) -> Array:
        others = tuple(axis for axis, size in enumerate(values.shape) if size != n)
        terms.append(n * values.sum(others))
        return values.sum()

    def alone(own: list[Array]) -> Array:
        sums = iter(own)
        return _run(traced, [X, y], [True, True], n, lambda _: next(sums))[0]

    _run(traced, [X, y], [True, True], n, note)
    return jax.vmap(alone)(terms) if {t.shape for t in terms} == {(n,)} else None


def _run(
    traced: ClosedJaxpr, inputs: list[Any], by_row: list[bool], n: int, at_sum: AtSum
) -> list[Any]:
    """Evaluate a trace, but leave each sum over n rows to ``at_sum``."""
    jaxpr = traced.jaxpr
    names = *jaxpr.constvars, *jaxpr.invars
    known = dict(zip(names, [*traced.consts, *inputs], strict=True))
    varying = {v for v, varies in zip(jaxpr.invars, by_row, strict=True) if varies}

    def read(name: Any) -> Any:
        return name.val if isinstance(name, Literal) else known[name]

    for step in jaxpr.eqns:
        values = list(map(read, step.invars))
        varies = [not isinstance(v, Literal) and v in varying for v in step.invars]
        shrinks = any(varies) and any(v.aval.shape == () for v in step.outvars)
        if shrinks and step.primitive.name in ("jit", "pjit"):
            found = _run(step.params["jaxpr"], values, varies, n, at_sum)
        elif shrinks and step.primitive.name == "reduce_sum" and n in values[0].shape:
            found = [at_sum(values[0])]
        else:
            used = list(dict.fromkeys(v for v in step.invars if type(v) is not Literal))
            about = jaxpr.debug_info._replace(
                arg_names=("",) * len(used), result_paths=("",) * len(step.outvars)
            )
            part = Jaxpr([], used, step.outvars, [step], step.effects, about)
            found = jaxpr_as_fun(ClosedJaxpr(part, []))(*map(read, used))
        known.update(zip(step.outvars, found, strict=True))
        if any(varies):
            varying.update(step.outvars)
    return list(map(read, jaxpr.outvars))
