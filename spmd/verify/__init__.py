"""Check a rule by running its op on a simulated mesh."""

from ..simulator.data import bools, drawn, floats, ints, planted
from ..simulator.paddle_kernels import paddle_kernel
from .check import verify
from .declarations import call, kernel_of, samples
from .report import Report
from .stated import answer, answers

__all__ = [
    "Report",
    "answer",
    "answers",
    "bools",
    "call",
    "drawn",
    "floats",
    "ints",
    "kernel_of",
    "paddle_kernel",
    "planted",
    "samples",
    "verify",
]
