"""Time a C++ stub beside Paddle's own rule, both through ``get_phi_spmd_rule``."""

from __future__ import annotations

import ctypes
import multiprocessing
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from spmd.simulator.backends import paddle as paddle_backend

ROOT = Path(__file__).resolve().parent.parent
ROUNDS, CALLS = 15, 400
# From a sharded and a replicated spec: a call that both rules take.
CASES: dict[str, Callable[[Any, Any], list[Any]]] = {
    "relu": lambda sharded, whole: [sharded],
    "add": lambda sharded, whole: [sharded, whole],
    "matmul": lambda sharded, whole: [sharded, whole, False, False],
    "softmax": lambda sharded, whole: [sharded, -1],
    "concat": lambda sharded, whole: [[sharded] * 4, 1],
    "p_norm": lambda sharded, whole: [sharded, 2.0, 1, 0.0, False, False],
}


def run() -> list[str]:
    """A Markdown table of CPU times. A library replaces Paddle's rules, so it gets a process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        rows = pool.submit(_rows).result()
    return [
        "| Op | Paddle's rule | Stub, repeated call | Stub, new sizes |",
        "|---|---|---|---|",
        *rows,
    ]


def _rows() -> list[str]:
    paddle = paddle_backend.load()
    own = {op: _least(op, [[64] * CALLS] * ROUNDS) for op in CASES}
    with tempfile.TemporaryDirectory() as folder:
        ctypes.CDLL(_build(Path(folder), paddle.__path__[0]))
    rows = []
    for op in CASES:
        repeated = _least(op, [[64] * CALLS] * ROUNDS)
        fresh = [
            range(100 + n * 2 * CALLS, 100 + (n + 1) * 2 * CALLS, 2) for n in range(3)
        ]
        times = own[op], repeated, _least(op, fresh)
        rows.append(f"| `{op}` | {' | '.join(f'{t * 1e6:.1f} µs' for t in times)} |")
    return rows


def _build(folder: Path, paddle: str) -> str:
    """As the manual does, so with no optimisation."""
    flags = ["--target", "paddle-cpp", "--bodies", "spmd", "--out", str(folder)]
    generate = [sys.executable, "-m", "generator", *flags, "--only", *CASES]
    subprocess.run(generate, cwd=ROOT, check=True, capture_output=True)
    command = ["g++", "-std=c++17", "-shared", "-fPIC", "rules.cc", "bodies.cc"]
    command += [f"-I{paddle}/include", f"-I{sysconfig.get_path('include')}"]
    command += [f"-L{paddle}/libs", "-lphi_core", "-lcommon", "-o", "rules.so"]
    subprocess.run(command, cwd=folder, check=True)
    return str(folder / "rules.so")


def _least(op: str, rounds: Sequence[Sequence[int]]) -> float:
    """The time of a call in the quickest round. A round has a call for each of its sizes."""
    infer = paddle_backend.load().base.core.get_phi_spmd_rule(op).infer_forward
    times = []
    for sizes in rounds:
        calls = [CASES[op](_spec(n, [0, -1]), _spec(n, [-1, -1])) for n in sizes]
        started = time.thread_time()
        for arguments in calls:
            infer(*arguments)
        times.append((time.thread_time() - started) / len(calls))
    return min(times)


def _spec(size: int, mapping: list[int]) -> Any:
    core = paddle_backend.load().base.core
    attr = core.TensorDistAttr()
    attr.process_mesh = core.ProcessMesh([2, 2], [0, 1, 2, 3], ["x", "y"])
    attr.dims_mapping = mapping
    return core.DistTensorSpec([size, size], attr)
