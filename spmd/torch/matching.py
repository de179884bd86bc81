"""Match a torch op's schema to a rule's signature."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import torch

from ..core.errors import SpmdError
from ..core.signature import Arg, python_name
from ..op import Op
from .private import OpOverload
from .schema import SchemaArgument, read_schema

Names = Mapping[str, str | None]

# The YAML's types that can stand for one of torch's, where only the position matches.
_ATTRIBUTES = {
    "bool": ("bool",),
    "int": ("int", "Scalar"),
    "float": ("float", "Scalar"),
    "number": ("Scalar", "float"),
    "str": ("str",),
    "ScalarType": ("DataType",),
    "Device": ("Place",),
}


class Match:
    """Arguments match as ``names`` says, then by name, and the rest by position.

    ``args`` has the YAML's argument for each of torch's parameters that has one. ``unknown``
    are the other parameters, with their defaults. ``outputs`` numbers the YAML's output for
    each value returned, and ``written`` that for each tensor that is changed in place.
    """

    def __init__(self, overload: OpOverload, op: Op, names: Names) -> None:
        self.overload = overload
        self.op = op
        self.schema = read_schema(overload)
        self.parameters = self.schema.parameters
        # The dispatcher leaves out trailing arguments that are at torch's defaults.
        self.defaults = {p.name: p.default for p in self.parameters if p.has_default}
        self.args = self._match_arguments(names)
        self.unknown = {
            p.name: self.defaults.get(p.name)
            for p in self.parameters
            if p.name not in self.args and p.name not in names
        }
        self._check_arguments()
        self.outputs, self.written = self._match_outputs()

    def refuse(self, cause: str) -> NoReturn:
        raise SpmdError(
            f"{self.overload} does not fit the rule {self.op.signature}: {cause}"
        )

    def _match_arguments(self, names: Names) -> dict[str, Arg]:
        declared = {python_name(arg.name): arg for arg in self.op.signature.args}
        declared |= {arg.name: arg for arg in self.op.signature.args}
        matched: dict[str, Arg] = {}
        for parameter in sorted(self.parameters, key=lambda p: p.name not in names):
            name = names.get(parameter.name, parameter.name)
            if name in declared and declared[name] not in matched.values():
                matched[parameter.name] = declared[name]
            elif name is not None and parameter.name in names:
                self.refuse(
                    f"names gives '{name}', which it lacks or has given already"
                )

        def pair(parameters: Sequence[SchemaArgument], args: Sequence[Arg]) -> None:
            left = [p for p in parameters if p.name not in {*matched, *names}]
            for parameter, arg in zip(
                left, [a for a in args if a not in matched.values()]
            ):
                if arg.type != "Tensor" and not _could_be(parameter.type, arg):
                    break
                matched[parameter.name] = arg

        tensors = [p for p in self.parameters if p.tensors]
        # torch puts a backward op's gradients first, and the YAML puts them last.
        pair(
            [p for p in tensors if "grad" in p.name],
            [arg for arg in self.op.signature.tensors if "grad" in arg.name],
        )
        pair(tensors, self.op.signature.tensors)
        others = [p for p in self.parameters if not p.tensors]
        pair(others, self.op.signature.attributes)
        return matched

    def _check_arguments(self) -> None:
        for parameter in self.parameters:
            name, arg = parameter.name, self.args.get(parameter.name)
            if arg is not None:
                if parameter.tensors != _declared_tensors(arg):
                    self.refuse(f"'{name}' is {parameter.type}, not '{arg}'")
            elif parameter.tensors and self.defaults.get(name, 0) is not None:
                self.refuse(f"the rule has no argument for the tensor '{name}'")
            elif name in self.unknown and name not in self.defaults:
                self.refuse(
                    f"the rule has no argument '{name}'. If it has no bearing on sharding,"
                    f" pass names={{{name!r}: None}}"
                )
        for arg in self.op.signature.args:
            if not (
                arg in self.args.values()
                or arg.optional
                or arg.name in self.op.defaults
            ):
                self.refuse(f"it has no argument '{arg.name}'")

    def _match_outputs(self) -> tuple[Sequence[int], dict[str, int | None]]:
        returns, outputs = self.schema.returns, self.op.signature.outputs
        mutated = self.schema.written
        if not returns and len(mutated) == len(outputs):
            names = {
                self.args[p.name].name: p.name for p in mutated if p.name in self.args
            }
            ordered = (names[a.name] for a in self.op.signature.args if a.name in names)
            return (), {name: number for number, name in enumerate(ordered)}
        if len(returns) != len(outputs):
            self.refuse(f"it has {len(returns)} output(s), not {len(outputs)}")
        for returned, output in zip(returns, outputs):
            if returned.tensors != _declared_tensors(output):
                self.refuse(f"it returns {returned.type} for '{output}'")
        return range(len(outputs)), {
            p.name: self.schema.returned_as(p) for p in mutated
        }


def _could_be(type_: str, arg: Arg) -> bool:
    written = type_.replace("SymInt", "int")
    inner = written.rpartition("[")[2].rstrip("]")
    fits_list = arg.is_list or "List" not in written
    return fits_list and arg.type in _ATTRIBUTES.get(inner, ())


def attribute(value: Any) -> Any:
    """An argument that is no tensor, as a rule takes it."""
    if isinstance(value, (list, tuple)):
        return tuple(map(attribute, value))
    if isinstance(value, (torch.dtype, torch.device)):
        return str(value).removeprefix("torch.")
    return specialised(value)  # since the answer may depend on it


def specialised(value: Any) -> Any:
    """With plain numbers for symbolic ones, on whose values torch.compile then guards."""
    if type(value) in (list, tuple):
        return type(value)(map(specialised, value))
    symbolic = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
    return symbolic[type(value)](value) if type(value) in symbolic else value


def _declared_tensors(arg: Arg) -> str | None:
    if arg.type != "Tensor":
        return None
    return "list" if arg.is_list else "one"
