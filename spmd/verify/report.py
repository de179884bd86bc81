"""What a verification found, and how it reads."""

from __future__ import annotations

import contextlib
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..core.operands import leaves
from ..core.result import Result
from ..core.spec import Shape, TensorSpec
from ..core.text import (
    format_attribute,
    format_call,
    format_mesh,
    format_named,
    format_shape,
)
from ..simulator.case import Case
from ..simulator.data import Array, is_inexact, magnitude, widened
from ..simulator.recombination import Fault, Mismatch

Status = Literal["sound", "unsound", "unverified"]
_MOST_VALUES = 48
_TO_PASS = (
    'mend that, or say why nothing can judge it: @samples(..., unverified="reason")'
)


@dataclass(frozen=True)
class Failure:
    """The smallest unsound case. ``sample`` and ``mesh`` select it for another run."""

    sample: int
    mesh: tuple[int, ...]
    text: str
    explain: str = ""  # the command that shows the inference
    paste: str = ""  # the line to add to the samples, if the call is a variation
    given: tuple[TensorSpec, ...] = ()  # how the call's tensors were placed
    fault: Fault = Fault.VALUES
    is_variation: bool = False  # so ``sample`` and ``mesh`` alone do not find it again


@dataclass(frozen=True)
class Report:
    """The verdict on one op.

    Attributes:
        placements: How many were tried.
        reason: Why it is unverified or unsound.
        judge: What gave the outputs that answers were compared with.
        misses: The placements that are resharded without need.
        declined: The body's ``declines=`` says why it misses some.
        shards: Some answer keeps a tensor sharded.
        broken: It is unverified because its samples or its kernel fail.
        place: The file and line at fault, where known.
        unvaried: The attributes and optionals that the samples never vary.
        ignored: The outputs that some sample does not compare.
        notes: Whatever else the verdict does not cover.
        broken_files: The place and cause, for other ops' samples files that fail to import.
        explored: How many variations of the samples were tried.
        largest: For each tensor argument, the greatest size tried in each dimension.
        excused: It is unverified by its samples' ``unverified=``, or by a lint baseline.
        unavailable: It is unverified because a framework or a device is missing here.
    """

    op: str
    status: Status
    placements: int = 0
    reason: str = ""
    judge: str = ""
    failure: Failure | None = None
    misses: tuple[str, ...] = ()
    declined: bool = False
    shards: bool = False
    broken: bool = False
    place: tuple[str, int] | None = None
    unvaried: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    broken_files: tuple[tuple[tuple[str, int], str], ...] = ()
    explored: int = 0
    largest: Mapping[str, Shape] = field(default_factory=dict, hash=False)
    excused: bool = False
    unavailable: bool = False

    @property
    def passes(self) -> bool:
        """Whether it is sound, or unverified for a reason that the project has accepted."""
        return self.status == "sound" or (self.status == "unverified" and self.excused)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Faults in the project that do not touch this verdict."""
        return tuple(f"{file}:{line}: {why}" for (file, line), why in self.broken_files)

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
            sizes = [f"{name}={format_shape(s)}" for name, s in self.largest.items()]
            if sizes and self.explored:  # no one call need have had such a shape
                sizes[-1] += " (each dimension by itself)"
            lists = {
                "unvaried": self.unvaried,
                "ignored": self.ignored,
                "largest": sizes,
            }
            rows += [
                (label, ", ".join(items)) for label, items in lists.items() if items
            ]
        elif self.status == "unverified" and not (self.excused or self.broken):
            rows.append(("to pass", _TO_PASS))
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
    """The rewritten attributes of the device at fault, and of its peers in a partial output."""
    if mismatch.device is None:
        return
    pending = {axis for spec in leaves(answer.outputs) for axis in spec.partial}
    for device in leaves(answer.inputs)[0].mesh.coordinates():
        pairs = enumerate(zip(device, mismatch.device))
        if all(ours == theirs or axis in pending for axis, (ours, theirs) in pairs):
            with contextlib.suppress(
                Exception
            ):  # a local= that raises is the cause shown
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
