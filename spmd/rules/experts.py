"""Mixtures of experts: send tokens ``s`` to ``k`` experts each, and mix what comes back."""

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import KINDS, check_ints, check_rank

_CHOICES = "A token's choices are not split, nor is just one gradient left partial."
_ROUTING = {"weights": "sk", "slots": "ks", "offsets": "e", "experts": "sk"}


def _dispatch(gate_logits: TensorSpec, y: str, sizes: dict[str, int]) -> Notation:
    """A token's slot depends on all the tokens before it, so only the width can be split."""
    check_rank("gate_logits", gate_logits, 2)
    if sizes["k"] < 1 or 0 <= gate_logits.shape[1] < sizes["k"]:
        raise SpmdError(f"k must be from 1 to the number of experts, not {sizes['k']}")
    return notation(
        ["sh", "se", "e"],
        {"y": y, **_ROUTING},
        sizes=sizes,
        shard="h",
        linear="x",
        kinds=KINDS,
        constant=list(_ROUTING),
    )


def _dispatch_grad(y: str, experts: str, **sizes: int) -> Notation:
    """Each token looks up its own slots, so tokens can be split here."""
    return notation(
        {
            "weights": "sk",
            "slots": "ks",
            "experts": "sk",
            "y_grad": y,
            "weights_grad": "sk",
        },
        ["sh", "s" + experts],
        sizes=sizes,
        shard="s",
        free="h",
        linear="y_grad+weights_grad",
        as_is=True,
    )


def _check_padded(use_pad: bool) -> None:
    if not use_pad:
        raise SpmdError("the gradient needs use_pad, to tell the number of experts")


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
    if use_pad:
        return _dispatch(gate_logits, "(ec)h", {"k": k, "c": capacity})
    return _dispatch(gate_logits, "(sk)h", {"k": k})


@rule("MoEGateDispatchGradInferSpmd", declines=_CHOICES)
def moe_gate_dispatch_grad(*, k: int, capacity: int, use_pad: bool) -> Notation:
    _check_padded(use_pad)
    return _dispatch_grad("(ec)h", "e", k=k, c=capacity)


@rule("MoEGateDispatchAutoInferSpmd")
def moe_gate_dispatch_auto(
    x: TensorSpec,
    gate_logits: TensorSpec,
    bias: TensorSpec | None,
    /,
    *,
    k: int,
    capacity: int,
    use_pad: bool,
) -> Notation:
    """Unlike that of ``moe_gate_dispatch``, ``y`` has a dimension for experts or tokens."""
    check_rank("gate_logits", gate_logits, 2)
    if not use_pad:
        return _dispatch(gate_logits, "skh", {"k": k})
    return _dispatch(gate_logits, "ech", {"k": k, "c": capacity})


@rule("MoEGateDispatchAutoGradInferSpmd", declines=_CHOICES)
def moe_gate_dispatch_auto_grad(*, k: int, capacity: int, use_pad: bool) -> Notation:
    _check_padded(use_pad)
    return _dispatch_grad("ech", "e", k=k, c=capacity)


@rule("MoEGateDispatchPermuteInferSpmd")
def moe_gate_dispatch_permute(
    x: TensorSpec,
    gate_logits: TensorSpec,
    bias: TensorSpec | None,
    /,
    *,
    k: int,
    capacity: int,
    world_size: int,
) -> Notation:
    """``y`` is ready for an all-to-all: each of ``w`` ranks holds ``l`` of the experts."""
    check_rank("gate_logits", gate_logits, 2)
    check_ints("world_size", world_size, lowest=1)
    held = max(gate_logits.shape[1] // world_size, -1)
    return _dispatch(
        gate_logits, "lwch", {"k": k, "c": capacity, "w": world_size, "l": held}
    )


@rule("MoEGateDispatchPermuteGradInferSpmd", declines=_CHOICES)
def moe_gate_dispatch_permute_grad(*, k: int) -> Notation:
    return _dispatch_grad("lwch", "(lw)", k=k)


@rule("MoECombineNoWeightInferSpmd", "MoECombineNoWeightGradInferSpmd")
def moe_combine_no_weight(
    x: TensorSpec, weights: TensorSpec, slots: TensorSpec, /
) -> Notation:
    """A weight only tells whether its slot is filled."""
    return notation("_h,sk,sk->sh", reduce={"k": "sum"}, linear="x")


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
