"""Match a torch op's schema to a rule's signature, and its calls to the rule's values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._ops import OpOverload

from ..core.errors import SpmdError
from ..core.signature import Arg, python_name
from ..op import Op


class Match:
    """Arguments match by name, so that swapped tensors cannot pass, and outputs by place."""

    def __init__(self, overload: OpOverload, op: Op) -> None:
        self.overload = overload
        self.op = op
        self._parameters = overload._schema.arguments
        declared = {python_name(arg.name): arg for arg in op.signature.args}
        self._args = declared | {arg.name: arg for arg in op.signature.args}
        if cause := self._argument_misfit() or self._output_misfit():
            raise SpmdError(f"{overload} does not fit the rule {op.signature}: {cause}")
        # The dispatcher leaves out trailing arguments that are at torch's defaults.
        self._defaults = {
            p.name: _default(p) for p in self._parameters if p.has_default_value()
        }
        self.keywords = [p.name for p in self._parameters if p.kwarg_only]

    def by_name(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """A call's arguments under the YAML's names, positional ones in torch's order."""
        passed = {p.name: value for p, value in zip(self._parameters, args)}
        passed |= kwargs
        passed |= {k: v for k, v in self._defaults.items() if k not in passed}
        return {self._args[name].name: value for name, value in passed.items()}

    def _argument_misfit(self) -> str | None:
        schema = self.overload._schema
        # DTensor goes by the name, too.
        if schema.is_mutable or schema.name.endswith("_"):
            return "it works in place, and DTensor would give it a redistributed copy"
        for parameter in self._parameters:
            arg = self._args.get(parameter.name)
            if arg is None:
                return f"the rule has no argument '{parameter.name}'"
            if _tensors(parameter.type) != _declared_tensors(arg):
                return f"'{parameter.name}' is {parameter.type}, not '{arg}'"
            if parameter.kwarg_only and arg.type == "Tensor":
                return f"DTensor never redistributes the keyword-only '{arg.name}'"
        taken = {self._args[parameter.name] for parameter in self._parameters}
        for arg in self.op.signature.args:
            if not (arg in taken or arg.optional or arg.name in self.op.defaults):
                return f"it has no argument '{arg.name}'"
        return None

    def _output_misfit(self) -> str | None:
        returns, outputs = self.overload._schema.returns, self.op.signature.outputs
        if len(returns) != len(outputs):
            return f"it has {len(returns)} output(s), not {len(outputs)}"
        for returned, output in zip(returns, outputs):
            if _tensors(returned.type) != _declared_tensors(output):
                return f"it returns {returned.type} for '{output}'"
        if len(outputs) > 1 and any(output.is_list for output in outputs):
            return "DTensor takes a list of tensors only as an op's one output"
        if not returns or isinstance(returns[0].type, torch.OptionalType):
            return "DTensor needs a first output that is always there"
        return None


def attribute(value: Any) -> Any:
    """An argument that is no tensor, as a rule takes it."""
    if isinstance(value, (list, tuple)):
        return tuple(map(attribute, value))
    if isinstance(value, (torch.dtype, torch.device)):
        return str(value).removeprefix("torch.")
    # Under torch.compile this guards on the value, as the answer may depend on it.
    symbolic = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
    return symbolic[type(value)](value) if type(value) in symbolic else value


def _default(parameter: Any) -> Any:
    value = parameter.default_value
    if value is not None and "ScalarType" in str(parameter.real_type):
        # A schema holds a dtype as its number, which only the dispatcher reads.
        return torch.ops.aten.empty([0], dtype=value, device="meta").dtype
    return value


def _tensors(type_: Any) -> str | None:
    """Whether a type holds ``one`` tensor, a ``list`` of them, or none."""
    if isinstance(type_, torch.OptionalType):
        return _tensors(type_.getElementType())
    if isinstance(type_, torch.ListType):
        return _tensors(type_.getElementType()) and "list"
    return "one" if isinstance(type_, torch.TensorType) else None


def _declared_tensors(arg: Arg) -> str | None:
    if arg.type != "Tensor":
        return None
    return "list" if arg.is_list else "one"
