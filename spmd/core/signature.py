"""An op's signature as the runtime sees it, and the compact text that stubs carry."""

from __future__ import annotations

import keyword
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

# How an adapter hands a body None for an attribute, which a framework's own ops allow.
NONE = object()

Kernel = Callable[..., Any]  # takes all of an op's arguments by position

RoleKind = Literal["input", "output", "input_grad", "output_grad"]


class Arg(NamedTuple):
    """An argument or an output, written ``Tensor[]? name``.

    ``type`` is Tensor, bool, int, float, str, Scalar, DataType or Place.
    """

    name: str
    type: str
    is_list: bool = False
    optional: bool = False

    @classmethod
    def parse(cls, text: str) -> Arg:
        written, name = text.split()
        return cls(name, written.rstrip("[]?"), "[]" in written, "?" in written)

    def __str__(self) -> str:
        brackets = "[]" if self.is_list else ""
        mark = "?" if self.optional else ""
        return f"{self.type}{brackets}{mark} {self.name}"


class Role(NamedTuple):
    """Which tensor of the forward op a gradient op's tensor is, or is the gradient of."""

    kind: RoleKind
    position: int


class Signature(NamedTuple):
    """``forward`` is what a gradient op's ``forward:`` line says, under its names."""

    name: str
    args: tuple[Arg, ...]
    outputs: tuple[Arg, ...]
    forward: Signature | None = None

    @classmethod
    def parse(cls, text: str, forward: str | None = None) -> Signature:
        """Read what ``str`` writes: ``relu(Tensor x) -> Tensor out``."""
        name, _, rest = text.partition("(")
        args, _, outputs = rest.partition(") ->")
        parent = None if forward is None else cls.parse(forward)
        return cls(name, _parse_args(args), _parse_args(outputs), parent)

    def __str__(self) -> str:
        args, outputs = (", ".join(map(str, a)) for a in (self.args, self.outputs))
        return f"{self.name}({args}) -> {outputs}".rstrip()

    @property
    def tensors(self) -> tuple[Arg, ...]:
        return tuple(arg for arg in self.args if arg.type == "Tensor")

    @property
    def attributes(self) -> tuple[Arg, ...]:
        return tuple(arg for arg in self.args if arg.type != "Tensor")

    def argument_roles(self) -> tuple[Role | None, ...]:
        """The role of each tensor argument; None where the names do not tell."""
        if self.forward is None:
            return (None,) * len(self.tensors)
        known = {
            **_gradient_roles(self.forward.outputs, "output_grad"),
            **{a.name: Role("output", i) for i, a in enumerate(self.forward.outputs)},
            **{a.name: Role("input", i) for i, a in enumerate(self.forward.tensors)},
        }
        return tuple(known.get(arg.name) for arg in self.tensors)

    def output_roles(self) -> tuple[Role | None, ...]:
        """The role of each output; None where the names do not tell."""
        inputs = () if self.forward is None else self.forward.tensors
        known = _gradient_roles(inputs, "input_grad")
        return tuple(known.get(arg.name) for arg in self.outputs)


def python_name(name: str) -> str:
    """The spelling of a YAML name as a Python parameter: ``lambda`` is ``lambda_``."""
    return f"{name}_" if keyword.iskeyword(name) or name == "__debug__" else name


def _parse_args(text: str) -> tuple[Arg, ...]:
    return tuple(Arg.parse(item) for item in text.split(",") if item.strip())


def _gradient_roles(tensors: tuple[Arg, ...], kind: RoleKind) -> dict[str, Role]:
    return {
        spelling.format(arg.name): Role(kind, position)
        for spelling in ("grad_{}", "{}_grad")
        for position, arg in enumerate(tensors)
    }
