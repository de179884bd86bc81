"""The classes that Paddle's tests build their calls from."""

import copy
import subprocess
import sys

import numpy as np
import pytest

from spmd import SpmdError
from spmd.paddle import DistTensorSpec, ProcessMesh, TensorDistAttr
from tests.conftest import ROOT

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


def test_no_framework_is_imported():
    code = """
import sys, spmd.paddle as api
attr = api.TensorDistAttr()
attr.process_mesh = api.ProcessMesh([0, 1])
api.get_phi_spmd_rule("relu").infer_forward(api.DistTensorSpec([2], attr))
assert not {"paddle", "torch", "numpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
