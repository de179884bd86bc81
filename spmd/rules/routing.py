"""More ways to route tokens ``s`` to experts ``e``. Slots count all the tokens, so the
dispatching ops split the width ``h`` alone.
"""

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import KINDS, check_ints, check_rank

_CHOICES = "A token's choices are not split, nor is just one gradient left partial."
_ROUTING = {"weights": "sk", "slots": "ks", "offsets": "e", "experts": "sk"}


def _dispatch(gate_logits: TensorSpec, y: str, sizes: dict[str, int]) -> Notation:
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


def _dispatch_grad(y: str, experts: str, k: int) -> Notation:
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
        sizes={"k": k},
        shard="s",
        free="h",
        linear="y_grad+weights_grad",
        as_is=True,
    )


@rule("MoEGateDispatchAutoInferSpmd")
def moe_gate_dispatch_auto(
    x: TensorSpec,
    gate_logits: TensorSpec,
    bias: TensorSpec | None,
    /,
    *,
    k: int,
    use_pad: bool,
) -> Notation:
    """As ``moe_gate_dispatch``, but ``y`` has a dimension for the experts or the tokens."""
    check_rank("gate_logits", gate_logits, 2)
    if not use_pad:
        return _dispatch(gate_logits, "skh", {"k": k})
    tokens, experts = gate_logits.shape
    share = tokens * k // experts if tokens >= 0 and experts > 0 else -1
    return _dispatch(gate_logits, "ech", {"k": k, "c": share})


@rule("MoEGateDispatchAutoGradInferSpmd", declines=_CHOICES)
def moe_gate_dispatch_auto_grad(*, k: int, use_pad: bool) -> Notation:
    if not use_pad:
        raise SpmdError("the gradient needs use_pad, to tell the number of experts")
    return _dispatch_grad("ech", "e", k)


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
    return _dispatch_grad("lwch", "(lw)", k)


@rule("MoECombineNoWeightInferSpmd", "MoECombineNoWeightGradInferSpmd")
def moe_combine_no_weight(
    x: TensorSpec, weights: TensorSpec, slots: TensorSpec, /
) -> Notation:
    """A weight only tells whether its slot is filled."""
    return notation("_h,sk,sk->sh", reduce={"k": "sum"}, linear="x")


@rule("MoEPermuteInferSpmd", declines="A partial is settled before tokens are copied.")
def moe_permute(
    x: TensorSpec,
    scale: TensorSpec | None,
    experts: TensorSpec,
    probs: TensorSpec,
    /,
    *,
    num_experts: int,
    tokens_per_expert: Sequence[int],
    padding_alignment: int,
    do_gather: bool,
    return_expert_indices: bool = False,
    override_buffer_size: int = -1,
) -> Notation:
    """Each expert's run of the rows ``r`` is padded. A ``scale`` keeps the width whole."""
    check_ints("padding_alignment", padding_alignment, lowest=1)
    rows = sum(count + -count % padding_alignment for count in tokens_per_expert)
    gathered = "r" if do_gather else "0"
    others = {
        "rows": "se",
        "probs": "r",
        "scale": gathered + "q" if scale else "0",
        "experts": "r" if return_expert_indices else "0",
    }
    return notation(
        ["sh", "sq", "sk", "sk"],
        {"out": gathered + "h", **others},
        sizes={
            "e": num_experts,
            "r": rows if override_buffer_size < 0 else override_buffer_size,
        },
        shard="" if scale else "h",
        constant=list(others),
    )


@rule(
    "MoEUnpermuteInferSpmd", declines="A partial would leave just one output partial."
)
def moe_unpermute(
    x: TensorSpec,
    rows: TensorSpec,
    experts: TensorSpec,
    probs: TensorSpec,
    /,
    *,
    total_zipped_tokens_num: int,
    num_experts: int,
) -> Notation:
    """Each token looks up its own rows, so tokens can be split here."""
    return notation(
        ["rh", "se", "sk", "r" + "1" * (probs.ndim - 1)],
        {"out": "sh", "probs": "sk"},
        sizes={"s": total_zipped_tokens_num, "e": num_experts},
        shard="sh",
        linear="x",
        constant=["probs"],
        local=lambda piece: {"total_zipped_tokens_num": piece.size("s")},
    )


@rule("AuxLossInferSpmd", declines="A partial mask or probability is settled first.")
def cal_aux_loss(
    probs: TensorSpec,
    dispatched: TensorSpec,
    tokens_mask: TensorSpec | None,
    dispatch_tokens_mask: TensorSpec | None,
    /,
) -> Notation:
    """A sum over experts, if a mask gives the count of tokens: else the shape of probs does.

    The kernel would take a shard with one column of ``dispatched`` for the totals.
    """
    is_sum = bool(tokens_mask or dispatch_tokens_mask) and dispatched.ndim == 1
    return notation(
        ["se", "e" if dispatched.ndim == 1 else "_e", "s", "_"],
        {"loss": "", "count": "", "shares": "e"},
        reduce={"e": "sum"} if is_sum else None,
        nonempty="e",
        constant=["count", "shares"],
    )


@rule("AuxLossGradInferSpmd")
def cal_aux_loss_grad(
    probs: TensorSpec, count: TensorSpec, shares: TensorSpec, loss_grad: TensorSpec, /
) -> Notation:
    return notation(
        "se,,e,->se",
        nonempty="se",
        linear="shares*loss_grad",
        shape_only=["probs"],
        as_is=True,
    )
