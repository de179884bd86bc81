"""Meshes and tensors as the command line spells them."""

from __future__ import annotations

import argparse
import re


def parse_mesh(text: str) -> tuple[int, ...]:
    """``2x4``"""
    if not re.fullmatch(r"[1-9][0-9]{0,5}(x[1-9][0-9]{0,5}){0,7}", text):
        raise argparse.ArgumentTypeError(f"a mesh is like 2 or 2x4, not {text!r}")
    return tuple(map(int, text.split("x")))
