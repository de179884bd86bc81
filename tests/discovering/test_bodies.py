import numpy as np
import pytest

from spmd.discover.formulas import Formula, find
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
    assert "'*...->...', linear='xs'" in found.source


@pytest.mark.parametrize(
    "source",
    [
        "n // 2",
        "n * k",
        "2 * n - k + 1",
        "min(n, k)",
        "(n + k - 1) // k",
        "(n - k) // s + 1",
    ],
)
def test_a_size_is_found_as_a_person_would_write_it(source):
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(1, top, 50) for name, top in zip("nks", (30, 9, 4))}
    atoms = [Formula(name, c, (name,) * (name == "n")) for name, c in columns.items()]
    target = eval(source, {"min": np.minimum, **columns})
    assert find(target, atoms).source == source
    assert find(rng.integers(1, 30, 50), atoms) is None
