"""Run a kernel on Paddle's distributed tensors, as its rule says."""

from __future__ import annotations

from ...core.signature import Kernel
from ...op import Rule


def sharded(
    rule: Rule,
    kernel: Kernel,
    backward: Kernel | None = None,
    *,
    strict: bool = False,
    check: bool = False,
) -> Kernel:
    """A differentiable function of the op's YAML arguments, for dynamic mode.

    ``kernel`` gets them all by position: local tensors, and that device's attributes. Paddle
    differentiates it, unless there is a ``backward`` kernel, which takes the backward op's
    arguments. Where less is sharded than the rule allows, this warns, or if ``strict`` raises.
    With ``check``, each plan's first call is compared with the kernel on the gathered tensors.
    """
    from .adapter import OnDistTensors  # the rest of spmd.paddle needs no paddle

    return OnDistTensors(rule, kernel, backward, strict, check).function()
