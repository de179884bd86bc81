"""Check a call's arguments against its op's signature."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core.errors import SpmdError, SpmdTypeError
from ..core.signature import NONE, Arg
from ..core.spec import TensorSpec

_NONE = type(None)
_ACCEPTED: dict[str, tuple[type, ...]] = {
    "Tensor": (TensorSpec,),
    "bool": (bool,),
    "int": (int,),
    "float": (float, int, bool),
    "str": (str,),
    "Scalar": (float, int, bool, complex, str),
    "DataType": (str, _NONE),
    "Place": (str, _NONE),
}
_EXACT = {name: frozenset(types) for name, types in _ACCEPTED.items()}
_WANTED = {
    "Tensor": "TensorSpec",
    "Scalar": "number",
    "DataType": "dtype's name, such as 'int64'",
    "Place": "device's name, such as 'cpu'",
}


class _Required:
    def __repr__(self) -> str:
        return "REQUIRED"


# The default of a required argument that follows one with a default.
REQUIRED: Any = _Required()


class ArgumentChecker:
    """Gives a call's values back with lists as tuples and numpy's scalars as Python's."""

    def __init__(self, args: tuple[Arg, ...]) -> None:
        self._args = args
        self._plain = [() if arg.is_list else _ACCEPTED[arg.type] for arg in args]
        self.tensors = [i for i, arg in enumerate(args) if arg.type == "Tensor"]
        self._is_alone = [
            (a.is_list, a.optional) for a in args if a.type == "Tensor"
        ] == [(False, False)]

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        checked = []
        for arg, plain, value in zip(self._args, self._plain, values):
            checked.append(value if type(value) in plain else _convert(arg, value))
        if not self._is_alone:
            self._check_one_mesh(checked)
        return checked

    def _check_one_mesh(self, values: list[Any]) -> None:
        mesh = first = None
        for position in self.tensors:
            entry = values[position]
            for tensor in (entry,) if type(entry) is TensorSpec else entry or ():
                if mesh is None:
                    mesh, first = tensor.mesh, self._args[position].name
                elif tensor.mesh is not mesh:
                    raise SpmdError(
                        f"{self._args[position].name} is on {tensor.mesh},"
                        f" but {first} is on {mesh}"
                    )
        if mesh is None:
            raise SpmdError("no tensor is given, so there is no mesh")


def _convert(arg: Arg, value: Any) -> Any:
    if (
        type(value) is tuple
        and value
        and arg.is_list
        and _EXACT[arg.type].issuperset(map(type, value))
    ):
        return value
    if value is REQUIRED:
        raise SpmdTypeError(f"the argument '{arg.name}' is missing")
    if value is NONE or (value is None and arg.optional):
        return None
    if not arg.is_list:
        return _element(arg, arg.name, value)
    if type(value) not in (tuple, list):
        value = value.tolist() if hasattr(value, "tolist") else value
        if arg.type == "int" and type(value) is int:
            return (value,)
        if isinstance(value, (str, bytes)) or not isinstance(value, Sequence):
            raise SpmdTypeError(f"{arg.name} must be a sequence, not {value!r}")
    if arg.type == "Tensor" and not value and not arg.optional:
        raise SpmdError(f"{arg.name} needs at least one tensor")
    return tuple(
        [
            (
                item
                if type(item) in _EXACT[arg.type]
                else _element(arg, f"{arg.name}[{i}]", item)
            )
            for i, item in enumerate(value)
        ]
    )


def _element(arg: Arg, name: str, value: Any) -> Any:
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    if arg.type == "bool" and type(value) is int and value in (0, 1):
        return bool(value)
    if isinstance(value, _ACCEPTED[arg.type]) and (arg.type, type(value)) != (
        "int",
        bool,
    ):
        return value
    wanted = _WANTED.get(arg.type, arg.type)
    article = "an" if wanted == "int" else "a"
    raise SpmdTypeError(f"{name} must be {article} {wanted}, not {value!r}")
