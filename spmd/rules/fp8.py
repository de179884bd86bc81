"""Ops on 8-bit floats, which carry a scale for each block of 128. A cut passes between blocks."""

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import check_rank, stretched

_BLOCK = 128
_ROUNDS = "Shares of a partial sum would each be rounded to 8 bits."
_BLOCKS = "A dimension is split only if it is whole blocks, as are its shards."


class _Blocked:
    """A dimension that splits into runs of ``unit``, which the factor ``label`` counts."""

    def __init__(self, size: int, unit: int, label: str, inner: str) -> None:
        self._unit, self._label, self._spare = unit, label, list(inner)
        self._is_aligned = size < 0 or size % unit == 0
        self._inner: dict[int, str] = {}
        self.whole = "" if self._is_aligned else label
        self.term = self.per(1) if self._is_aligned else label

    def per(self, count: int) -> str:
        """The term of a dimension that has one element for ``count`` of this one's."""
        if not self._is_aligned:
            return "_"
        if count == self._unit:
            return self._label
        length = self._unit // count
        if length not in self._inner:
            self._inner[length] = self._spare.pop()
            self.whole += self._inner[length]
        return f"({self._label}{self._inner[length]})"

    @property
    def sizes(self) -> dict[str, int]:
        return {label: length for length, label in self._inner.items()}


@rule("Fp8QuantBlockwiseInferSpmd", declines=_BLOCKS)
def fp8_quant_blockwise(
    x: TensorSpec,
    /,
    *,
    using_1x128_vec_quant: bool,
    input_transpose: bool,
    output_scale_transpose: bool,
    return_transpose_only: bool,
    using_ue8m0_scale: bool = False,
) -> Notation:
    """A scale per row pads the rows to a multiple of 4. ue8m0 packs four scales in one."""
    check_rank("x", x, 2)
    width = _BLOCK * (4 if using_ue8m0_scale else 1)
    height = 1 if using_1x128_vec_quant or using_ue8m0_scale else _BLOCK
    unit = width if input_transpose else 4 if using_1x128_vec_quant else _BLOCK
    rows = _Blocked(x.shape[0], unit, "m", "AB")
    columns = _Blocked(x.shape[1], width, "n", "CD")

    def quantized(first: _Blocked, second: _Blocked) -> list[str | None]:
        scale = [first.per(height), second.per(width)]
        order = reversed(scale) if output_scale_transpose else scale
        return [first.term + second.term, "".join(order)]

    absent: list[str | None] = [None, None]
    plain = absent if return_transpose_only else quantized(rows, columns)
    transposed = quantized(columns, rows) if input_transpose else absent
    return notation(
        [rows.term + columns.term],
        plain + transposed,
        sizes=rows.sizes | columns.sizes,
        whole=rows.whole + columns.whole,
    )


@rule("Fp8DequantInferSpmd", declines="A packed scale cannot be partial.")
def fused_act_dequant(x: TensorSpec, scale: TensorSpec, /) -> Notation:
    """``scale`` has a column for each block, or packs the scales of four in one."""
    check_rank("x", x, 2)
    check_rank("scale", scale, 2)
    for width in _BLOCK, 4 * _BLOCK:
        if x.shape[1] == width * scale.shape[1]:
            return notation("m(nB),mn->m(nB)", sizes={"B": width})
    return notation("mn,m_->mn", whole="n")


@rule("Fp8GemmBlockwiseInferSpmd", declines=_ROUNDS)
def fp8_gemm_blockwise(
    a: TensorSpec,
    a_scale: TensorSpec,
    b: TensorSpec,
    b_scale: TensorSpec,
    result: TensorSpec,
    bias: TensorSpec,
    pre_gelu: TensorSpec,
    workspace: TensorSpec,
    /,
    *,
    transa: bool,
    transb: bool,
    accumulate: bool,
    is_A_1d_scaled: bool,
    is_B_1d_scaled: bool,
) -> Notation:
    """The result is ``b @ a.T``, as cuBLAS counts by columns.

    An empty ``bias`` stands for none.
    """
    if not transa or transb:
        raise SpmdError("the kernel needs transa, and no transb")
    n, a_scales = ("n", "kn") if is_A_1d_scaled else ("(nN)", "nk")
    m, b_scales = ("m", "km") if is_B_1d_scaled else ("(mM)", "mk")
    blocks = "K" + ("" if is_A_1d_scaled else "N") + ("" if is_B_1d_scaled else "M")
    has_bias = bias.shape != (0,)
    summands = ["a_scale*b_scale"]
    if accumulate:
        summands.append("result")
    if has_bias:
        summands.append("bias")
    scratch = ["_" * pre_gelu.ndim, "_" * workspace.ndim]
    return notation(
        [
            n + "(kK)",
            a_scales,
            m + "(kK)",
            b_scales,
            m + n,
            n if has_bias else "0",
            *scratch,
        ],
        {"out": m + n, "pre_gelu": scratch[0], "workspace": scratch[1]},
        sizes=dict.fromkeys(blocks, _BLOCK),
        whole=blocks,
        reduce={"k": "sum"},
        linear="+".join(summands),
        kinds=(),
        shape_only=() if accumulate else ["result"],
        constant=["pre_gelu", "workspace"],
    )


@rule("Fp8GemmInferSpmd", declines=_ROUNDS)
def fp8_gemm(
    x: TensorSpec,
    y: TensorSpec,
    bias: TensorSpec | None,
    /,
    *,
    transpose_x: bool,
    transpose_y: bool,
    activation_type: str,
) -> Notation:
    left, right = "...km" if transpose_x else "...mk", (
        "...nk" if transpose_y else "...kn"
    )
    terms = [left, right, stretched(bias, "n")]
    if activation_type not in ("identity", ""):
        return notation(terms, ["...mn"])
    return notation(terms, ["...mn"], reduce={"k": "sum"}, linear="x*y+bias", kinds=())


@rule("WeightedSwigluQuantInferSpmd")
def weighted_swiglu_quant(x: TensorSpec, prob: TensorSpec | None, /) -> Notation:
    """A row is the gates and then the values, so a shard of it would part the pairs."""
    check_rank("x", x, 2)
    blocks = -(-x.shape[1] // (2 * _BLOCK)) if x.shape[1] >= 0 else -1
    return notation(
        ["m(Pn)", prob and "m" + "1" * (prob.ndim - 1)],
        ["mn", "mS"],
        sizes={"P": 2, "S": blocks},
        shard="m",
    )


@rule(
    "WeightedSwigluBackwardInferSpmd",
    declines="A partial input would leave just some outputs partial.",
)
def weighted_swiglu_backward(
    x: TensorSpec, out_grad: TensorSpec, probs: TensorSpec, /
) -> Notation:
    """The outputs are the two gradients, and the forward result made again."""
    return notation("...(Pn),...n,...1->...(Pn),...1,...n", sizes={"P": 2}, shard="...")
