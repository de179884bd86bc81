"""``spmd.torch.sharded`` on four processes."""

import functools
import multiprocessing
import os
import sys
from datetime import timedelta

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor

from spmd import Mesh
from spmd.core.operands import leaves
from spmd.torch import sharded, to_placements
from spmd.torch.sharding.probes import PROBES
from tests.specs import spec

from . import cases, workers


@functools.cache
def device_mesh(shape):
    if shape == (2,):
        return device_mesh((2, 2))["1"]
    return init_device_mesh("cpu", shape, mesh_dim_names=tuple("01"[: len(shape)]))


def distribute(array, spec):
    mesh = device_mesh(spec.mesh.shape)
    local = torch.tensor(cases.shard(array, spec, mesh.get_coordinate()))
    whole = torch.empty(array.shape, device="meta")
    return DTensor.from_local(
        local, mesh, to_placements(spec), shape=whole.shape, stride=whole.stride()
    )


def differentiate(case, function, tensors, seeds):
    wanted = [t.requires_grad_() for t in tensors if t.is_floating_point()]
    outputs = case.outputs(function, tensors)
    return outputs, torch.autograd.grad(outputs, wanted, seeds, allow_unused=True)


class Torch:
    shown = staticmethod(to_placements)

    def holds(self, spec):
        return all(list(axes) == sorted(axes) for axes in spec.dims)

    def gradients(self, case, seeds):
        tensors = list(map(torch.tensor, leaves(case.tensors)))
        seeds = list(map(torch.tensor, seeds))
        _, found = differentiate(case, case.unsharded(torch), tensors, seeds)
        return [
            (t * 0 if g is None else g).detach().numpy() for t, g in zip(tensors, found)
        ]

    def run(self, case, specs, seeds, seed_specs):
        tensors = list(map(distribute, leaves(case.tensors), specs))
        seeds = list(map(distribute, seeds, seed_specs))
        function = case.function(sharded, torch)
        outputs, gradients = differentiate(case, function, tensors, seeds)
        found = [
            t if t is None else t.detach().full_tensor().numpy()
            for t in (*outputs, *gradients)
        ]
        return [y.placements for y in outputs], found


class Ranks:
    """What effect_checks needs of a framework."""

    xp, probes = torch, PROBES
    sharded = staticmethod(sharded)
    seed = staticmethod(torch.manual_seed)
    rank = property(lambda _: dist.get_rank())

    def put(self, array, placed, needs_gradient=False):
        return distribute(array, spec(array.shape, placed)).requires_grad_(
            needs_gradient
        )

    def plain(self, array, needs_gradient=False):
        return torch.tensor(array, requires_grad=needs_gradient)

    def local(self, tensor):
        return tensor.detach().to_local().numpy()

    def whole(self, tensor):
        tensor = tensor.detach()
        return (tensor.full_tensor() if isinstance(tensor, DTensor) else tensor).numpy()

    def each_rank(self, tensor):
        found = [None] * 4
        dist.all_gather_object(found, self.local(tensor).tobytes())
        return found

    def identity(self, tensor):
        return tensor.clone()

    def backward(self, tensor, seed):
        tensor.backward(self.put(seed, "R,R"))

    def is_layer(self, value):
        return isinstance(value, torch.nn.Module)

    def assign(self, tensor, values):
        return tensor.copy_(values) is tensor

    def add_(self, tensor, values):
        return tensor.add_(values) is tensor

    def write_through_a_pointer(self, tensor, values):
        tensor.numpy()[...] = values.numpy()
        return True


def work(rank, options):
    from . import (
        compile_checks,
        effect_checks,
        exchange_checks,
        torch_checks,
        torch_effects_checks,
    )

    torch.set_num_threads(1)
    dist.init_process_group(
        "gloo",
        init_method=f"file://{options.folder}/rendezvous",
        rank=rank,
        world_size=4,
        timeout=timedelta(seconds=120),
    )
    meshes = {Mesh((2,)): None, Mesh((2, 2)): options.sample}
    checks = cases.sweeps(meshes, Torch()) | workers.checks_in(torch_checks)
    checks |= workers.checks_in(torch_effects_checks)
    checks |= workers.checks_in(effect_checks, Ranks())
    checks |= workers.checks_in(exchange_checks, Ranks())
    checks |= workers.checks_in(compile_checks, Ranks())
    workers.run_checks(checks, options, rank)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    multiprocessing.set_forkserver_preload(["spmd.torch", "torch._dynamo"])
    torch.multiprocessing.start_processes(
        work, (workers.options(sample=12),), nprocs=4, start_method="forkserver"
    )
