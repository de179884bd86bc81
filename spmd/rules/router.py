"""Sort tokens ``s`` by their experts ``e``, sort them back, and measure the experts' load."""

from collections.abc import Sequence

from spmd import Notation, TensorSpec, notation, rule
from spmd.terms import check_ints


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
    """The loss sums over experts only if a mask counts the tokens, and not the shape.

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
