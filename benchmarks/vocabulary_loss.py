"""A cross-entropy over a split vocabulary: merged, gathered, and by DTensor's ``loss_parallel``.

``python -m benchmarks.vocabulary_loss`` prints a table. Each row is a forward and a backward pass
in float32, on gloo processes of its own.
"""

from __future__ import annotations

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Replicate, Shard
from torch.distributed.tensor.parallel import loss_parallel
from torch.nn.functional import cross_entropy
from torch.utils._python_dispatch import TorchDispatchMode

from spmd import Notation, TensorSpec, notation
from spmd.op import Op
from spmd.runtime.binding import bind
from spmd.runtime.body import parameters
from spmd.torch import sharded

VOCABULARY, TOKENS, MESHES, ROUNDS = 128_000, 128, (2, 4), 7

Pass = Callable[
    [Any, Any], None
]  # forward and backward, from the logits and the labels


def _body(logits: TensorSpec, labels: TensorSpec, /, *, start: int) -> Notation:
    return notation(
        "tv,t->t,t",
        merge={"v": {"lse": "logsumexp", "picked": "sum"}},
        local=lambda piece: {"start": start + piece.start("v")},
    )


def _score(logits: Any, labels: Any, start: int) -> tuple[Any, Any]:
    columns = labels - start
    is_here = (columns >= 0) & (columns < logits.shape[1])
    picked = logits.gather(1, (columns * is_here)[:, None])[:, 0]
    return logits.logsumexp(1), picked * is_here


def _merged() -> Pass:
    op = Op(
        "score(Tensor logits, Tensor labels, int start) -> Tensor lse, Tensor picked",
        rule="Score",
    )
    op.bound = _body, bind(parameters(_body), op.signature)
    score = sharded(
        op.stub(lambda logits, labels, start: op.infer(logits, labels, start)),
        _score,
        strict=True,
    )

    def run(logits: Any, labels: Any) -> None:
        lse, picked = score(logits, labels, 0)
        (lse - picked).mean().backward()

    return run


def _gathered() -> Pass:
    return lambda logits, labels: cross_entropy(logits.full_tensor(), labels.to_local()).backward()  # type: ignore[no-untyped-call]


def _loss_parallel() -> Pass:
    def run(logits: Any, labels: Any) -> None:
        with loss_parallel():
            cross_entropy(logits, labels).backward()  # type: ignore[no-untyped-call]

    return run


WAYS = {"`merge`": _merged, "`loss_parallel`": _loss_parallel, "Gathering": _gathered}


class _Received(TorchDispatchMode):
    """The bytes that a device receives, with ring collectives."""

    def __init__(self, devices: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.share, self.bytes = (devices - 1) / devices, 0.0

    def __torch_dispatch__(
        self, op: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if DTensor in types:
            return NotImplemented
        result = op(*args, **(kwargs or {}))
        for name, passes in ("all_reduce", 2), ("all_gather", 1):
            if name in str(op):
                self.bytes += passes * self.share * result.nbytes
        return result


def _work(way: str, rank: int, devices: int, store: str) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=devices)
    mesh, run = init_device_mesh("cpu", (devices,)), WAYS[way]()
    shard = torch.randn(TOKENS, VOCABULARY // devices)
    logits = DTensor.from_local(shard, mesh, [Shard(1)]).requires_grad_()
    labels = DTensor.from_local(torch.arange(TOKENS) * 997, mesh, [Replicate()])
    before, times = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, []
    for _ in range(ROUNDS):
        logits.grad = None
        dist.barrier()
        started = time.perf_counter()
        run(logits, labels)
        dist.barrier()
        times.append(time.perf_counter() - started)
    peak = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    with _Received(devices) as received:
        run(logits, labels)
    if rank == 0:
        cells = (
            devices,
            way,
            f"{received.bytes:,.0f}",
            f"{peak:.0f} MB",
            f"{min(times) * 1e3:.0f} ms",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    dist.destroy_process_group()


def main() -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    multiprocessing.set_forkserver_preload(["spmd.torch", "torch._dynamo"])
    context = multiprocessing.get_context("forkserver")
    print(
        "| Devices | Way | Bytes received | Peak memory | Time |\n|---|---|---|---|---|",
        flush=True,
    )
    for devices in MESHES:
        for way in WAYS:
            with tempfile.TemporaryDirectory() as folder:
                arguments = [
                    (way, rank, devices, f"{folder}/store") for rank in range(devices)
                ]
                ranks = [context.Process(target=_work, args=args) for args in arguments]
                for rank in ranks:
                    rank.start()
                for rank in ranks:
                    rank.join()
            if any(rank.exitcode for rank in ranks):
                raise SystemExit(f"{way} failed on {devices} devices")


if __name__ == "__main__":
    main()
