"""Train the block with DTensors, on four local processes or under torchrun."""

import multiprocessing
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist
from block_model import MESH, TENSORS, WEIGHTS, Kernels, OpTable, initial, loss
from block_training import Trained, compare, sharded_ops, update
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.multiprocessing.spawn import start_processes
from torch.utils._python_dispatch import TorchDispatchMode

from spmd.torch import sharded


class Traffic(TorchDispatchMode):
    """Lists the collectives that DTensor makes."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.collectives: list[tuple[str, int]] = []

    def __torch_dispatch__(
        self, op: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if DTensor in types:
            return NotImplemented
        result = op(*args, **(kwargs or {}))
        if kind := re.search(
            "all_reduce|all_gather|all_to_all|reduce_scatter", str(op)
        ):
            self.collectives.append((kind[0].replace("_", "-"), result.numel()))
        return result


def whole(tensor: Any) -> Any:
    gathered = tensor.full_tensor() if isinstance(tensor, DTensor) else tensor
    return gathered.detach().numpy()


def steps(op: OpTable, tensors: dict[str, Any]) -> Iterator[Trained]:
    weights = [tensors[name].requires_grad_() for name in WEIGHTS]
    while True:
        with Traffic() as traffic:
            total, kept = loss(op, tensors)
            gradients = torch.autograd.grad(total, weights)
            with torch.no_grad():
                update(op, tensors, gradients)
        yield Trained(
            whole(total), [*map(whole, gradients)], whole(kept), traffic.collectives
        )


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
    kernels = Kernels(torch, lambda x, key: torch.rand_like(x))
    on_mesh = steps(sharded_ops(sharded, kernels), placed)
    compare(on_mesh, lambda op: steps(op, single), torch, dist.get_rank() == 0)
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
