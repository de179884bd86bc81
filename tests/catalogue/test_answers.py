"""Answers at the sizes of real models, which no sample is large enough to ask for."""

import numpy as np
import pytest

from spmd import Mesh, SpmdError, TensorSpec, get_rule
from spmd.core.text import format_placement, parse_tensor

MESH = Mesh((4,))


def ask(op, *args, **kwargs):
    """A string that begins with a shape is a tensor."""

    def read(value):
        if isinstance(value, str) and value.startswith("["):
            return parse_tensor(value, MESH)
        is_tensors = isinstance(value, list) and isinstance(value[0], str)
        return [*map(read, value)] if is_tensors else value

    return get_rule(op)(*map(read, args), **kwargs)


def placed(tensors):
    return " ".join(format_placement(t) if t else "-" for t in tensors)


Q, KV = "[8192,32,128] S1", "[8192,8,128] S1"
V3 = (0.1, True, -1, -1, 0.0, 1, False, False, 0)
FP8_GEMM = (True, False, False, False, True, 112, False, True)


@pytest.mark.parametrize(
    ("op", "args", "outputs"),
    [
        (
            "flash_attn_v3",
            ["[2,4096,32,128] S2", *["[2,4096,8,128] S2"] * 2, *[None] * 4, *V3],
            "S2 S1",
        ),
        (
            "flash_attn_unpadded",
            [Q, KV, KV, "[5] R", "[5] R", None, None, 4096, 4096, 0.1],
            "S1 - S0 R",
        ),
        ("masked_fill", ["[8,32,512,512] S1", "[8,1,512,512] R", "[] R"], "S1"),
        ("fast_ln", ["[2,4096,1024] S1", "[1024] R", "[1024] R", 1e-5], "S1 S1 S1"),
        (
            "batched_gemm",
            ["[4096,1024] S0", "[8,1024,256] S0", [512] * 8, False, False],
            "S0",
        ),
        (
            "fp8_gemm_blockwise_",
            ["[1024,4096] S1", "[8,32] S1", "[512,4096] S1", "[32,512] S0"]
            + ["[512,1024] R", "[0] R", "[0] R", "[64] R", *FP8_GEMM],
            "P(sum) R R",
        ),
        (
            "weight_only_linear",
            ["[2,16,4096] R", "[2048,4096] S0", None, "[4096] S0", "int4"],
            "S2",
        ),
        (
            "matmul_double_grad",
            ["[64,32] S0", "[32,16] R", "[64,16] S0", "[64,32] S0", "[32,16] R"],
            "S0 P(sum) S0",
        ),
    ],
)
def test_the_usual_parallelism_moves_nothing(op, args, outputs):
    answer = ask(op, *args)
    given = [a.split()[1] for a in args if isinstance(a, str) and a.startswith("[")]
    assert placed(filter(None, answer.inputs)) == " ".join(given)
    assert placed(answer.outputs) == outputs


@pytest.mark.parametrize(("columns", "kept"), [(1024, "S1"), (768, "R"), (1000, "R")])
def test_no_cut_passes_through_a_block_of_one_scale(columns, kept):
    flags = (True, False, False, False, False, True, False)
    answer = ask("fp8_quant_blockwise", f"[6,{columns}] S1", 0.0, *flags)
    assert placed(answer.inputs) == kept


def test_each_device_is_told_the_strides_of_its_shard():
    """``x[ids]``, for a table of float32 that is split by columns."""
    view = ([16, 1024], [0, 1], [50000, -1, 16, 1], [4096])
    answer = ask("index_elementwise_get", "[50000,1024] S1", ["[16] R"], *view)
    assert placed(answer.outputs) == "S1"
    local = answer.local_attrs((3,))
    assert [list(local[name]) for name in ("input_dims", "index_stride")] == [
        [16, 256],
        [1024],
    ]


def test_a_view_whose_rows_overlap_is_not_split():
    answer = ask("as_strided", "[8,8] S1", [7, 8], [7, 1])
    assert placed(answer.inputs) == "R"


def test_the_weights_gradient_of_moe_combine_is_not_summed_over_the_width():
    answer = ask("moe_combine_grad", "[12,4] S1", "[6,2] R", "[6,2] R", "[6,4] S1")
    assert answer.outputs[1] == TensorSpec((6, 2, 4), MESH, (-1, -1, 0))


def test_a_returned_softmax_is_padded_and_keeps_the_queries_whole():
    q, k = "[1,200,1,64] S1", "[1,64,1,64] R"
    answer = ask("flash_attn", q, k, k, None, None, return_softmax=True)
    assert answer.outputs[1] == TensorSpec((1, 1, 256, 128), MESH)


def test_a_partial_sum_does_not_pass_through_nansum():
    shares = np.array([[np.nan], [3.0]])
    assert np.nansum(shares.sum(0)) != sum(map(np.nansum, shares))
    assert placed(ask("nansum", "[1] P(sum)").inputs) == "R"


@pytest.mark.parametrize(
    ("op", "args", "cause"),
    [
        ("batched_gemm", ["[6,4] R", "[2,4,4] R", [1, 4], False, False], "must be 5"),
        ("batched_gemm", ["[6,4] R", "[6,4] R", [6], True, True], "cannot both"),
        ("weight_quantize", ["[64,24] R"], "a multiple of 16"),
        ("segment_pool", ["[4,2] R", "[4] R", "PROD"], "pooltype must be one of"),
        ("fc", ["[4,2] R", "[2,2] R", None, 2], "in_num_col_dims must be one of 1"),
        ("as_strided", ["[4] R", [2, 2], [1]], "strides has 1 element"),
    ],
)
def test_an_invalid_call_is_refused_with_its_cause(op, args, cause):
    with pytest.raises(SpmdError, match=cause):
        ask(op, *args)
