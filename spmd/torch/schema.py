"""Read a torch op's schema, for ``register``, ``sharded`` and ``spmdgen new --kernel``."""

from __future__ import annotations

from inspect import Parameter
from typing import Any, Literal, NamedTuple

import torch

from ..core.errors import SpmdError
from .private import CustomOpDef, OpOverload, OpOverloadPacket


class SchemaArgument(NamedTuple):
    """A parameter, or a returned value, whose name may be empty."""

    name: str
    type: str  # as torch prints it: Optional[Tensor], List[int], ScalarType
    tensors: Literal["one", "list"] | None
    default: Any  # inspect.Parameter.empty if it has none
    is_keyword_only: bool
    is_written: bool
    aliases: frozenset[str] | None  # the a of Tensor(a!), or None if it aliases nothing

    @property
    def has_default(self) -> bool:
        return self.default is not Parameter.empty


class Schema(NamedTuple):
    parameters: tuple[SchemaArgument, ...]
    returns: tuple[SchemaArgument, ...]

    @property
    def written(self) -> tuple[SchemaArgument, ...]:
        """The parameters that the op changes in place."""
        return tuple(parameter for parameter in self.parameters if parameter.is_written)

    def returned_as(self, parameter: SchemaArgument) -> int | None:
        """The position of the returned value that is a written parameter, if any is."""
        aliases = [returned.aliases for returned in self.returns]
        return (
            aliases.index(parameter.aliases) if parameter.aliases in aliases else None
        )


def overload_of(kernel: object) -> OpOverload | None:
    """The overload behind a torch op or a custom op. Any other kernel has none."""
    if isinstance(kernel, CustomOpDef):
        return kernel._opoverload
    if isinstance(kernel, OpOverloadPacket):
        if "default" not in (names := kernel.overloads()):  # type: ignore[no-untyped-call]
            raise SpmdError(f"{kernel} has overloads: add one of .{', .'.join(names)}")
        kernel = kernel.default
    return kernel if isinstance(kernel, OpOverload) else None


def sole_overload(kernel: object) -> OpOverload | None:
    """As ``overload_of``, but None for an op of which only a call tells the overload."""
    if isinstance(kernel, OpOverloadPacket) and kernel.overloads() != ["default"]:  # type: ignore[no-untyped-call]
        return None
    return overload_of(kernel)


def read_schema(overload: OpOverload) -> Schema:
    schema = overload._schema
    return Schema(
        tuple(map(_read, schema.arguments)), tuple(map(_read, schema.returns))
    )


def _read(argument: Any) -> SchemaArgument:
    type_, alias = str(argument.real_type), argument.alias_info
    default = (
        argument.default_value if argument.has_default_value() else Parameter.empty
    )
    if "ScalarType" in type_ and isinstance(default, int):
        # A schema holds a dtype as its number, which only the dispatcher reads.
        default = torch.ops.aten.empty([0], dtype=default, device="meta").dtype
    return SchemaArgument(
        argument.name,
        type_,
        _tensors(argument.type),
        default,
        argument.kwarg_only,
        bool(alias and alias.is_write),
        frozenset(alias.before_set) if alias else None,
    )


def _tensors(type_: Any) -> Literal["one", "list"] | None:
    if isinstance(type_, torch.OptionalType):
        return _tensors(type_.getElementType())
    if isinstance(type_, torch.ListType):
        return "list" if _tensors(type_.getElementType()) else None
    return "one" if isinstance(type_, torch.TensorType) else None
