"""Check a rule by running its op on a simulated mesh."""

from .check import verify
from .data import bools, drawn, floats, ints
from .declarations import call, kernel_of, samples
from .report import Report

__all__ = [
    "Report",
    "bools",
    "call",
    "drawn",
    "floats",
    "ints",
    "kernel_of",
    "samples",
    "verify",
]
