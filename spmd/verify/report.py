"""What a verification found, and how it reads."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.result import Result
from ..core.spec import TensorSpec
from ..core.text import format_call, format_mesh, format_named
from .case import Case
from .soundness import Mismatch


@dataclass(frozen=True)
class Failure:
    """The smallest unsound case. ``sample`` and ``mesh`` select it for another run."""

    sample: int
    mesh: tuple[int, ...]
    text: str
    explain: str = ""  # the command that shows the inference
    paste: str = (
        ""  # the line to add to the samples, if the call is a variation of them
    )


@dataclass(frozen=True)
class Report:
    """``placements`` counts those tried, and ``misses`` shows those resharded without need."""

    op: str
    status: Literal["sound", "unsound", "unverified"]
    placements: int = 0
    reason: str = ""  # why it is unverified or unsound
    judge: str = ""
    failure: Failure | None = None
    misses: tuple[str, ...] = ()
    declined: bool = False  # the body's docstring says why it misses some
    shards: bool = False  # some answer keeps a tensor sharded
    broken: bool = False  # unverified because its samples or kernel fail
    place: tuple[str, int] | None = None  # the file and line at fault, where known
    unvaried: tuple[
        str, ...
    ] = ()  # attributes and optionals that the samples never vary
    ignored: tuple[str, ...] = ()  # outputs that some sample does not compare
    notes: tuple[str, ...] = ()  # whatever else the verdict does not cover
    warnings: tuple[str, ...] = ()  # slips in the notation that leave its answers sound
    explored: int = 0  # variations of the samples that were tried

    @property
    def missed(self) -> int:
        return len(self.misses)

    def __str__(self) -> str:
        if self.status == "unverified":
            return f"{self.op}: unverified: {self.reason}"
        if self.failure is not None:
            return f"{self.op}: unsound: {self.reason}\n{self.failure.text}"
        missed = f", {self.missed} missed" if self.missed else ""
        declined = " (declined)" if self.missed and self.declined else ""
        return f"{self.op}: sound on {self.placements} placements{missed}{declined}"


def show_call(case: Case, given: Sequence[TensorSpec]) -> str:
    return format_call(case.signature, case.with_tensors(given))


def show_failure(
    case: Case, given: Sequence[TensorSpec], answer: Result | None, mismatch: Mismatch
) -> str:
    mesh = format_mesh(given[0].mesh)
    rows = [("call", f"{show_call(case, given)} on mesh {mesh}")]
    if answer is not None:
        rows.append(("requires", format_named(case.signature.tensors, answer.inputs)))
        rows.append(("claims", format_named(case.signature.outputs, answer.outputs)))
    for label, array in (("expected", mismatch.expected), ("actual", mismatch.actual)):
        if array is not None:
            shown = np.array2string(array, 76, 4, suppress_small=True, threshold=48)
            rows.append((label, textwrap.indent(shown, " " * 12).lstrip()))
    return "\n".join(f"  {label + ':':<10}{text}" for label, text in rows)
