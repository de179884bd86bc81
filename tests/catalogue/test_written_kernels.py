"""A kernel written here shares its rule's mistakes, so the wheel's InferMeta checks its shapes.

The verifier holds each rule to its kernel's shapes, and so to these.
"""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from spmd import get_rule
from spmd.generated import REGISTRY
from spmd.simulator.data import as_list
from spmd.simulator.ground_truth import draw
from spmd.verify.declarations import Declarations
from spmd.verify.lookup import samples_of
from tests.conftest import require, require_program

from .infer_meta import InferMeta, Refused

BF16, FP8 = "bfloat16", "float8_e4m3fn"


@dataclass
class Wheel:
    """How the wheel takes a call. A float64 tensor goes as float32, unless ``dtypes`` differs."""

    name: str | None = None
    dtypes: dict = field(default_factory=dict)
    aliases: dict = field(default_factory=dict)  # its arguments, to the catalogue's
    more: dict = field(default_factory=dict)  # arguments that the catalogue's op lacks
    refuses: str | None = None  # matches its message for valid calls that it refuses
    asks_absent: bool = True  # whether it wants outputs that the call does not produce
    wrong: tuple = ()  # the outputs whose shape it can get wrong


UNSET = "MetaTensor is not initialized"  # it reads an optional that is absent
IN_THE_WHEEL = {
    "dequantize_linear": Wheel(refuses=UNSET),
    "fp8_gemm_blockwise_": Wheel(dtypes={"A": FP8, "B": FP8, "input_result": BF16}),
    "fp8_quant_blockwise": Wheel(dtypes={"x": BF16}),
    "fused_act_dequant": Wheel(dtypes={"x": FP8}),
    "fused_bias_dropout_residual_layer_norm_grad": Wheel(refuses=f"{UNSET}|is_test"),
    "fused_gemm_epilogue": Wheel(refuses="should be multiple of", asks_absent=False),
    "fused_gemm_epilogue_grad": Wheel(aliases={"activation_grad": "activation"}),
    "fused_rms_norm": Wheel("fast_rms_norm"),
    "fused_rms_norm_grad": Wheel("fast_rms_norm_grad", aliases={"y_grad": "out_grad"}),
    "fused_swiglu_weighted_bwd": Wheel(dtypes={"o1": BF16, "do2_s": BF16}),
    "fused_weighted_swiglu_act_quant": Wheel(dtypes={"x": BF16}),
    "instance_norm_grad": Wheel(aliases={"bias": "scale"}),
    "moe_permute": Wheel(dtypes={"hidden_states": BF16}),
    "moe_unpermute": Wheel(dtypes={"hidden_states_unzipped": BF16}),
    "multiply_triple_grad": Wheel(refuses=UNSET),
    "nanmedian_grad": Wheel(aliases={"out": "out_grad"}),
    "put_along_axis_grad": Wheel(wrong=("values_grad",)),  # it gives the indices' shape
    "quantize_linear": Wheel(refuses=UNSET),
    "repeat_interleave": Wheel(more={"output_size": -1}),
    "repeat_interleave_grad": Wheel(more={"output_size": -1}),
    "rms_norm": Wheel("fused_rms_norm_quant"),
    "rms_norm_grad": Wheel("fused_rms_norm_quant_grad"),
    "tril_triu": Wheel("tril"),
    "tril_triu_grad": Wheel("tril_grad"),
    "unique": Wheel(more={"is_sorted": True}),
    "weight_only_linear_grad": Wheel(refuses="only support per-channel"),
    "where": Wheel(refuses="should be same"),  # Paddle broadcasts before the op
}

# Gradients that the wheel makes of other ops, and so has no InferMeta for.
COMPOSED = {f"{op}_grad" for op in ("assign", "cast", "conj", "scale", "sign")} | {
    f"{op}_double_grad"
    for ops in (
        "bmm concat expand gather_nd maximum mean minimum slice squeeze stack sum",
        "tile unsqueeze where",
    )
    for op in ops.split()
}
UNASKED = {
    "einsum": "Paddle's kernel gives the shapes, and its InferMeta crashes on some",
    "number_count": "its InferMeta gives the input's shape, not a count per number",
    "moe_gate_dispatch_auto": "its InferMeta ignores capacity, to which y is padded",
}
CHECKED_FIRST = "Paddle's kernel gives the shapes, once the call is known to be valid"
UNASKED |= {
    op: CHECKED_FIRST
    for op in ("as_strided", "embedding_grad", "gather_grad", "index_put")
    + tuple(f"index_elementwise_{op}" for op in ("get", "put", "put_with_tensor"))
}


@pytest.fixture(scope="module")
def infer_meta(tmp_path_factory):
    folder = tmp_path_factory.mktemp("infer_meta")
    return InferMeta(require("paddle"), require_program("g++"), folder)


def is_in_the_wheel(infer_meta, name):
    """Whether the wheel has the op, or one that it is a gradient of."""
    forward = REGISTRY.entries[name].forward
    has_it = name in IN_THE_WHEEL or infer_meta.has(name)
    return has_it or bool(forward and is_in_the_wheel(infer_meta, forward))


def written_samples(name):
    samples = samples_of(get_rule(name), Declarations())
    return [s for s in samples if s.judge == "declared kernel" and not s.unverified]


def arguments_of(case, wheel):
    def described(name, value):
        if isinstance(value, list):
            return [described(name, item) for item in value]
        if not isinstance(value, np.ndarray):
            return value
        dtype = value.dtype.name.replace("float64", "float32")
        return value.shape, wheel.dtypes.get(name, dtype)

    names = (arg.name for arg in case.signature.args)
    ours = {name: described(name, value) for name, value in zip(names, case.values)}
    return ours | {theirs: ours[n] for theirs, n in wheel.aliases.items()} | wheel.more


def shape_pairs(infer_meta, sample):
    """For each output that both sides give: its name, the kernel's shape and the wheel's."""
    wheel = IN_THE_WHEEL.get(sample.op.name, Wheel())
    try:
        case = draw(sample, [0])
    except NotImplementedError:  # a random call, which no kernel judges
        return
    outputs = [as_list(entry) for entry in case.expected]
    counts = [len(arrays) or int(wheel.asks_absent) for arrays in outputs]
    name = wheel.name or sample.op.name
    try:
        answer = infer_meta.shapes(name, arguments_of(case, wheel), counts)
    except Refused as refusal:
        if wheel.refuses and re.search(wheel.refuses, str(refusal)):
            return
        raise
    for output, arrays, shapes in zip(case.signature.outputs, outputs, answer):
        for array, shape in zip(arrays, shapes):
            if (
                array is not None
                and shape is not None
                and output.name not in wheel.wrong
            ):
                yield output.name, array.shape, shape


def mismatches(pairs):
    return [
        (name, ours, theirs)
        for name, ours, theirs in pairs
        if len(ours) != len(theirs)
        or any(m not in (n, -1) for n, m in zip(ours, theirs))
    ]


@pytest.mark.parametrize(
    "name", [n for n in REGISTRY.entries if n not in UNASKED and written_samples(n)]
)
def test_a_written_kernel_gives_the_wheels_shapes(infer_meta, name):
    if name in COMPOSED:
        assert not infer_meta.has(name)
        return
    if not is_in_the_wheel(infer_meta, name):
        pytest.skip("the op is not Paddle's")
    pairs = [
        p for sample in written_samples(name) for p in shape_pairs(infer_meta, sample)
    ]
    assert pairs and not mismatches(pairs)


def test_a_wrong_shape_is_noticed(infer_meta):
    sample = written_samples("moe_combine_grad")[0]

    def summed(*values):
        x_grad, unsummed = sample.kernel(*values)
        return x_grad, unsummed.sum(-1)

    pairs = shape_pairs(infer_meta, replace(sample, kernel=summed))
    [(name, ours, theirs)] = mismatches(pairs)
    assert (name, ours) == ("combine_weights_grad", theirs[:2])
