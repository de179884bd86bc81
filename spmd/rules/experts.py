"""Mixtures of experts: send tokens ``s`` to ``k`` experts each, and mix what comes back."""

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import KINDS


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
    routing = {"weights": "sk", "slots": "ks", "offsets": "e", "experts": "sk"}
    return notation(
        ["sh", "se", "e"],
        {"y": "(ec)h" if use_pad else "(sk)h", **routing},
        sizes={"k": k, "c": capacity} if use_pad else {"k": k},
        shard="h",
        linear="x",
        kinds=KINDS,
        constant=list(routing),
    )


@rule(
    "MoEGateDispatchGradInferSpmd",
    declines="A token's choices are not split, nor is just one gradient left partial.",
)
def moe_gate_dispatch_grad(*, k: int, capacity: int, use_pad: bool) -> Notation:
    """Each token looks up its own slots, so tokens can be split here."""
    if not use_pad:
        raise SpmdError("the gradient needs use_pad, to tell the number of experts")
    routing = {"weights": "sk", "slots": "ks", "experts": "sk"}
    return notation(
        {**routing, "y_grad": "(ec)h", "weights_grad": "sk"},
        {"x_grad": "sh", "gate_logits_grad": "se"},
        sizes={"k": k, "c": capacity},
        shard="s",
        free="h",
        linear="y_grad+weights_grad",
        as_is=True,
    )


@rule("MoECombineInferSpmd", "MoECombineGradInferSpmd")
def moe_combine(
    x: TensorSpec, combine_weights: TensorSpec, scatter_index: TensorSpec, /
) -> Notation:
    """The index counts the rows of the whole x."""
    return notation("_h,sk,sk->sh", reduce={"k": "sum"}, linear="x*combine_weights")


@rule(
    "MoECombineUnsummedGradInferSpmd",
    declines="A partial x or weight would leave just one gradient partial.",
)
def moe_combine_unsummed_grad(
    x: TensorSpec, weights: TensorSpec, slots: TensorSpec, y_grad: TensorSpec, /
) -> Notation:
    """This kernel leaves it to the caller to sum the weights' gradient over the width."""
    return notation(
        "Rh,sk,sk,sh->Rh,skh",
        reduce={"sk": "sum"},
        whole="R",
        linear="y_grad",
        as_is=True,
    )
