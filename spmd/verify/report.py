"""What a verification found, and how it reads."""

from __future__ import annotations

import contextlib
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.result import Result
from ..core.spec import TensorSpec, flatten
from ..core.text import format_attribute, format_call, format_mesh, format_named
from ..simulator.case import Case
from ..simulator.data import Array, is_inexact, magnitude, widened
from ..simulator.validation import Mismatch

Status = Literal["sound", "unsound", "unverified"]
_MOST_VALUES = 48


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
    status: Status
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
        lines = [f"{self.op}: {self._verdict()}"]
        if self.failure is not None:
            lines.append(self.failure.text)
        rows = [("warning", text) for text in self.warnings]
        rows += [("note", text) for text in self.notes]
        if self.status == "sound":
            unseen = {"unvaried": self.unvaried, "ignored": self.ignored}
            rows += [
                (label, ", ".join(names)) for label, names in unseen.items() if names
            ]
        return "\n".join([*lines, *(_row(*row) for row in rows)])

    def _verdict(self) -> str:
        if self.status != "sound":
            return f"{self.status}: {self.reason}"
        explored = f" and {self.explored} variations" if self.explored else ""
        missed = f", {self.missed} missed" if self.missed else ""
        declined = " (declined)" if self.missed and self.declined else ""
        return f"sound on {self.placements} placements{explored}{missed}{declined}"


def show_call(case: Case, given: Sequence[TensorSpec]) -> str:
    return format_call(case.signature, case.with_tensors(given))


def show_failure(
    case: Case,
    given: Sequence[TensorSpec],
    answer: Result | None,
    mismatch: Mismatch,
    provenance: str = "",
) -> str:
    rows = [("call", f"{show_call(case, given)} on mesh {format_mesh(given[0].mesh)}")]
    if provenance:
        rows.append(("data", f"the sample's, {provenance}"))
    if answer is not None:
        rows.append(("requires", format_named(case.signature.tensors, answer.inputs)))
        rows.append(("claims", format_named(case.signature.outputs, answer.outputs)))
        rows += [("local", text) for text in _local_attributes(answer, mismatch)]
    for label, array in (("expected", mismatch.expected), ("actual", mismatch.actual)):
        if array is not None:
            rows.append((label, textwrap.indent(_show(array), " " * 12).lstrip()))
    rows += [("worst", text) for text in _hidden_difference(mismatch)]
    return "\n".join(_row(*row) for row in rows)


def _row(label: str, text: str) -> str:
    return f"  {label + ':':<10}{text}"


def _show(array: Array) -> str:
    is_small = 0 < magnitude(array) < 0.01
    return np.array2string(widened(array), 76, 4, not is_small, threshold=_MOST_VALUES)


def _local_attributes(answer: Result, mismatch: Mismatch) -> Iterator[str]:
    """Of the device at fault, and of those that it shares a partial output with."""
    if mismatch.device is None:
        return
    pending = {axis for spec in flatten(answer.outputs) for axis in spec.partial}
    for device in flatten(answer.inputs)[0].mesh.coordinates():
        pairs = enumerate(zip(device, mismatch.device))
        if all(ours == theirs or axis in pending for axis, (ours, theirs) in pairs):
            with contextlib.suppress(Exception):  # then that is the cause, and is shown
                named = answer.local_attrs(device).items()
                if text := ", ".join(f"{k}={format_attribute(v)}" for k, v in named):
                    yield f"device {device} ran with {text}"


def _hidden_difference(mismatch: Mismatch) -> Iterator[str]:
    """The value that is most wrong, where the printed ones would not give it away."""
    expected, actual, wrong = mismatch.expected, mismatch.actual, mismatch.wrong
    if expected is None or actual is None or wrong is None or not is_inexact(expected):
        return
    with np.errstate(all="ignore"):
        gaps = np.where(wrong, abs(widened(actual) - widened(expected)), 0)
    if gaps.size > _MOST_VALUES or gaps.max() < 0.01 * magnitude(expected):
        at = np.unravel_index(gaps.argmax(), gaps.shape)
        values = [widened(array)[at].item() for array in (actual, expected)]
        yield f"{values[0]!r} for {values[1]!r}, at {list(map(int, at))}"
