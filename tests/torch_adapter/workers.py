"""Run every case on four processes: python -m tests.torch_adapter.workers FOLDER [CASE...]

FOLDER holds the generated packages `ours` and `example`, and gets a report per rank.
"""

import importlib
import json
import multiprocessing
import os
import sys
import traceback
from datetime import timedelta
from pathlib import Path

import roi_ops
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

import spmd
from spmd.torch import register

from . import ops
from .cases import CASES
from .training import TRAINING


def register_all():
    ours, example = (importlib.import_module(n).get_rule for n in ("ours", "example"))
    register(example("roi_align"), roi_ops.roi_align, roi_ops.roi_align_grad)
    register(ours("linear"), ops.linear, ops.linear_grad)
    for op in (ops.fold, torch.ops.spmd_tests.fold_by_keyword, ops.misfolded):
        register(ours("fold"), op)
    register(ours("twice"), torch.ops.spmd_tests.twice.default)
    register(spmd.get_rule("reshape"), ops.reshape)
    register(spmd.get_rule("concat"), ops.concat, ops.concat_grad)
    register(spmd.get_rule("sum"), ops.total)
    register(ours("halves"), ops.halves)
    for name, op in TRAINING.items():
        register(spmd.get_rule(name.rstrip("_")), op, strict=name != "argmax")


def work(rank, folder, names):
    torch.set_num_threads(1)
    dist.init_process_group(
        "gloo",
        init_method=f"file://{folder}/rendezvous",
        rank=rank,
        world_size=4,
        timeout=timedelta(seconds=120),
    )
    register_all()
    mesh = init_device_mesh("cpu", (2, 2))
    report = {}
    for name in names or CASES:
        torch.manual_seed(0)
        try:
            report[name] = {"value": CASES[name](mesh)}
        except Exception:  # noqa: BLE001 (the case's own test reports it)
            report[name] = {"error": traceback.format_exc()}
    Path(folder, f"{rank}.json").write_text(json.dumps(report))
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    multiprocessing.set_forkserver_preload(["spmd.torch", "torch._dynamo"])
    torch.multiprocessing.start_processes(
        work, (sys.argv[1], sys.argv[2:]), nprocs=4, start_method="forkserver"
    )
