"""Time a call through ``sharded`` beside one through the framework's own map.

The op is ``x @ w`` on tiny tensors, with x's rows sharded, so nothing is communicated and the
time is all overhead. Each framework runs in a process of its own.
"""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from spmd import get_rule

ROOT = Path(__file__).resolve().parent.parent
ROUNDS, CALLS = 31, 200
HEADER = "| Call | The framework's map | `sharded` | Ratio |", "|---|---|---|---|"

Timed = Callable[[], object]
Pairs = Iterator[tuple[str, Timed, Timed]]  # a label, the framework's call, and ours


def run() -> list[str]:
    """A Markdown table. A figure is the median of several rounds, which take turns."""
    lines = list(HEADER)
    for framework in FRAMEWORKS:
        command = [sys.executable, "-m", "benchmarks.sharding", framework]
        lines += subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return lines


def _product(x: Any, w: Any, *flags: bool) -> Any:
    return x @ w


def _torch() -> Pairs:
    import torch
    import torch.distributed as dist
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
    from torch.distributed.tensor.experimental import local_map
    from torch.testing._internal.distributed.fake_pg import FakeStore

    from spmd.torch import sharded

    torch.set_num_threads(1)
    # One rank of two, so that sharded makes the checks that a real mesh needs.
    dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
    mesh = init_device_mesh("cpu", (2,))
    rows, whole = (Shard(0),), (Replicate(),)
    x, w, seed = (
        DTensor.from_local(torch.ones(8, 8), mesh, placements).requires_grad_()
        for placements in (rows, whole, rows)
    )
    theirs = local_map(_product, [*rows], (rows, whole), (rows, (Partial(),)))
    ours = sharded(get_rule("matmul"), _product)

    def forward(function: Any) -> Timed:
        return lambda: function(x, w)

    def both(function: Any) -> Timed:
        return lambda: torch.autograd.grad(function(x, w), (x, w), seed)

    yield "PyTorch `local_map`", forward(theirs), forward(ours)
    yield "and its backward pass", both(theirs), both(ours)
    with torch.no_grad():
        yield "without gradients", forward(theirs), forward(ours)
    dist.destroy_process_group()


def _paddle() -> Pairs:
    import paddle
    import paddle.distributed as dist

    from spmd.paddle import sharded

    mesh = dist.ProcessMesh([0], ["rows"])
    rows, whole = [dist.Shard(0)], [dist.Replicate()]
    x, w, seed = (
        dist.shard_tensor(paddle.ones([8, 8]), mesh, placements)
        for placements in (rows, whole, rows)
    )
    x.stop_gradient = w.stop_gradient = False
    theirs = dist.local_map(_product, [rows], [rows, whole], mesh)
    ours = sharded(get_rule("matmul"), _product)

    def forward(function: Any) -> Timed:
        return lambda: function(x, w)

    def both(function: Any) -> Timed:
        return lambda: paddle.grad(function(x, w), (x, w), seed)

    yield "Paddle `local_map`", forward(theirs), forward(ours)
    yield "and its backward pass", both(theirs), both(ours)
    with paddle.no_grad():
        yield "without gradients", forward(theirs), forward(ours)


FRAMEWORKS = {"torch": _torch, "paddle": _paddle}


def _microseconds(call: Timed) -> float:
    started = time.process_time()
    for _ in range(CALLS):
        call()
    return (time.process_time() - started) / CALLS * 1e6


def timed_rows(pairs: Pairs) -> Iterator[str]:
    for label, *calls in pairs:
        rounds = [list(map(_microseconds, calls)) for _ in range(ROUNDS)]
        base, new = map(statistics.median, zip(*rounds))
        # A round's two times are taken together, so their ratio is steadier than either.
        ratio = statistics.median(ours / theirs for theirs, ours in rounds)
        yield f"| {label} | {base:.0f} µs | {new:.0f} µs | {ratio:.2f} |"


if __name__ == "__main__":
    print(*timed_rows(FRAMEWORKS[sys.argv[1]]()), sep="\n")
