"""Train the block in Paddle's dynamic mode, on four local processes."""

from collections import Counter
from typing import Any
from unittest import mock

import paddle
import paddle.distributed as dist
from block_model import MESH, TENSORS, WEIGHTS, Ops, initial, loss
from block_training import RATE, Steps, compare, plain_ops, sharded_ops
from paddle_loopback import launch

from spmd.paddle import sharded


def whole(tensor: Any) -> Any:
    if tensor.is_dist():
        replicas = [dist.Replicate()] * len(MESH)
        tensor = dist.reshard(tensor, tensor.process_mesh, replicas)._local_value()
    return tensor.numpy()


def steps(op: Ops, tensors: dict[str, Any], counts: Counter[str]) -> Steps:
    while True:
        weights = [tensors[name] for name in WEIGHTS]
        for weight in weights:
            weight.stop_gradient = False
        # Paddle has no counter, but all of this block's traffic is asked of reshard.
        with mock.patch.object(dist, "reshard", wraps=dist.reshard) as reshard:
            total = loss(op, tensors)
            gradients = paddle.grad(total, weights)
            whole_loss = whole(total)
        counts.clear()
        for call in reshard.call_args_list:
            tensor, _, wanted = call.args
            for old, new in zip(tensor.placements, wanted):
                if old != new:
                    counts["all-reduce" if old.is_partial() else "all-gather"] += 1
        for name, weight, gradient in zip(WEIGHTS, weights, gradients):
            tensors[name] = (weight - RATE * gradient).detach()
        yield [whole_loss, *map(whole, gradients)]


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
    counts = Counter[str]()
    on_mesh = steps(sharded_ops(sharded, paddle), placed, counts)
    on_one = steps(plain_ops(paddle), single, Counter())
    compare(on_mesh, on_one, counts, dist.get_rank() == 0)


if __name__ == "__main__":
    launch(train, 4)
