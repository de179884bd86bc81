"""Run a JAX kernel as one unoptimised program.

Nearly every run has new shapes, so compiling is all of its cost, and eager JAX would compile
and optimise each primitive apart.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_UNOPTIMISED = {
    "xla_backend_optimization_level": 0,
    "xla_llvm_disable_expensive_passes": True,
}


@dataclass(frozen=True)
class Work:
    """A function of tensors. It is fixed by a kernel's id and the rest of the call."""

    function: Callable[[list[Any]], Any] = field(compare=False)
    kernel: str
    rest: str


def run_jitted(work: Work, tensors: list[Any]) -> Any:
    try:
        return _jitted()(work, tensors)
    except Exception:  # noqa: BLE001, S110 - a faulty call fails again below
        pass
    # It branches on values, or its shapes depend on them.
    return work.function(tensors)


@functools.cache
def _jitted() -> Any:
    import jax

    def program(work: Work, tensors: list[Any]) -> Any:
        return work.function(tensors)

    return jax.jit(program, static_argnums=0, compiler_options=_UNOPTIMISED)
