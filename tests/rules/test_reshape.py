"""Changes of shape, against numpy, with sizes that are unknown or zero too."""

import math
import random

import numpy as np
import pytest

from spmd import Mesh, SpmdError, TensorSpec, get_rule
from spmd.core.mesh import cut
from spmd.op import Op
from tests.specs import placements, short, spec

MESHES = [Mesh((2,)), Mesh((3,)), Mesh((4,)), Mesh((2, 2)), Mesh((2, 3))]


def random_shapes(rng):
    """Two ways to group the same primes."""
    primes = rng.choices([2, 2, 3, 5], k=rng.randint(1, 5))
    for _ in range(2):
        shape = [1] * rng.randint(1, 4)
        places = rng.choices(range(len(shape)), k=len(primes))
        for place, prime in zip(
            sorted(places) if rng.random() < 0.7 else places, primes
        ):
            shape[place] *= prime
        yield shape


def randomly_placed(rng, shape, mesh):
    dims = [[] for _ in shape]
    for axis in rng.sample(range(mesh.ndim), mesh.ndim):
        rng.choice(dims).append(axis)
    return TensorSpec(shape, mesh, dims)


def piece_of(array, placed, device):
    cuts = (cut(n, placed.mesh, a, device) for n, a in zip(array.shape, placed.dims))
    return array[tuple(slice(start, start + length) for start, length in cuts)]


@pytest.mark.parametrize("unknown", [0, 0.4])
def test_reshaping_the_pieces_gives_the_pieces_of_the_reshaped(unknown):
    rng, kept = random.Random(0), 0
    for _ in range(500):
        old, new = random_shapes(rng)
        target = [0 if old[i : i + 1] == [n] else n for i, n in enumerate(new)]
        if rng.random() < 0.6:
            target[rng.randrange(len(new))] = -1
        mesh = rng.choice(MESHES)
        told = [-1 if rng.random() < unknown else n for n in old]
        forward = get_rule("reshape")(randomly_placed(rng, told, mesh), target)
        (x,), (out,) = forward.inputs, forward.outputs
        assert out.ndim == len(new)
        assert all(n == m or (n == -1 and -1 in told) for n, m in zip(out.shape, new))
        out_grad = randomly_placed(rng, out.shape, mesh)
        backward = get_rule("reshape_grad")(x, out_grad)
        kept += any(out.dims)

        before = np.arange(math.prod(old)).reshape(old)
        after = before.reshape(new)
        for device in mesh.coordinates():
            piece, wanted = piece_of(before, x, device), piece_of(after, out, device)
            assert piece.size == wanted.size
            if piece.size:
                local = forward.local_attrs(device)["shape"]
                shape = [n or piece.shape[i] for i, n in enumerate(local)]
                assert np.array_equal(piece.reshape(shape), wanted)
            assert np.array_equal(
                piece_of(after, backward.inputs[1], device).ravel(),
                piece_of(before, backward.outputs[0], device).ravel(),
            )
    assert kept > 80


@pytest.mark.parametrize(
    "old, given, target, new, placement",
    [
        ((-1, 8), "S0", [0, 2, 4], (-1, 2, 4), "S0"),
        ((-1, 8), "S0", [-1, 2, 4], (-1, 2, 4), "S0"),
        ((-1, -1, 8), "S2", [0, 0, 4, 2], (-1, -1, 4, 2), "S2"),
        ((-1, -1, 8), "S2", [-1, 8], (-1, 8), "S1"),
        ((-1, 3, 8), "S2", [-1, 2, 8], (-1, 2, 8), "S2"),
        ((-1, 4), "S0", [-1, 2], (-1, 2), "R"),  # the rows may not be cut evenly
        ((0, 4), "P", [-1, 2], (0, 2), "P"),
        ((4, 0), "R", [0, 4], (0, 4), "R"),
        ((3, 0, 4), "R", [0, -1, 2], (0, 6, 2), "R"),
    ],
)
def test_unknown_and_zero_sizes(old, given, target, new, placement):
    (out,) = get_rule("reshape")(spec(old, given), target).outputs
    assert (out.shape, short(out)) == (new, placement)
    (x_grad,) = get_rule("reshape_grad")(spec(old), out).outputs
    assert (x_grad.shape, short(x_grad)) == (old, "R" if placement == "R" else given)


@pytest.mark.parametrize(
    "old, target",
    [
        ((4, 6), [5, -1]),
        ((4, 6), [-1, -1]),
        ((4, 6), [-2, 12]),
        ((4, 6), [4, 6, 0]),
        ((-1, 4), [0, 3]),
        ((-1, 4), [3, 3]),
        ((0, 4), [2, 2]),
        ((0, 4), [0, -1, 3]),
    ],
)
def test_a_shape_that_cannot_fit_is_refused(old, target):
    with pytest.raises(SpmdError, match="shape"):
        get_rule("reshape")(spec(old), target)


def test_a_full_target_tells_the_unknown_size():
    assert get_rule("reshape")(spec((-1, 4), "S0"), [24]).outputs == (
        spec((24,), "S0"),
    )


def test_flatten_gathers_uneven_pieces():
    assert short(get_rule("flatten")(spec((6, 4), "S0", (4,)), 0, 1).outputs) == ["R"]
    assert short(get_rule("flatten")(spec((8, 4), "S0", (4,)), 0, 1).outputs) == ["S0"]


@pytest.mark.parametrize("shape", [(2,), (2, 2), (2, 1, 3), (3, 5), (4, 2, 1)])
@pytest.mark.parametrize("axis", [[], [0], [0, -1]])
def test_squeeze_drops_the_same_dimensions_on_every_device(shape, axis):
    rng = random.Random(0)
    for mesh in MESHES * 3:
        result = get_rule("squeeze")(randomly_placed(rng, shape, mesh), axis)
        for device in mesh.coordinates():
            piece = result.inputs[0].local_shape(device)
            named = [a % len(shape) for a in result.local_attrs(device)["axis"]]
            left = [
                n for i, n in enumerate(piece) if n != 1 or (named and i not in named)
            ]
            assert tuple(left) == result.outputs[0].local_shape(device)


@pytest.mark.parametrize(
    "rule, old, attribute, new",
    [
        ("Reshape", (4, 6), [4, 2, 3], (4, 2, 3)),
        ("Squeeze", (4, 1, 6), [1], (4, 6)),
        ("Squeeze", (4, 1, 0), [1], (4, 0)),
        ("UnsqueezeWithXShape", (4, 6), [-1], (4, 6, 1)),
        ("UnsqueezeWithXShape", (4, 0), [-1], (4, 0, 1)),
    ],
)
def test_xshape_lies_as_x_does_and_stands_in_for_it(rule, old, attribute, new):
    name = "shape" if rule == "Reshape" else "axis"
    signature = f"f(Tensor x, int[] {name}) -> Tensor out, Tensor xshape"
    forward = Op(signature, rule=f"{rule}InferSpmd", body="spmd.rules.reshape")
    backward = Op(
        f"f_grad(Tensor xshape, Tensor out_grad, int[] {name}) -> Tensor x_grad",
        forward=signature,
        rule=f"{rule}GradInferSpmd",
        body="spmd.rules.reshape",
    )
    x = spec(old, "S0,P")
    result = forward.infer(x, attribute)
    out, xshape = result.outputs
    assert (out.shape, xshape.shape) == (new, (0, *old))
    assert placements(result) == (["S0,P"], ["S0,P", "S1,R"])
    assert backward.infer(xshape, out, attribute).outputs == (x,)


def test_an_unknown_batch_is_not_merged_as_it_lies():
    """Were it 3, two devices would hold 8 and 4 of the 12 rows, where S0 means 6 and 6."""
    known = spec((3, 4, 8), "S0")
    assert [known.local_shape(c)[0] * 4 for c in [(0,), (1,)]] == [8, 4]
    for batch, kept in [(-1, False), (3, False), (4, True)]:
        [out] = get_rule("reshape")(spec((batch, 4, 8), "S0"), [-1, 8]).outputs
        assert bool(out.dims[0]) == kept
