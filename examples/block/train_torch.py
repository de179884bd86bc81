"""Train the block with DTensors, on four local processes or under torchrun."""

import multiprocessing
import os
import sys
import tempfile
from collections import Counter
from typing import Any

import torch
import torch.distributed as dist
from block_model import MESH, TENSORS, WEIGHTS, Ops, initial, loss
from block_training import RATE, Steps, compare, plain_ops, sharded_ops
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode
from torch.multiprocessing.spawn import start_processes

from spmd.torch import sharded


def whole(tensor: Any) -> Any:
    return (tensor.full_tensor() if isinstance(tensor, DTensor) else tensor).detach()


def steps(op: Ops, tensors: dict[str, Any], counts: Counter[str]) -> Steps:
    weights = [tensors[name].requires_grad_() for name in WEIGHTS]
    while True:
        with CommDebugMode() as mode:  # type: ignore[no-untyped-call]
            total = loss(op, tensors)
            gradients = torch.autograd.grad(total, weights)
            whole_loss = whole(total)
            with torch.no_grad():
                for weight, gradient in zip(weights, gradients):
                    weight -= RATE * gradient
        counts.clear()
        for collective, count in mode.get_comm_counts().items():
            counts[collective.__name__.replace("_", "-")] += count
        yield [whole_loss.numpy(), *(whole(g).numpy() for g in gradients)]


def train(rank: int = -1, rendezvous: str | None = None, count: int = -1) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", rendezvous, rank=rank, world_size=count)
    mesh = init_device_mesh("cpu", tuple(MESH.values()), mesh_dim_names=tuple(MESH))
    single = {name: torch.tensor(array) for name, array in initial().items()}
    placed = {
        name: distribute_tensor(
            single[name].clone(),
            mesh,
            [Shard(dims.index(axis)) if axis in dims else Replicate() for axis in MESH],
        )
        for name, (_, dims) in TENSORS.items()
    }
    counts = Counter[str]()
    on_mesh = steps(sharded_ops(sharded, torch), placed, counts)
    on_one = steps(plain_ops(torch), single, Counter())
    compare(on_mesh, on_one, counts, dist.get_rank() == 0)
    dist.destroy_process_group()


if __name__ == "__main__" and "RANK" in os.environ:
    train()
elif __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    multiprocessing.set_forkserver_preload(["spmd.torch", "torch._dynamo"])
    with tempfile.TemporaryDirectory() as folder:
        start_processes(  # type: ignore[no-untyped-call]
            train, (f"file://{folder}/rendezvous", 4), 4, start_method="forkserver"
        )
