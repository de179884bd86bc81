"""The op model: what the YAML says, parsed once and frozen."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from spmd.core import signature as runtime

Scalar = bool | int | float | str | None
Value = Scalar | tuple[Scalar, ...]


class Location(NamedTuple):
    """A position in a file as the user named it; lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, slots=True)
class Name:
    """A word and where it stands. Places take no part in equality, here or below."""

    text: str
    place: Location = field(compare=False)


class Type(NamedTuple):
    """A type of the dialect, and the runtime's coarser view of it."""

    spelling: str  # Scalar(int64_t), IntArray
    base: str  # see spmd.core.signature.Arg
    is_list: bool = False


class Default(NamedTuple):
    """An evaluated default. A DataType is ``"int64"``, or None if undefined."""

    value: Value


class Argument(NamedTuple):
    """An argument or an output. An output without a name is called ``out``."""

    name: str
    type: Type
    default: Default | None
    optional: bool
    place: Location

    # By hand, as a frozen dataclass is three times slower to build, and there are many.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Argument) and self[:-1] == other[:-1]

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self[:-1])

    def to_runtime(self) -> runtime.Arg:
        return runtime.Arg(self.name, self.type.base, self.type.is_list, self.optional)


@dataclass(frozen=True, slots=True)
class ForwardDef:
    """A backward op's ``forward:`` line."""

    name: str
    args: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
    place: Location = field(compare=False)

    @property
    def tensors(self) -> list[Argument]:
        return [arg for arg in self.args if arg.type.base == "Tensor"]


@dataclass(frozen=True, slots=True)
class OpDef:
    """One entry of an ops or backward file."""

    name: str
    kind: Literal["forward", "backward"]
    args: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
    place: Location = field(compare=False)
    rule: Name | None = None
    backward: Name | None = None
    forward: ForwardDef | None = None
    invoke: Name | None = None  # the op that runs in this one's stead
    kernel_params: tuple[str, ...] | None = None
    # spmd_attrs: the body's name for an attribute, and this op's or None.
    attrs: tuple[tuple[Name, Name | None], ...] = ()
    # spmd_tensors: the body's name for a position, and this op's tensor there.
    order: tuple[tuple[Name, Name | None], ...] = ()
    has_kernel: bool = False  # whether it has Paddle's ``kernel`` key

    @property
    def tensors(self) -> list[Argument]:
        return [arg for arg in self.args if arg.type.base == "Tensor"]

    @property
    def attributes(self) -> list[Argument]:
        return [arg for arg in self.args if arg.type.base != "Tensor"]

    @property
    def passed(self) -> tuple[str, ...]:
        """What Paddle's API passes to a rule: ``kernel.param``, or else every argument."""
        names = tuple(arg.name for arg in self.args)
        return names if self.kernel_params is None else self.kernel_params

    @property
    def renamed(self) -> dict[str, str | None]:
        return {key.text: own.text if own else None for key, own in self.attrs}

    @property
    def takes_tensors(self) -> bool:
        return any(arg.type.base == "Tensor" for arg in self.args)

    def to_runtime(self) -> runtime.Signature:
        forward = None if self.forward is None else _signature(self.forward, None)
        return _signature(self, forward)


def constant_value(word: str) -> Value:
    """What a word of ``kernel.param`` stands for, if it names no argument."""
    try:
        value: Value = json.loads(word)
    except ValueError:
        value = word.strip('"')
    return value


def _signature(
    op: OpDef | ForwardDef, forward: runtime.Signature | None
) -> runtime.Signature:
    return runtime.Signature(
        op.name,
        tuple(arg.to_runtime() for arg in op.args),
        tuple(output.to_runtime() for output in op.outputs),
        forward,
    )
