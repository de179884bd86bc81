"""Train a small box head on a 2x2 mesh, and compare each step with one process's.

Run by itself it starts four local processes. Under torchrun it is one of them.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
from roi_ops import roi_align, roi_align_grad
from torch import Tensor
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode
from torch.multiprocessing.spawn import start_processes

import spmd.torch
from generated import get_rule

STEPS, RATE = 5, 0.05
IMAGES, CHANNELS, SIDE, BOXES, BINS = 2, 8, 12, 10, 3

Tensors = dict[str, Tensor]
TRAINED = ("features", "head")
# Boxes are split over the mesh's first dimension, and channels over its second.
PLACEMENTS = {
    "features": [Replicate(), Shard(1)],
    "head": [Replicate(), Shard(0)],
    "boxes": [Shard(0), Replicate()],
    "targets": [Shard(0), Replicate()],
}


def initial() -> Tensors:
    torch.manual_seed(0)
    corners = (torch.rand(BOXES, 4) + torch.tensor([0, 0, 1, 1])) * SIDE / 2
    tensors = {
        "features": torch.randn(IMAGES, CHANNELS, SIDE, SIDE),
        "head": torch.randn(CHANNELS * BINS * BINS, 4) / CHANNELS,
        "boxes": torch.column_stack([torch.arange(BOXES) % IMAGES, corners]),
        "targets": torch.randn(BOXES, 4),
    }
    return {name: tensor.double() for name, tensor in tensors.items()}


def step(tensors: Tensors) -> list[Tensor]:
    """Descend once, and return the loss and the gradients."""
    trained = [tensors[name].requires_grad_() for name in TRAINED]
    pooled = roi_align(tensors["features"], tensors["boxes"], BINS)
    errors = pooled.flatten(1) @ tensors["head"] - tensors["targets"]
    loss = errors.square().sum() / BOXES
    gradients = torch.autograd.grad(loss, trained)
    with torch.no_grad():
        for tensor, gradient in zip(trained, gradients):
            tensor -= RATE * gradient
    return [loss.detach(), *gradients]


def collectives_in_the_op(tensors: Tensors) -> int:
    features = tensors["features"].detach().requires_grad_()
    with CommDebugMode() as mode:  # type: ignore[no-untyped-call]
        pooled = roi_align(features, tensors["boxes"], BINS)
        torch.autograd.grad(pooled, features, torch.ones_like(pooled))
    count: int = mode.get_total_counts()
    return count


def train() -> None:
    spmd.torch.register(get_rule("roi_align"), roi_align, roi_align_grad)

    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("boxes", "channels"))
    mesh._flatten()  # lets DTensor reduce over both dimensions in one collective
    single = initial()
    sharded: Tensors = {
        name: distribute_tensor(tensor, mesh, PLACEMENTS[name])
        for name, tensor in initial().items()
    }
    for number in range(1, STEPS + 1):
        found = [t.full_tensor() for t in step(sharded) if isinstance(t, DTensor)]
        torch.testing.assert_close(found, step(single), rtol=1e-10, atol=1e-12)
        say(f"step {number}: loss {found[0]:.6f}; loss and gradients match one process")

    count = collectives_in_the_op(sharded)
    say(f"collectives in roi_align and its gradient: {count}")
    dist.destroy_process_group()
    if count:
        raise SystemExit("with channels sharded, the op should need none")


def say(text: str) -> None:
    if dist.get_rank() == 0:
        print(text, flush=True)


def local_worker(rank: int, rendezvous: str) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=rendezvous, rank=rank, world_size=4)
    train()


def main() -> None:
    if "RANK" in os.environ:  # torchrun's
        dist.init_process_group("gloo")
        train()
        return
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    # Import torch once, and not in each of the four.
    multiprocessing.set_forkserver_preload(["spmd.torch", "torch._dynamo"])
    with tempfile.TemporaryDirectory() as folder:
        rendezvous = f"file://{Path(folder, 'rendezvous')}"
        start_processes(  # type: ignore[no-untyped-call]
            local_worker, (rendezvous,), nprocs=4, start_method="forkserver"
        )


if __name__ == "__main__":
    main()
