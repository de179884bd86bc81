"""The classes that Paddle's tests build their calls from."""

import copy
import subprocess
import sys

import numpy as np
import pytest

from spmd import SpmdError
from spmd.paddle import DistTensorSpec, ProcessMesh, TensorDistAttr, get_phi_spmd_rule
from tests.conftest import ROOT, require

MESH = ProcessMesh([[0, 1, 2], [3, 4, 5]])


def attr_of(*mapping):
    attr = TensorDistAttr()
    attr.dims_mapping = mapping
    attr.process_mesh = MESH
    return attr


def test_a_mesh_is_built_in_any_of_paddles_ways():
    assert (MESH.shape, MESH.ndim, MESH.size) == ([2, 3], 2, 6)
    assert (MESH.process_ids, MESH.dim_names) == ([0, 1, 2, 3, 4, 5], ["d0", "d1"])
    named = ProcessMesh(mesh=np.arange(6).reshape(2, 3), dim_names=["x", "y"])
    assert named.dim_names == ["x", "y"]
    assert {MESH, named, ProcessMesh(shape=[2, 3], process_ids=range(6))} == {MESH}
    assert MESH != ProcessMesh([[5, 4, 3], [2, 1, 0]])


def test_a_mesh_gives_its_array_and_its_sizes():
    mesh = ProcessMesh([[5, 4, 3], [2, 1, 0]], ["dp", "mp"])
    assert mesh.mesh.tolist() == [[5, 4, 3], [2, 1, 0]]
    sizes = [mesh.get_dim_size(dim) for dim in ("dp", "mp", 0, -1, None)]
    assert sizes == [2, 3, 2, 3, 1]
    for dim in ("pp", 2, -3, 0.5):
        with pytest.raises(ValueError, match=f"no dimension {dim!r}"):
            mesh.get_dim_size(dim)


def test_paddles_own_meshes_serve_and_come_back():
    real = require("paddle.distributed.fleet").auto.ProcessMesh(MESH.mesh, ["x", "y"])
    bare = require("paddle").base.core.ProcessMesh([2, 3], range(6), ["x", "y"])
    specs = [DistTensorSpec([4, 6], attr_of(0, -1)) for _ in range(3)]
    specs[0].set_process_mesh(real)
    specs[1].set_process_mesh(bare)
    _, (out,) = get_phi_spmd_rule("where").infer_forward(*copy.deepcopy(specs))
    assert real == out.process_mesh and MESH == real
    assert out == attr_of(0, -1) == out

    specs[2].set_process_mesh(type(real)([0, 1]))
    with pytest.raises(ValueError, match="y is on"):
        get_phi_spmd_rule("where").infer_forward(*specs)


@pytest.mark.parametrize(
    ("mesh", "cause"),
    [
        ([[0, 1], [2]], "rectangular"),
        ([0, [1]], "integers"),
        ([0, 0], "distinct"),
        ([], "positive"),
        (4, "nested lists"),
        (None, "a mesh, or a shape"),
    ],
)
def test_a_bad_mesh_is_refused(mesh, cause):
    with pytest.raises(SpmdError, match=cause):
        ProcessMesh(mesh)


def test_the_two_mappings_are_views_of_one():
    attr = attr_of(1, -1)
    assert attr.multi_dims_mapping == [[1], []]
    attr.multi_dims_mapping = [[], [0, 1]]
    assert attr.dims_mapping == [-1, 1]  # the longer mesh dimension, as in Paddle
    attr.dims_mapping[0] = 0
    assert attr.multi_dims_mapping == [[], [0, 1]]


def test_partial_dims_are_set_and_cleaned():
    attr = attr_of(-1, -1)
    assert not attr._is_partial()
    attr._set_partial_dims([0])
    attr._set_partial_dims([1])
    assert attr._partial_dims() == {0, 1}
    attr._clean_partial_dims([0])
    assert [attr._is_partial(d) for d in (-1, 0, 1)] == [True, False, True]
    attr._clean_partial_status()
    assert attr == attr_of(-1, -1)


def test_a_refused_change_leaves_the_attr_as_it_was():
    attr = attr_of(0, -1)
    with pytest.raises(ValueError, match="0 shards"):
        attr._set_partial_dims([1, 0])
    with pytest.raises(ValueError, match="1 is not partial"):
        attr._clean_partial_dims([1])
    with pytest.raises(TypeError, match="dims_mapping must be"):
        attr.dims_mapping = [[0], []]
    with pytest.raises(TypeError, match="ProcessMesh"):
        attr.process_mesh = [0, 1]
    assert attr == attr_of(0, -1)


def test_attrs_differ_by_mapping_partial_and_mesh():
    pending, elsewhere = attr_of(0, -1), attr_of(0, -1)
    pending._set_partial_dims([1])
    elsewhere.process_mesh = ProcessMesh([0, 1])
    for other in (attr_of(-1, 0), pending, elsewhere, TensorDistAttr(), None):
        assert attr_of(0, -1) != other


@pytest.mark.parametrize("duplicate", [DistTensorSpec, copy.copy, copy.deepcopy])
def test_a_spec_shares_nothing(duplicate):
    attr = attr_of(0, -1)
    first = DistTensorSpec([4, 6], attr)
    attr.dims_mapping = [1, 1]
    second = duplicate(first)
    second.shape = [2]
    second.set_dims_mapping([1])
    second.set_process_mesh(ProcessMesh([0, 1]))
    assert (first.shape, first.dims_mapping(), first.process_mesh()) == (
        [4, 6],
        [0, -1],
        MESH,
    )
    assert (second.shape, second.dims_mapping()) == ([2], [1])


@pytest.mark.parametrize("duplicate", [TensorDistAttr, copy.copy, copy.deepcopy])
def test_a_copy_keeps_every_attribute(duplicate):
    attr = attr_of(0, -1)
    attr.batch_dim, attr.chunk_id, attr.dynamic_dims = 1, 3, [True, False]
    attr.mark_annotated("dims_mapping")
    attr.note = ["the caller's own"]
    twin = duplicate(attr)
    attr.clear_annotated()
    attr.note.clear()
    assert (twin.batch_dim, twin.chunk_id, twin.dynamic_dims) == (1, 3, [True, False])
    assert twin.is_annotated("dims_mapping") and not attr.is_annotated("dims_mapping")
    assert twin.note == ["the caller's own"]
    assert twin == attr != attr_of(0, -1)


@pytest.mark.parametrize("kind", ["sum", "max", "prod", "any"])
def test_an_answer_tells_the_kind_of_its_partial(kind):
    x = DistTensorSpec([4, 6], attr_of(0, -1))
    _, (out,) = get_phi_spmd_rule(kind).infer_forward(x, [0], False)
    assert out.partial_status == copy.copy(out).partial_status == {0: kind}


def test_no_framework_is_imported():
    code = """
import sys, spmd.paddle as api
attr = api.TensorDistAttr()
attr.process_mesh = api.ProcessMesh([0, 1])
api.get_phi_spmd_rule("relu").infer_forward(api.DistTensorSpec([2], attr))
assert not {"paddle", "torch", "numpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
