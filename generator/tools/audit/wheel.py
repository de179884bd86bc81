"""The installed Paddle's table of rules. A rule may abort, so only workers come here."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from spmd.core.signature import Arg
from spmd.core.spec import Placement, TensorSpec
from spmd.simulator.backends.paddle import load
from spmd.simulator.paddle_kernels import paddle_dtype
from spmd.simulator.runner import Refusal

from .library import load_over

AttrEntry = (
    Placement | list[Placement | None] | None
)  # None is an attr that says nothing
_PARTIAL = re.compile(r"partial\(dims:(\d+), (\w+)\)")


class PaddleAnswer(NamedTuple):
    """Paddle's attrs, in its order. They may be no valid placements."""

    inputs: list[AttrEntry]
    outputs: list[AttrEntry]


@dataclass(frozen=True)
class Wheel:
    """Paddle cannot list its table, so ``names`` are those to look for."""

    names: tuple[str, ...]
    library: Path | None = None

    def registered(self) -> dict[str, bool]:
        """The names that have a rule, and whether it is the library's."""
        built_in, loaded = _rules(self)
        return {name: name in loaded for name in built_in | loaded}

    def ask(
        self, name: str, method: str, args: Sequence[tuple[Arg, Any]]
    ) -> PaddleAnswer | Refusal:
        built_in, loaded = _rules(self)
        infer = getattr(loaded.get(name) or built_in[name], method)
        values = [_to_paddle(arg, value) for arg, value in args]
        try:
            inputs, outputs = infer(*values)
        except Exception as error:  # noqa: BLE001 - each code has a class of its own
            return Refusal(" ".join(str(error).partition("[Hint")[0].split()))
        return PaddleAnswer(
            list(map(_from_paddle, inputs)), list(map(_from_paddle, outputs))
        )


@functools.cache
def _rules(wheel: Wheel) -> tuple[dict[str, Any], dict[str, Any]]:
    """Paddle's own rules by name, and the library's."""
    paddle = load()
    core = paddle.framework.core

    def present() -> dict[str, Any]:
        names = filter(core.contains_spmd_rule, wheel.names)
        return {name: core.get_phi_spmd_rule(name) for name in names}

    built_in = present()
    if wheel.library is None:
        return built_in, {}
    load_over(wheel.library, Path(paddle.__path__[0]), built_in)
    return built_in, present()


def _to_paddle(arg: Arg, value: Any) -> Any:
    """Paddle's binding picks the C++ type from the Python one, and takes only a few."""
    if arg.type == "Tensor":
        return (
            list(map(_spec, value)) if arg.is_list and value else _spec(value or None)
        )
    if not arg.is_list:
        return _attribute(arg.type, value)
    if arg.type == "str":
        return ",".join(value)
    items = [_attribute(arg.type, item) for item in value]
    return list(map(float, items)) if float in map(type, items) else items


def _attribute(type_: str, value: Any) -> Any:
    if type_ == "DataType":
        return paddle_dtype(value)
    if type_ == "Scalar":
        # A rule may take it as an int, and none casts a float to that.
        is_int = float(value).is_integer() and abs(value) < 2**31
        return int(value) if is_int else float(value)
    if type_ == "Place":
        return value or ""
    return {"bool": bool, "int": int, "float": float, "str": str}[type_](value)


def _spec(tensor: TensorSpec | None) -> Any:
    api = load().framework.core
    if tensor is None:
        return api.DistTensorSpec()
    mesh, attr = tensor.mesh, api.TensorDistAttr()
    names = [f"d{axis}" for axis in range(mesh.ndim)]
    attr.process_mesh = api.ProcessMesh(mesh.shape, mesh.device_ids, names)
    attr.multi_dims_mapping = tensor.dims
    attr._set_partial_dims(list(tensor.partial))
    return api.DistTensorSpec(tensor.shape, attr)


def _from_paddle(attr: Any) -> Any:
    if isinstance(attr, list):
        return list(map(_from_paddle, attr))
    dims = tuple(tuple(axes) for axes in attr.multi_dims_mapping)
    if not dims and attr.process_mesh is None:
        return None
    # An attr shows the kind of a partial only when it is printed.
    kinds = dict(_PARTIAL.findall(str(attr).lower().replace("product", "prod")))
    axes = sorted(attr._partial_dims())
    return Placement(dims, tuple((axis, kinds.get(str(axis), "sum")) for axis in axes))
