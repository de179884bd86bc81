"""Mixtures of experts: send tokens ``s`` to ``k`` experts each, and mix what comes back."""

from __future__ import annotations

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.core.spec import KINDS


@rule("MoEGateDispatchInferSpmd")
def moe_gate_dispatch(
    x: TensorSpec,
    gate_logits: TensorSpec,
    corr_bias: TensorSpec | None,
    /,
    *,
    k: int,
    capacity: int,
    use_pad: bool,
) -> Notation:
    """A token's slot depends on all the tokens before it, so only the width can be split."""
    experts = gate_logits.shape[-1] if gate_logits.ndim else -1
    if k < 1 or 0 <= experts < k:
        raise SpmdError(f"k must be from 1 to the number of experts, not {k}")
    return notation(
        f"sh,se,e->{'(ec)' if use_pad else '(sk)'}h,sk,ks,e,sk",
        sizes={"k": k, "c": capacity} if use_pad else {"k": k},
        shard="h",
        linear="0",
        kinds=KINDS,
        constant=[1, 2, 3, 4],
    )


@rule("MoEGateDispatchGradInferSpmd")
def moe_gate_dispatch_grad(*, k: int, capacity: int, use_pad: bool) -> Notation:
    """Each token looks up its own slots, so tokens can be split here.

    Declines a pending sum on just one gradient, and to split a token's choices.
    """
    if not use_pad:
        raise SpmdError("the gradient needs use_pad, to tell the number of experts")
    return notation(
        "sk,ks,sk,(ec)h,sk->sh,se",
        sizes={"k": k, "c": capacity},
        shard="s",
        free="h",
        linear="3+4",
        as_is=True,
    )


@rule("MoECombineInferSpmd", "MoECombineGradInferSpmd")
def moe_combine(
    x: TensorSpec, combine_weights: TensorSpec, scatter_index: TensorSpec, /
) -> Notation:
    """The index counts the rows of the whole x."""
    return notation("_h,sk,sk->sh", reduce={"k": "sum"}, linear="0*1")
