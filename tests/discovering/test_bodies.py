import numpy as np
import pytest

from spmd.verify import call, floats

from .kernels import KERNELS
from .support import discovered, lost, verdict

# One for each thing that discovery finds, and each trap. The benchmark runs them all.
IN_CI = [
    "add_rms_norm",
    "biased_pool",
    "clipped_step",
    "gated_mlp",
    "linear_attention",
    "masked_cross_entropy",
    "quantise_groups",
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
