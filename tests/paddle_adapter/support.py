"""Calls in Paddle's form, made from the engine's specs, for the adapter or the wheel."""

import numpy as np

import spmd.paddle
from spmd import Mesh, TensorSpec
from tests.specs import short, spec


def dist_spec(tensor, api=spmd.paddle):
    """A TensorSpec, a sequence of them or None, as `api` takes it."""
    if isinstance(tensor, (list, tuple)):
        return [dist_spec(item, api) for item in tensor]
    if tensor is None:
        return api.DistTensorSpec()
    attr = api.TensorDistAttr()
    attr.process_mesh = api.ProcessMesh(
        np.arange(tensor.mesh.size).reshape(tensor.mesh.shape)
    )
    attr.multi_dims_mapping = [list(axes) for axes in tensor.dims]
    attr._set_partial_dims(list(tensor.partial))
    if api is spmd.paddle:  # only a rule's answer can hold another kind than a sum
        attr._partial.update(tensor.partial)
    return api.DistTensorSpec(list(tensor.shape), attr)


def tensor(shape, placement="R", mesh=None):
    return dist_spec(spec(shape, placement, mesh))


def strict_spec(attr, shape=None):
    """An attr of the adapter or the wheel as a TensorSpec. The wheel's partials are sums."""
    dims = attr.multi_dims_mapping
    partial = getattr(attr, "partial_status", None) or attr._partial_dims()
    sizes = [-1] * len(dims) if shape is None else shape
    return TensorSpec(sizes, Mesh(attr.process_mesh.shape), dims, partial)


def shown(entry):
    """An answer of the adapter, spelt as tests.specs does; None for an empty attr."""
    if isinstance(entry, (list, tuple)):
        return [shown(item) for item in entry]
    return None if entry.process_mesh is None else short(strict_spec(entry))


def forward(name, *args):
    return shown(spmd.paddle.get_phi_spmd_rule(name).infer_forward(*args))


def backward(name, *args):
    return shown(spmd.paddle.get_phi_spmd_rule(name).infer_backward(*args))
