"""What a samples file declares: sample calls, and kernels."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from numbers import Real
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from ..core.errors import SpmdTypeError
from ..core.signature import Kernel
from ..simulator.errors import BrokenSamples
from ..simulator.sample import Call, Samples

_Function = TypeVar("_Function", bound=Callable[..., Any])


def call(*args: Any, **kwargs: Any) -> Call:
    """One sample: the op's arguments, with recipes or arrays for its tensors."""
    return Call(args, kwargs)


def samples(
    *ops: str,
    kernel: Kernel | None = None,
    unverified: str | None = None,
    tolerance: float | None = None,
    ignore: Iterable[str] = (),
    empty_pieces: bool = True,
    differences: bool = False,
    device: str | None = None,
) -> Callable[[_Function], _Function]:
    """Declare that a function yields calls of ``ops``. Their gradients' calls are derived.

    Args:
        kernel: Runs the op on arrays or a framework's tensors. It takes all the op's
            arguments by position.
        unverified: Why no kernel can judge the op. It then gets the structural checks only.
        tolerance: For comparing floats, both relative and absolute. By default it follows
            the dtype and the scale of the values.
        ignore: Outputs or written arguments that are not compared, such as a scratch buffer.
        empty_pieces: False if the kernel cannot run on an empty tensor. Answers that would
            need it to are left out.
        differences: Judge the gradient by finite differences, though it has a kernel.
        device: Where the kernel's tensors are put, such as ``"cuda"``.
    """
    check_names("samples", ops)
    check_tolerance(tolerance)
    check_device(device)
    if unverified is not None and not (
        isinstance(unverified, str) and unverified.strip()
    ):
        raise SpmdTypeError(
            f"unverified takes the reason, as a sentence, not {unverified!r}"
        )

    def declare(function: _Function) -> _Function:
        ignored = (ignore,) if isinstance(ignore, str) else tuple(ignore)
        declared = Samples(
            function,
            kernel,
            unverified,
            tolerance,
            ignored,
            empty_pieces,
            differences,
            device,
        )
        vars(function).setdefault("samples_of", []).extend((op, declared) for op in ops)
        return function

    return declare


def kernel_of(*ops: str) -> Callable[[_Function], _Function]:
    """Declare a function the kernel of ``ops``: the way to give a gradient op one."""
    check_names("kernel_of", ops)

    def declare(function: _Function) -> _Function:
        vars(function).setdefault("kernel_for", []).extend(ops)
        return function

    return declare


class BrokenFile(NamedTuple):
    """A samples file that fails to import, and the ops that its text names."""

    error: BrokenSamples
    ops: frozenset[str]


@dataclass
class Declarations:
    """Everything that some files declare, by op."""

    samples: dict[str, list[Samples]] = field(default_factory=dict)
    kernels: dict[str, Kernel] = field(default_factory=dict)
    answers: dict[str, list[Callable[[], Any]]] = field(default_factory=dict)
    broken: list[BrokenFile] = field(default_factory=list)

    def check_imported(self, op: str) -> None:
        """Raise the error of a file that would have declared something for ``op``."""
        for error, ops in self.broken:
            if op in ops:
                raise error

    def collect(self, module: ModuleType) -> None:
        for value in filter(callable, vars(module).values()):
            marks = getattr(value, "__dict__", {})
            for op, declared in marks.get("samples_of", ()):
                known = self.samples.setdefault(op, [])
                if declared not in known:  # one file may import another's
                    known.append(declared)
            self.kernels.update(dict.fromkeys(marks.get("kernel_for", ()), value))
            for op in marks.get("answers_of", ()):
                if value not in self.answers.setdefault(op, []):
                    self.answers[op].append(value)


def check_tolerance(tolerance: object) -> None:
    if tolerance is not None and not (
        isinstance(tolerance, Real) and 0 <= float(tolerance) < math.inf
    ):
        raise SpmdTypeError(f"tolerance must be a number, 0 or more, not {tolerance!r}")


def check_device(device: object) -> None:
    if device is not None and not (
        isinstance(device, str) and re.fullmatch(r"[a-z_]+(:[0-9]+)?", device)
    ):
        raise SpmdTypeError(
            f'device is a name such as "cuda" or "cuda:1", not {device!r}'
        )


def check_names(decorator: str, ops: tuple[object, ...]) -> None:
    if not ops or not all(isinstance(op, str) for op in ops):
        raise SpmdTypeError(
            f'@{decorator} takes the names of ops: @{decorator}("relu")'
        )
