import copy
import json
import pickle

import numpy as np
import pytest

from spmd import Mesh, SpmdError, TensorSpec
from spmd.core.mesh import cut, smallest_piece

MESH = Mesh((2, 3), names=("dp", "tp"))


def test_equal_meshes_are_one_object():
    assert Mesh([2, 2]) is Mesh((2, 2), device_ids=range(4))
    assert Mesh((2, 2)) != Mesh((2, 2), device_ids=[3, 2, 1, 0])
    assert Mesh((2, 3)) != MESH
    assert pickle.loads(pickle.dumps(MESH)) is MESH


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([()], "positive sizes"),
        ([(2, 0)], "positive sizes"),
        ([4], "sequence of integers"),
        ([(2.0,)], "sequence of integers"),
        ([(2, 2), ["a", "a"]], "distinct names"),
        ([(2, 2), "ab"], "strings in a sequence"),
        ([(2,), None, [0, 0]], "distinct device ids"),
    ],
)
def test_a_bad_mesh_is_refused(arguments, cause):
    with pytest.raises(SpmdError, match=cause):
        Mesh(*arguments)


@pytest.mark.parametrize(
    ("given", "read"),
    [
        (None, ((), ())),
        ((0, -1), ((0,), ())),
        ([[1, 0], []], ((1, 0), ())),
        (("tp", ("dp",)), ((1,), (0,))),
        (np.array([-1, 1]), ((), (1,))),
    ],
)
def test_dims_read_back_as_tuples(given, read):
    assert TensorSpec((4, 6), MESH, given).dims == read


@pytest.mark.parametrize(
    ("shape", "dims", "partial", "cause"),
    [
        ((4, 6), (0,), None, "has rank 2"),
        ((4, 6), (2, -1), None, "out of range"),
        ((4, 6), (-2, -1), None, "out of range"),
        ((4, 6), (0, 0), None, "used twice"),
        ((4, 6), ((1, 1), -1), None, "used twice"),
        ((4, 6), (0, -1), {0: "sum"}, "used twice"),
        ((4, 6), ("pp", -1), None, "no dimension named"),
        ((4, 6), (True, -1), None, "integers"),
        ((4, 6), None, {0: "mean"}, "one of sum, avg"),
        ((4, -2), None, None, "unknown"),
        ((4, None), None, None, "integers"),
    ],
)
def test_a_bad_spec_is_refused(shape, dims, partial, cause):
    with pytest.raises(SpmdError, match=cause):
        TensorSpec(shape, MESH, dims, partial)


def test_a_spec_is_a_value():
    shape, partial = [4, 6], {1: "max"}
    spec = TensorSpec(shape, MESH, [0, -1], partial)
    shape.clear(), partial.clear()
    assert {spec: 1}[TensorSpec((4, 6), MESH, ((0,), ()), {"tp": "max"})] == 1
    assert spec != spec.with_placement((0, -1), {1: "min"})
    assert spec == pickle.loads(pickle.dumps(spec)) == copy.deepcopy(spec)
    assert spec == eval(repr(spec))
    assert json.dumps(spec.partial) == '{"1": "max"}'


def test_a_spec_cannot_be_changed():
    spec = TensorSpec((4,), MESH, partial={0: "sum"})
    with pytest.raises(AttributeError):
        spec.shape = (5,)
    with pytest.raises(TypeError):
        spec.partial[1] = "sum"


@pytest.mark.parametrize(
    ("size", "mesh", "axes", "lengths"),
    [
        (6, (4,), (0,), [2, 2, 2, 0]),
        (5, (3,), (0,), [2, 2, 1]),
        (5, (2, 2), (0, 1), [2, 1, 1, 1]),
        (7, (2, 3), (1, 0), [2, 2, 1, 1, 1, 0]),
        (-1, (2,), (0,), [-1, -1]),
    ],
)
def test_uneven_pieces_are_cut_as_dtensor_cuts_them(size, mesh, axes, lengths):
    spec = TensorSpec((size,), Mesh(mesh), [axes])
    assert [spec.local_shape(c)[0] for c in spec.mesh.coordinates()] == lengths


def test_pieces_tile_the_tensor_and_the_smallest_is_known():
    for size in range(20):
        for axes in [(0,), (0, 1), (1, 0)]:
            pieces = {cut(size, MESH, axes, device) for device in MESH.coordinates()}
            covered = sorted(i for at, n in pieces for i in range(at, at + n))
            assert covered == list(range(size))
            assert smallest_piece(size, MESH, axes) == min(n for _, n in pieces)


def test_a_coordinate_must_be_on_the_mesh():
    with pytest.raises(SpmdError, match="no device at"):
        TensorSpec((4,), MESH).local_slices((0, 3))
