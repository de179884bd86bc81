"""Trace a function once, and read its jaxpr."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jax
from jax.extend.core import jaxprs_in_params

from .internals import HOST_CALLS, axes_used


@dataclass(frozen=True)
class Recording:
    """One trace of a function, which replays without reading Python's state again.

    ``captured`` are the arrays that the function read from elsewhere than its arguments.
    """

    jaxpr: Any
    captured: list[Any]
    returned: Any  # what the function returned, with a shape and dtype for each array

    def replay(self, captured: Sequence[Any], arguments: Sequence[Any]) -> Any:
        outputs = jax.core.eval_jaxpr(self.jaxpr, captured, *arguments)
        return jax.tree.unflatten(jax.tree.structure(self.returned), outputs)

    def __call__(self, *arguments: Any) -> Any:
        return self.replay(self.captured, arguments)


def record(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    axis_env: Sequence[tuple[str, int]] | None = None,
) -> Recording:
    # JAX remembers its trace of a function that it has met, so it is given a new one.
    trace = jax.make_jaxpr(
        lambda *xs: function(*xs), axis_env=axis_env, return_shape=True
    )
    closed, returned = trace(*arguments)
    return Recording(closed.jaxpr, list(closed.consts), returned)


def equations(jaxpr: Any) -> Iterator[Any]:
    """Every equation, at any depth."""
    for equation in jaxpr.eqns:
        yield equation
        for inner in jaxprs_in_params(equation.params):
            yield from equations(inner)


def primitives(jaxpr: Any) -> set[str]:
    return {equation.primitive.name for equation in equations(jaxpr)}


def calls_host(jaxpr: Any) -> bool:
    return not HOST_CALLS.isdisjoint(primitives(jaxpr))


def has_effects(jaxpr: Any) -> bool:
    """Whether a jaxpr calls Python, uses a Ref, or does anything else beside computing."""
    return calls_host(jaxpr) or len(jaxpr.effects) > len(axes_used(jaxpr))
