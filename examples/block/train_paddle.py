"""Train the block in Paddle's dynamic mode, on four local processes."""

from collections.abc import Iterator
from typing import Any
from unittest import mock

import paddle
import paddle.distributed as dist
from block_model import MESH, TENSORS, WEIGHTS, Kernels, OpTable, initial, loss
from block_training import Trained, compare, sharded_ops, update
from paddle_loopback import launch

from spmd.paddle import sharded


def whole(tensor: Any) -> Any:
    if tensor.is_dist():
        replicas = [dist.Replicate()] * len(MESH)
        tensor = dist.reshard(tensor, tensor.process_mesh, replicas)._local_value()
    return tensor.numpy()


def steps(op: OpTable, tensors: dict[str, Any]) -> Iterator[Trained]:
    weights = [tensors[name] for name in WEIGHTS]
    for weight in weights:
        weight.stop_gradient = False
    while True:
        # Paddle has no counter, but all of this block's traffic is asked of reshard.
        with mock.patch.object(dist, "reshard", wraps=dist.reshard) as reshard:
            total, kept = loss(op, tensors)
            gradients = paddle.grad(total, weights)
            with paddle.no_grad():
                update(op, tensors, gradients)
        collectives = [
            (
                "all-reduce" if tensor.placements[0].is_partial() else "all-gather",
                tensor.size,
            )
            for (tensor, _, _), _ in reshard.call_args_list
        ]
        yield Trained(whole(total), [*map(whole, gradients)], whole(kept), collectives)


def train() -> None:
    mesh = dist.ProcessMesh([[0, 1], [2, 3]], list(MESH))
    single = {name: paddle.to_tensor(array) for name, array in initial().items()}
    placed = {
        name: dist.shard_tensor(
            single[name].clone(),
            mesh,
            [
                dist.Shard(dims.index(a)) if a in dims else dist.Replicate()
                for a in MESH
            ],
        )
        for name, (_, dims) in TENSORS.items()
    }
    kernels = Kernels(paddle, lambda x, key: paddle.rand(x.shape, x.dtype))
    on_mesh = steps(sharded_ops(sharded, kernels), placed)
    compare(on_mesh, lambda op: steps(op, single), paddle, dist.get_rank() == 0)


if __name__ == "__main__":
    launch(train, 4)
