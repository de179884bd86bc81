"""Ops that round floats to a few bits, and the products of weights so rounded."""

from spmd import Notation, TensorSpec, letters, notation, rule
from spmd.terms import along, check_choice, check_rank

# The kernels interleave the bytes of neighbouring output channels, in runs of 16.
_RUN = 16
_PER_BYTE = {"weight_only_int8": 1, "weight_only_int4": 2, "llm.int8": 1}
_INTERLEAVED = "The stored weight is interleaved, so it splits only by runs of 16 rows."
_SETTLED = "A scale, and the state beside it, are never left partial."


@rule("ChannelQuantizeInferSpmd")
def channel_quantize(x: TensorSpec, /, *, quant_axis: int) -> Notation:
    """A channel's scale is the largest of its magnitudes."""
    dims = along(x.ndim, quant_axis, "C")
    return notation([dims], [dims, "C"], nonempty="C")


@rule("StraightThroughGradInferSpmd")
def straight_through_grad(out_grad: TensorSpec, /) -> Notation:
    """The gradient passes the rounding unchanged, whatever the scale was taken over."""
    return notation("...->...", linear="out_grad", as_is=True)


@rule("MovingAverageQuantizeInferSpmd", declines=_SETTLED)
def moving_average_quantize(
    x: TensorSpec,
    scale: TensorSpec,
    accum: TensorSpec | None,
    state: TensorSpec | None,
    /,
    *,
    is_test: bool,
) -> Notation:
    """In training the scale follows the largest magnitude in the whole of ``x``."""
    running = {"scale": "1", "state": state and "1", "accum": accum and "1"}
    return notation(
        ["...", "1", "1", "1"],
        {"out": "...", **running},
        whole="" if is_test else "...",
        constant=list(running),
    )


def _linear(
    x: TensorSpec, scale: TensorSpec | None, zero: TensorSpec, axis: int
) -> list[str]:
    """A negative ``axis`` means one scale for the whole tensor."""
    if axis < 0:
        return [
            letters(x.ndim),
            *["1" * t.ndim if t else "" for t in (scale, zero)],
            "1",
            "1",
        ]
    return [along(x.ndim, axis, "C"), "C", "C", "1", "1"]


@rule("QuantizeLinearInferSpmd", declines=_SETTLED)
def quantize_linear(
    x: TensorSpec,
    scale: TensorSpec | None,
    zero_point: TensorSpec,
    accum: TensorSpec | None,
    state: TensorSpec | None,
    /,
    *,
    quant_axis: int,
    is_test: bool,
    only_observer: bool,
) -> Notation:
    """In training the scale is taken anew: over each channel, or over the whole of ``x``."""
    terms = _linear(x, scale, zero_point, quant_axis)
    dims = terms[0]
    if is_test:
        linear = "x" if only_observer else ""
        return notation(terms, [dims, None, None, None], nonempty=dims, linear=linear)
    if quant_axis < 0:
        return notation(terms, [dims, "1", "1", "1"])
    return notation(terms, [dims, None, None, "C"], nonempty="C")


@rule("DequantizeLinearInferSpmd", declines=_SETTLED)
def dequantize_linear(
    x: TensorSpec,
    scale: TensorSpec | None,
    zero_point: TensorSpec,
    /,
    *running: TensorSpec | None,
    quant_axis: int,
) -> Notation:
    terms = _linear(x, scale, zero_point, quant_axis)
    return notation(terms, [terms[0], None, None, None], nonempty=terms[0])


def _channels(per_byte: int, run: int = _RUN) -> dict[str, int]:
    """The sizes of ``(nA)``, the output channels, and of ``(nB)``, the rows that hold them."""
    return {"A": run * per_byte, "B": run}


def _scales(group_size: int) -> str:
    return "(nA)" if group_size < 0 else "G(nA)"


@rule("WeightQuantizeInferSpmd", declines=_INTERLEAVED)
def weight_quantize(x: TensorSpec, /, *, algo: str, group_size: int) -> Notation:
    check_choice("algo", algo, _PER_BYTE)
    check_choice("group_size", group_size, (-1, 64, 128))
    check_rank("x", x, 2)
    sizes = _channels(_PER_BYTE[algo], _RUN // _PER_BYTE[algo])
    if group_size > 0:
        sizes["G"] = -(-x.shape[0] // group_size) if x.shape[0] >= 0 else -1
    return notation(
        ["k(nA)"], ["(nB)k", _scales(group_size)], sizes=sizes, shard="n", nonempty="n"
    )


@rule("WeightDequantizeInferSpmd", declines=_INTERLEAVED)
def weight_dequantize(
    weight: TensorSpec, scale: TensorSpec, /, *, algo: str, group_size: int
) -> Notation:
    check_choice("algo", algo, _PER_BYTE)
    sizes = _channels(_PER_BYTE[algo], _RUN // _PER_BYTE[algo])
    terms = ["(nB)k", _scales(group_size)]
    return notation(terms, ["k(nA)"], sizes=sizes, shard="n", linear="scale")


@rule(
    "WeightOnlyLinearInferSpmd", "WeightOnlyLinearGradInferSpmd", declines=_INTERLEAVED
)
def weight_only_linear(
    x: TensorSpec,
    weight: TensorSpec,
    bias: TensorSpec | None,
    scale: TensorSpec,
    /,
    *,
    weight_dtype: str,
    group_size: int,
) -> Notation:
    check_choice("weight_dtype", weight_dtype, ("int8", "int4"))
    return notation(
        ["...k", "(nB)k", "(nA)", _scales(group_size)],
        ["...(nA)"],
        sizes=_channels(2 if weight_dtype == "int4" else 1),
        shard="...n",
        linear="x*scale+bias",
    )


@rule("LlmInt8LinearInferSpmd", declines="The kernel needs runs of 16 output channels.")
def llm_int8_linear(
    x: TensorSpec, weight: TensorSpec, bias: TensorSpec | None, scale: TensorSpec, /
) -> Notation:
    """An outlier in any row keeps its whole column from being rounded, so x stays whole."""
    return notation(
        "...k,(nA)k,(nA),(nA)->...(nA)",
        sizes={"A": _RUN},
        shard="n",
        linear="scale+bias",
    )
