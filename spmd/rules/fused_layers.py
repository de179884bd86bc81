"""The layers of a transformer that come fused: norms, biases, dropout and activations.

Most keep a row's statistics in a flat vector. Then the rows split only as that can: by the
first dimension, or by a later one once a device has one index of those before it.
"""

from spmd import (
    Notation,
    SpmdError,
    TensorSpec,
    letters,
    normalize_axis,
    notation,
    rule,
)
from spmd.terms import check_rank

_RESIDUAL = "A partial would leave just some outputs partial."
_RING = "To split the hidden units, the kernel must sum over a ring of its own."


def _rows(x: TensorSpec, begin: int = -1) -> tuple[str, str]:
    """The factors that count the rows, and those of one row."""
    check_rank("x", x, lowest=2)
    dims, begin = letters(x.ndim), normalize_axis(begin, x.ndim)
    return dims[:begin], dims[begin:]


def _flat(dims: str) -> str:
    return f"({dims})" if dims else "1"


@rule("FastLayerNormInferSpmd", "FastLayerNormGradInferSpmd")
def fast_ln(x: TensorSpec, scale: TensorSpec, /, *bias: TensorSpec) -> Notation:
    return notation(
        {"x": "...k", "scale": "k", "bias": "k"},
        {"out": "...k", "mean": "...", "invvar": "..."},
        whole="k",
        linear="scale+bias",
        constant=["mean", "invvar"],
    )


@rule("RmsNormFlatInferSpmd", "RmsNormFlatGradInferSpmd")
def fused_rms_norm_ext(x: TensorSpec, scale: TensorSpec, /) -> Notation:
    rows, row = _rows(x)
    outputs = {"out": rows + row, "invvar": _flat(rows)}
    return notation(
        [rows + row, row], outputs, whole=row, linear="scale", constant=["invvar"]
    )


@rule("BiasResidualLayerNormInferSpmd", declines=_RESIDUAL)
def bias_residual_layer_norm(
    x: TensorSpec,
    bias: TensorSpec | None,
    residual: TensorSpec | None,
    norm_weight: TensorSpec | None,
    norm_bias: TensorSpec | None,
    /,
    *,
    begin_norm_axis: int,
    quant_scale: float,
) -> Notation:
    """With neither a weight nor a bias for the norm, the kernel only adds."""
    rows, row = _rows(x, begin_norm_axis)
    dims, vector = rows + row, _flat(row)
    saved = {"total": residual and dims, "mean": _flat(rows), "variance": _flat(rows)}
    return notation(
        [dims, vector, dims, vector, vector],
        {"out": dims, **saved},
        whole=row,
        linear="norm_weight+norm_bias" if norm_weight and quant_scale <= 0 else "",
        constant=list(saved),
    )


@rule("BiasDropoutLayerNormInferSpmd", declines=_RESIDUAL)
@rule("BiasDropoutLayerNormGradInferSpmd")
def bias_dropout_layer_norm(
    x: TensorSpec,
    residual: TensorSpec,
    /,
    *vectors: TensorSpec | None,
    dropout_rate: float = 0.0,
    is_test: bool = False,
    dropout_fix_seed: bool = False,
) -> Notation:
    """From a fixed seed, every shard of the rows would draw the same mask."""
    rows, row = _rows(x)
    dims = rows + row
    return notation(
        [dims, dims, row, row, row],
        [dims, dims, dims, _flat(rows), _flat(rows)],
        whole=dims if dropout_rate and dropout_fix_seed and not is_test else row,
        random=rows,
    )


@rule(
    "BiasActivationInferSpmd", declines="A partial shift or smoothing is settled first."
)
def bias_activation(
    x: TensorSpec, /, *vectors: TensorSpec | None, act_method: str
) -> Notation:
    """A gated row is the gates and then the values, so a shard of it would part the pairs."""
    if act_method in ("swiglu", "geglu"):
        return notation("...(Pk),(Pk),(Pk),k,k->...k", sizes={"P": 2}, shard="...")
    return notation("...k,k,k,k,k->...k")


@rule("PartialRopeInferSpmd", declines="The tables are not left partial.")
def partial_rope(x: TensorSpec, cos: TensorSpec, sin: TensorSpec, /) -> Notation:
    """The kernel rotates the last ``r`` numbers of each head."""
    check_rank("x", x, 4)
    check_rank("cos", cos, 4)
    if 0 <= x.shape[3] < cos.shape[3]:
        raise SpmdError(f"cos has {cos.shape[3]} columns, and a head only {x.shape[3]}")
    return notation("bshd,1s1r,1s1r->bshd", whole="d", linear="x")


@rule("PartialRopeGradInferSpmd")
def partial_rope_grad(out_grad: TensorSpec, /) -> Notation:
    return notation("bshd,1s1r,1s1r->bshd", whole="d")


@rule(
    "CrossEntropyDowncastBackwardInferSpmd",
    declines="Its result is rounded to 16 bits.",
)
def cross_entropy_backward(
    labels: TensorSpec, softmax: TensorSpec, loss_grad: TensorSpec, /
) -> Notation:
    """A label counts along all the classes."""
    return notation("...1,...v,...1->...v", whole="v")


@rule("FusedFeedForwardInferSpmd", declines=_RING)
def fused_feedforward(
    x: TensorSpec,
    first_seed: TensorSpec | None,
    second_seed: TensorSpec | None,
    /,
    *others: TensorSpec | None,
    pre_layer_norm: bool,
    is_test: bool,
    dropout1_prob: float = 0.0,
    dropout2_prob: float = 0.0,
    dropout1_fix_seed: bool = False,
    dropout2_fix_seed: bool = False,
) -> Notation:
    """The block is a norm before or after two linear layers with dropout.

    Only the statistics of the norm that runs are saved. From a seed of the kernel's own,
    every shard of the rows would draw the same mask.
    """
    rows, row = _rows(x)
    has_own_seed = (dropout1_prob and (first_seed or dropout1_fix_seed)) or (
        dropout2_prob and (second_seed or dropout2_fix_seed)
    )
    dims, hidden = rows + row, rows + "F"
    masks = [None, None] if is_test else [hidden, dims]
    statistics = [_flat(rows)] * 2
    norms = [*statistics, None, None] if pre_layer_norm else [None, None, *statistics]
    return notation(
        [dims, "1", "1", row + "F", "F", "F" + row, *[row] * 5],
        [dims, *masks, *norms, hidden, dims if pre_layer_norm else None, hidden, dims],
        shard="" if has_own_seed and not is_test else rows,
        random=None if is_test else rows,
    )


@rule("FusedFeedForwardGradInferSpmd", declines=_RING)
def fused_feedforward_grad(
    out_grad: TensorSpec, /, *, pre_layer_norm: bool
) -> Notation:
    """There is no gradient in inference."""
    return fused_feedforward(
        out_grad, None, None, pre_layer_norm=pre_layer_norm, is_test=False
    )
