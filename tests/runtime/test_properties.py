"""What holds for every answer of every op in the catalogue, on seeded placements."""

import random

import pytest

from spmd import Mesh, RuleError, SpmdError, TensorSpec, get_rule
from spmd.core.operands import leaves
from spmd.engine import received
from spmd.generated import REGISTRY
from spmd.simulator.ground_truth import draw_blind
from spmd.verify.declarations import Declarations
from spmd.verify.lookup import samples_of

MESH, ORDER = Mesh((2, 3, 2)), (2, 0, 1)  # mesh dimension i becomes ORDER[i]
RENUMBERED = Mesh([MESH.shape[ORDER.index(axis)] for axis in range(3)])


def random_spec(shape, rng):
    dims, partial = [[] for _ in shape], {}
    for axis in rng.sample(range(MESH.ndim), MESH.ndim):
        use = rng.choice([None, None, "sum", "sum", "avg", "max", *range(len(shape))])
        if isinstance(use, int):
            dims[use].append(axis)
        elif use:
            partial[axis] = use
    return TensorSpec(shape, MESH, dims, partial)


def random_specs(rule, case, rng):
    """An opaque state cannot be moved, so it lies as a forward call could leave it."""
    states = rule.op.bind(case.replicated(MESH)).state_inputs
    return [
        TensorSpec(array.shape, MESH) if n in states else random_spec(array.shape, rng)
        for n, array in enumerate(case.arrays)
    ]


def renumbered(spec):
    dims = [[ORDER[axis] for axis in axes] for axes in spec.dims]
    partial = {ORDER[axis]: kind for axis, kind in spec.partial.items()}
    return TensorSpec(spec.shape, RENUMBERED, dims, partial)


def cost(given, result):
    return sum(map(received, given, leaves(result.inputs)))


def cases(op):
    rule = get_rule(op)
    return rule, [draw_blind(s, [0]) for s in samples_of(rule, Declarations())]


@pytest.mark.parametrize("op", REGISTRY.entries)
def test_answers_are_well_formed_stable_and_blind_to_numbering(op):
    (rule, found), rng = cases(op), random.Random(op)
    for case in [rng.choice(found) for _ in range(8)]:
        given = random_specs(rule, case, rng)
        result = rule(*case.with_tensors(given))
        required = leaves(result.inputs)

        assert [spec.shape for spec in required] == [spec.shape for spec in given]
        assert len(result.outputs) == len(case.signature.outputs)
        for spec in leaves(result.inputs + result.outputs):
            assert spec == TensorSpec(spec.shape, MESH, spec.dims, spec.partial)

        assert rule(*case.with_tensors(required)) == result

        moved = list(map(renumbered, given))
        again = rule(*case.with_tensors(moved))
        assert cost(moved, again) == pytest.approx(cost(given, result))


# The rank of a squeeze depends on sizes. As Paddle does, it takes a named unknown one for 1.
@pytest.mark.parametrize(
    "op", [op for op in REGISTRY.entries if not op.startswith("squeeze")]
)
def test_an_unknown_size_never_gives_a_wrong_one(op):
    (rule, found), rng = cases(op), random.Random(op)
    for case in found:
        known = random_specs(rule, case, rng)
        expected = leaves(rule(*case.with_tensors(known)).outputs)
        # As a batch size is: unknown wherever it occurs.
        hidden = next((spec.shape[0] for spec in known if spec.ndim > 1), None)
        if hidden in (None, 0, 1):
            continue
        given = [
            (
                TensorSpec([-1, *s.shape[1:]], MESH, s.dims)
                if s.shape[:1] == (hidden,)
                else s
            )
            for s in known
        ]
        try:
            outputs = leaves(rule(*case.with_tensors(given)).outputs)
        except SpmdError as error:
            assert "unknown" in str(error) and not isinstance(error, RuleError)
            continue
        for output, real in zip(outputs, expected, strict=True):
            assert output.ndim == real.ndim
            assert all(
                -1 in pair or pair[0] == pair[1]
                for pair in zip(output.shape, real.shape)
            )
