"""``spmd.paddle.sharded`` on four processes."""

import ctypes
import functools

import numpy as np
import paddle
import paddle.distributed as dist
from paddle.distributed.auto_parallel.api import dtensor_from_local

from examples.block.paddle_loopback import launch
from spmd import Mesh
from spmd.core.operands import leaves
from spmd.paddle import sharded
from spmd.paddle.sharding.probes import PROBES
from tests.specs import spec

from . import cases, workers

REDUCTIONS = {
    "sum": (dist.ReduceType.kRedSum, np.sum),
    "avg": (dist.ReduceType.kRedAvg, np.mean),
    "max": (dist.ReduceType.kRedMax, np.max),
}


@functools.cache
def process_mesh(shape):
    ranks = np.arange(4).reshape(-1, *shape)
    (mine,) = (mesh for mesh in ranks if dist.get_rank() in mesh)
    return dist.ProcessMesh(mine, ["a", "b"][: len(shape)])


def placements(spec):
    found = [dist.Replicate()] * spec.mesh.ndim
    for dim, axes in enumerate(spec.dims):
        for order, axis in enumerate(axes):
            found[axis] = (
                dist.Shard(dim, shard_order=order) if axes[1:] else dist.Shard(dim)
            )
    for axis, kind in spec.partial.items():
        found[axis] = dist.Partial(REDUCTIONS[kind][0])
    return found


def distribute(array, spec):
    mesh = process_mesh(spec.mesh.shape)
    coordinate = np.argwhere(mesh.mesh == dist.get_rank())[0]
    local = paddle.to_tensor(cases.shard(array, spec, coordinate))
    if not array.shape:
        return dtensor_from_local(local, mesh, placements(spec))
    return paddle.Tensor(
        local, dims=list(array.shape), process_mesh=mesh, placements=placements(spec)
    )


def whole(tensor, size=64):
    return wholes([tensor], size)[0]


def wholes(tensors, size=64):
    """Put together by numpy, since Paddle's own resharding crashes on an empty shard."""
    sent, received = np.zeros((len(tensors), size)), []
    for row, tensor in zip(sent, tensors):
        if tensor is not None:
            local = tensor._local_value().numpy()
            row[: local.ndim + local.size] = [*local.shape, *local.flat]
    dist.all_gather(received, paddle.to_tensor(sent))
    rows = np.stack([part.numpy() for part in received], 1)
    return [t if t is None else assemble(t, row) for t, row in zip(tensors, rows)]


def assemble(tensor, received):
    mesh = tensor.process_mesh
    pieces = np.empty(mesh.shape, object)
    for index, rank in np.ndenumerate(np.reshape(mesh.process_ids, mesh.shape)):
        shape, values = np.split(received[rank], [tensor.ndim])
        pieces[index] = values[: int(shape.prod())].reshape(shape.astype(int))
    order = ["shard_order=1" in str(p) for p in tensor.placements]
    axes = np.argsort(order, kind="stable")

    def join(pieces, depth):
        if depth == len(axes):
            return pieces
        parts = [join(piece, depth + 1) for piece in pieces]
        placement = tensor.placements[axes[depth]]
        if placement.is_shard():
            return np.concatenate(parts, next(filter(placement.is_shard, range(4))))
        if placement.is_partial():
            return dict(REDUCTIONS.values())[placement.reduce_type()](parts, 0)
        np.testing.assert_allclose(parts[1:], parts[:-1], atol=1e-12)
        return parts[0]

    return join(pieces.transpose(axes), 0)


def differentiate(case, function, tensors, seeds):
    wanted = [tensor for tensor in tensors if tensor.is_floating_point()]
    for tensor in wanted:
        tensor.stop_gradient = False
    outputs = case.outputs(function, tensors)
    paddle.autograd.backward(outputs, seeds)
    return outputs, [tensor.grad for tensor in wanted]


class Paddle:
    def shown(self, spec):
        return str(placements(spec))

    def holds(self, spec):
        return True

    def gradients(self, case, seeds):
        tensors = list(map(paddle.to_tensor, leaves(case.tensors)))
        seeds = list(map(paddle.to_tensor, seeds))
        _, found = differentiate(case, case.unsharded(paddle), tensors, seeds)
        return [(t * 0 if g is None else g).numpy() for t, g in zip(tensors, found)]

    def run(self, case, specs, seeds, seed_specs):
        tensors = list(map(distribute, leaves(case.tensors), specs))
        seeds = list(map(distribute, seeds, seed_specs))
        function = case.function(sharded, paddle)
        outputs, gradients = differentiate(case, function, tensors, seeds)
        found = wholes([*outputs, *gradients])
        return [str(y.placements) for y in outputs], found


class Ranks:
    """What effect_checks needs of a framework."""

    xp, probes = paddle, PROBES
    sharded = staticmethod(sharded)
    seed = staticmethod(paddle.seed)
    rank = property(lambda _: dist.get_rank())

    def put(self, array, placed, needs_gradient=False):
        tensor = distribute(array, spec(array.shape, placed))
        tensor.stop_gradient = not needs_gradient
        return tensor

    def plain(self, array, needs_gradient=False):
        return paddle.to_tensor(array, stop_gradient=not needs_gradient)

    def local(self, tensor):
        return tensor._local_value().numpy()

    def whole(self, tensor):
        if not tensor.is_dist():
            return tensor.numpy()
        return whole(tensor, size=tensor.size + tensor.ndim)

    def each_rank(self, tensor):
        found = []
        dist.all_gather(found, tensor._local_value().astype("float64"))
        return [part.numpy().tobytes() for part in found]

    def identity(self, tensor):
        return Copy.apply(tensor)

    def backward(self, tensor, seed):
        paddle.autograd.backward([tensor], [self.put(seed, "R,R")])

    def is_layer(self, value):
        return isinstance(value, paddle.nn.Layer)

    def assign(self, tensor, values):
        paddle.assign(values, tensor)
        return True

    def add_(self, tensor, values):
        return tensor.add_(values) is tensor

    def write_through_a_pointer(self, tensor, values):
        source = values.numpy()
        ctypes.memmove(tensor.data_ptr(), source.ctypes.data, source.nbytes)
        return True


class Copy(paddle.autograd.PyLayer):
    """Paddle's own clone would reshard a partial tensor."""

    @staticmethod
    def forward(ctx, tensor):
        local, mesh = tensor._local_value().clone(), tensor.process_mesh
        return dtensor_from_local(local, mesh, tensor.placements)

    @staticmethod
    def backward(ctx, gradient):
        return gradient


def work(options):
    from . import effect_checks, exchange_checks, paddle_checks

    meshes = {Mesh((2,)): None, Mesh((2, 2)): options.sample}
    checks = cases.sweeps(meshes, Paddle()) | workers.checks_in(paddle_checks)
    checks |= workers.checks_in(effect_checks, Ranks())
    checks |= workers.checks_in(exchange_checks, Ranks())
    workers.run_checks(checks, options, dist.get_rank())


if __name__ == "__main__":
    launch(work, 4, workers.options(sample=12))
