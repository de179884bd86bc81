"""Run a kernel on JAX's sharded arrays, as its rule says."""

from __future__ import annotations

from importlib.util import find_spec

if find_spec("jax") is None:
    raise ModuleNotFoundError("spmd.jax needs JAX: pip install jax", name="jax")

from ..core.signature import Kernel
from ..op import Rule
from .adapter import OnArrays

__all__ = ["sharded"]


def sharded(
    rule: Rule,
    kernel: Kernel,
    backward: Kernel | None = None,
    *,
    strict: bool = False,
    check: bool = False,
) -> Kernel:
    """A differentiable function of the op's YAML arguments, on an Explicit or Auto mesh.

    ``kernel`` gets them all by position: local arrays, and that device's attributes. JAX
    differentiates it, unless there is a ``backward`` kernel, which takes the backward op's
    arguments. Where less is sharded than the rule allows, a call warns, or if ``strict`` raises.
    With ``check``, each plan's first call is compared with the kernel on the whole arrays.
    """
    return OnArrays(rule, kernel, backward, strict, check).function()
