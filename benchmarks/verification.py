"""Time the verifier: on numpy kernels, and on the whole catalogue. It does not explore."""

from __future__ import annotations

import json
import multiprocessing
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np

from spmd import get_rule
from spmd.simulator.workers import run_all, usable_cores
from spmd.verify import Report, bools, call, floats, verify

ROOT = Path(__file__).resolve().parent.parent
ROUNDS = 9
CASES: dict[str, tuple[Any, list[Any]]] = {
    "matmul": (lambda x, y, *_: x @ y, [call(floats(2, 4, 6), floats(6, 5))]),
    "add": (np.add, [call(floats(4, 1, 6), floats(4, 2, 6))]),
    "where": (np.where, [call(bools(4, 6), floats(4, 6), floats(6))]),
    "sum": (lambda x, axis, *_: x.sum(axis), [call(floats(3, 4, 6), [0, 2])]),
}


def run() -> list[str]:
    """A Markdown table of wall times, with forking, drawing data and probing included."""
    return [
        "| Run | Placements | Time | Placements a second |",
        "|---|---|---|---|",
        _numpy_kernels(1),
        _numpy_kernels(usable_cores()),
        *_catalogue(),
    ]


def _numpy_kernels(jobs: int) -> str:
    """The median round. Each has a new process, so that its caches start empty."""
    rounds = []
    for _ in range(ROUNDS):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            rounds.append(process.submit(_time_numpy_kernels, jobs).result())
    cores = "one core" if jobs == 1 else f"{jobs} cores"
    label = f"`{'`, `'.join(CASES)}` on numpy kernels, {cores}"
    return _row(label, *median_low(rounds))


def _verify(op: str) -> Report:
    kernel, calls = CASES[op]
    return verify(get_rule(op), calls, kernel=kernel, limit=1000, explore=False)


def _time_numpy_kernels(jobs: int) -> tuple[int, float]:
    started = time.perf_counter()
    reports = list(run_all(_verify, list(CASES), jobs))
    assert all(report.status == "sound" for report in reports)
    return sum(report.placements for report in reports), time.perf_counter() - started


def _catalogue() -> list[str]:
    started = time.perf_counter()
    command = [sys.executable, "-m", "generator", "verify", "--json", "--no-explore"]
    rows = json.loads(subprocess.check_output(command, cwd=ROOT))
    seconds = time.perf_counter() - started
    label = f"The catalogue, {len(rows)} ops, {usable_cores()} cores"
    statuses = Counter(row["status"] for row in rows)
    judges = Counter(row["judge"] for row in rows if row["status"] == "sound")
    return [
        _row(label, sum(row["placements"] for row in rows), seconds),
        "",
        f"Statuses: {dict(statuses)}. Judges of the sound ops: {dict(judges)}.",
    ]


def _row(label: str, placements: int, seconds: float) -> str:
    return (
        f"| {label} | {placements:,} | {seconds:.1f} s | {placements / seconds:,.0f} |"
    )
