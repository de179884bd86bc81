"""A verdict says nothing of what the samples never vary, so the catalogue's vary it all."""

import itertools

import pytest

from spmd import get_rule
from spmd.generated import REGISTRY
from spmd.simulator.ground_truth import draw_blind
from spmd.verify.coverage import unvaried
from spmd.verify.declarations import Declarations
from spmd.verify.lookup import samples_of

# What has only one valid value, in the ops whose names begin so.
FIXED = {
    # There is no gradient otherwise.
    "eigvalsh_grad": {"is_test"},
    "lu_unpack_grad": {"unpack_ludata"},
    "moe_gate_dispatch_auto_grad": {"use_pad"},
    "moe_gate_dispatch_grad": {"use_pad"},
    "norm_grad": {"is_test"},
    "cudnn_lstm_grad": {"weight_list"},
    # The kernel knows no other.
    "linear_interp": {"interp_method"},
    "lp_pool2d": {"pooling_type"},
    "masked_multihead_attention_": {"cum_offsets"},
    "fp8_gemm_blockwise_": {"transa", "transb"},
    # The wheel's CPU kernel fails on any other call.
    "dequantize_linear": {"scale"},
    "quantize_linear": {"scale"},
    "stft": {"onesided"},
    "warpctc": {"logits_length", "labels_length"},
}


def calls_of(name):
    samples = samples_of(get_rule(name), Declarations())
    return [draw_blind(sample, [0]).values for sample in samples]


def gaps(op, calls):
    """What is never varied, or only along with another attribute."""
    args = op.signature.args
    fixed = {n for start in FIXED if op.name.startswith(start) for n in FIXED[start]}
    read = [at for _, at in op.bound[1].attributes if args[at].name not in fixed]
    optional = [at for at, arg in enumerate(args) if arg.optional]
    wanted = {args[at].name for at in read + optional} - fixed
    found = [name for name in unvaried(op.signature, calls) if name in wanted]
    for at, other in itertools.permutations(read, 2):
        pairs = {(repr(values[other]), repr(values[at])) for values in calls}
        if len(pairs) == len(dict(pairs)) and args[at].name not in found:
            found.append(f"{args[at].name} follows {args[other].name}")
    return found


@pytest.mark.parametrize("name", REGISTRY.entries)
def test_what_a_body_reads_is_varied_independently(name):
    assert gaps(get_rule(name).op, calls_of(name)) == []


def test_a_gap_is_noticed():
    plain, both, *_ = calls_of("matmul")
    op = get_rule("matmul").op
    assert gaps(op, [plain]) == ["transpose_x", "transpose_y"]
    assert "transpose_x follows transpose_y" in gaps(op, [plain, both])
