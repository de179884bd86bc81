import ctypes

import numpy as np
import pytest

from spmd import Mesh, TensorSpec
from spmd.verify import call, floats, ints

from . import llm_kernels  # noqa: F401 - it adds to KERNELS
from .kernels import KERNELS
from .support import discovered, lost, verdict

# One for each thing that discovery finds, and each trap. `python -m tests.discovering`
# runs them all.
IN_CI = [
    "add_rms_norm",
    "adam_step",
    "awkward_names",
    "biased_pool",
    "clipped_step",
    "dynamic_rotary",
    "gated_mlp",
    "grouped_gemm",
    "grouped_rotary",
    "linear_attention",
    "masked_cross_entropy",
    "quantise_groups",
    "quantise_tiles",
    "route",
    "softmax_statistics",
    "vocabulary_lookup",
]


@pytest.mark.parametrize("name", IN_CI)
def test_a_fused_kernel_gets_a_sound_body_with_every_strategy(name):
    fused = KERNELS[name]
    found, rule = discovered(fused.signature, fused.kernel, fused.examples)
    assert rule, found.reason
    assert verdict(rule, fused).status == "sound"
    assert not list(lost(rule, fused))
    assert not [doubt for doubt in found.doubts if "hard-codes" in doubt]


def test_a_search_that_runs_out_of_time_says_so():
    fused = KERNELS["route"]
    found, rule = discovered(fused.signature, fused.kernel, fused.examples, seconds=0)
    assert not rule and "did not end in 0 s" in found.reason


def test_a_list_whose_shapes_a_kernel_takes_on_trust():
    def total(xs):
        return sum(np.resize(x, xs[0].shape) for x in xs)

    examples = [call([floats(4, 6), floats(4, 6)])]
    found, _ = discovered("total(Tensor[] xs) -> Tensor out", total, examples)
    assert "xs needs tensors of one shape" in found.source
    assert '"*...->...", linear="xs"' in found.source


def test_a_list_of_unrelated_tensors_is_refused_with_the_remedy():
    examples = [call([floats(4, 6), floats(5)])]
    found, rule = discovered("f(Tensor[] xs) -> Tensor[] out", list, examples)
    assert not rule and "placed()" in found.reason


def test_a_kernel_that_reads_past_its_table_is_still_split():
    def lookup(table, ids):
        at = ctypes.c_double.from_address
        return np.array([at(table.ctypes.data + 8 * int(i)).value for i in ids])

    examples = [call(floats(9), ints(6, high=9))]
    found, _ = discovered("f(Tensor table, Tensor ids) -> Tensor out", lookup, examples)
    assert "Splits dimension 0 of ids" in found.source, found.source or found.reason


def test_where_a_mask_puts_its_infinities_decides_a_split():
    def kernel(x):
        return np.where(x < x.mean(-1, keepdims=True), -np.inf, x)

    found, _ = discovered("f(Tensor x) -> Tensor out", kernel, [call(floats(4, 6))])
    assert 'notation("...a->...a", whole="a")' in found.source


def test_dropout_is_found_once_the_rest_is_known():
    def kernel(x, p):  # its rows cannot be split, which few draws would show
        return np.tril(np.sin(x)) * (np.random.rand(*x.shape) >= p)

    examples = [call(floats(2, 3, 4), 0.3)]
    found, _ = discovered("f(Tensor x, float p) -> Tensor out", kernel, examples)
    assert 'notation("...ab->...ab", whole="ab", random="...")' in found.source


def test_a_strategy_with_a_wrong_gradient_is_withdrawn():
    torch = pytest.importorskip("torch")

    class Normalised(torch.autograd.Function):
        """Its gradient is centred along the rows."""

        @staticmethod
        def forward(context, x):
            return torch.sin(x)

        @staticmethod
        def backward(context, gradient):
            return gradient - gradient.mean(-1, keepdim=True)

    def kernel(x):
        return Normalised.apply(torch.as_tensor(x)[:, :])

    found, rule = discovered("f(Tensor x) -> Tensor out", kernel, [call(floats(4, 6))])
    assert rule, found.reason
    assert any("but not the verifier" in doubt for doubt in found.doubts)
    x = TensorSpec((4, 6), Mesh((2, 2)), (0, 1))
    assert rule(x).inputs[0].dims[1] == ()
