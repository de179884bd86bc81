"""Time a C++ stub beside Paddle's own rule, both through ``get_phi_spmd_rule``."""

from __future__ import annotations

import ctypes
import itertools
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterable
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
    """A Markdown table of CPU times, each the least of rounds that take turns."""
    with tempfile.TemporaryDirectory() as folder:
        ctypes.CDLL(_build(Path(folder), paddle_backend.load().__path__[0]))
    return [
        "| Op | Paddle's rule | Stub, repeated call | Stub, new sizes |",
        "|---|---|---|---|",
        *map(_row, CASES),
    ]


def _build(folder: Path, paddle: str) -> str:
    """As the manual does, but under other names, so that Paddle's rules stay in its table."""
    flags = ["--target", "paddle-cpp", "--bodies", "spmd", "--out", str(folder)]
    generate = [sys.executable, "-m", "generator", *flags, "--only", *CASES]
    subprocess.run(generate, cwd=ROOT, check=True, capture_output=True)
    table = folder / "rules.cc"
    table.write_text(table.read_text().replace("Replace(#op", 'Replace("stub_" #op'))
    command = ["g++", "-std=c++17", "-shared", "-fPIC", "rules.cc", "bodies.cc"]
    command += [f"-I{paddle}/include", f"-I{sysconfig.get_path('include')}"]
    command += [f"-L{paddle}/libs", "-lphi_core", "-lcommon", "-o", "rules.so"]
    subprocess.run(command, cwd=folder, check=True)
    return str(folder / "rules.so")


def _row(op: str) -> str:
    same, fresh = [64] * CALLS, itertools.count(66, 2)
    rounds = [
        (
            _time(op, op, same),
            _time(f"stub_{op}", op, same),
            _time(f"stub_{op}", op, itertools.islice(fresh, CALLS // 10)),
        )
        for _ in range(ROUNDS)
    ]
    cells = (f"{min(times) * 1e6:.1f} µs" for times in zip(*rounds))
    return f"| `{op}` | {' | '.join(cells)} |"


def _time(rule: str, op: str, sizes: Iterable[int]) -> float:
    infer = paddle_backend.load().base.core.get_phi_spmd_rule(rule).infer_forward
    calls = [CASES[op](_spec(n, [0, -1]), _spec(n, [-1, -1])) for n in sizes]
    started = time.thread_time()
    for arguments in calls:
        infer(*arguments)
    return (time.thread_time() - started) / len(calls)


def _spec(size: int, mapping: list[int]) -> Any:
    core = paddle_backend.load().base.core
    attr = core.TensorDistAttr()
    attr.process_mesh = core.ProcessMesh([2, 2], [0, 1, 2, 3], ["x", "y"])
    attr.dims_mapping = mapping
    return core.DistTensorSpec([size, size], attr)
