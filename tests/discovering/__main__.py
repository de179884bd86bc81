"""Discover the named kernels of this folder, or all, and say how each body fares."""

import sys

from . import llm_kernels, torch_kernels  # noqa: F401 - they add to KERNELS
from .kernels import KERNELS
from .support import discovered, lost, verdict


def grade(fused):
    found, rule = discovered(fused.signature, fused.kernel, fused.examples)
    if not rule:
        return f"no body: {found.reason}"
    if (report := verdict(rule, fused)).status != "sound":
        return f"{report.status}: {report.reason}"
    return "lacks a strategy" if list(lost(rule, fused)) else "right"


if __name__ == "__main__":
    for name in sys.argv[1:] or KERNELS:
        print(f"{name}: {grade(KERNELS[name])}", flush=True)
