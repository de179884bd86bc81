"""The one text form of a tensor, ``[4,6] S0,P(sum)``, and of the calls that hold it.

The shape is followed by an entry per mesh dimension: ``R`` replicates, ``S0`` shards the
tensor's dimension 0, and ``P(sum)`` leaves a partial. Mesh dimensions that shard one
dimension do so in their own order, unless numbered: ``S0.1,S0.0`` makes the second major.
"""

from __future__ import annotations

import ast
import math
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .errors import SpmdError
from .mesh import Mesh
from .signature import Arg, Signature
from .spec import Operand, Shape, TensorSpec

_MOST_ELEMENTS = 2**63
_MOST_DIMENSIONS = 64
_QUOTED = 60  # characters of a user's text that an error repeats

_TENSOR = re.compile(r"(?:\[([^\[\]]*)\])?([^\[\]]*)")
_ENTRY = re.compile(
    r"R|S(?P<dim>[0-9]{1,6})(?:\.(?P<order>[0-9]{1,6}))?|P(?:\((?P<kind>\w+)\))?"
)
_NAMED = re.compile(
    r"""\s*(\w+)\s*=((?:'[^']*'|"[^"]*"|[^'"=])*?)(?:,?\s*\Z|,(?=\s*\w+\s*=))"""
)


def format_shape(shape: Shape) -> str:
    """A shape as text: ``[4,?]``."""
    return f"[{','.join('?' if size < 0 else str(size) for size in shape)}]"


def format_placement(tensor: TensorSpec) -> str:
    """A placement as text: ``S0,P(sum)``."""
    entries = ["R"] * tensor.mesh.ndim
    for dim, axes in enumerate(tensor.dims):
        in_order = list(axes) == sorted(axes)
        for order, axis in enumerate(axes):
            entries[axis] = f"S{dim}" if in_order else f"S{dim}.{order}"
    for axis, kind in tensor.placement.partial:
        entries[axis] = f"P({kind})"
    return ",".join(entries)


def format_tensor(operand: Operand | Sequence[Operand]) -> str:
    """An operand as text: ``[4,6] S0,P(sum)``, a list ``([4] S0, [2] R)``, or ``None``."""
    if operand is None:
        return "None"
    if isinstance(operand, TensorSpec):
        return f"{format_shape(operand.shape)} {format_placement(operand)}"
    return f"({', '.join(map(format_tensor, operand))})"


def format_mesh(mesh: Mesh) -> str:
    """A mesh as text: ``2x4`` or ``dp=2,tp=4``."""
    if mesh.names is None:
        return "x".join(map(str, mesh.shape))
    return ",".join(f"{name}={size}" for name, size in zip(mesh.names, mesh.shape))


def format_attribute(value: object) -> str:
    """An attribute as a command line spells it: ``[1,2]``, ``true``, ``none``."""
    if isinstance(value, (tuple, list)):
        return f"[{','.join(map(format_attribute, value))}]"
    is_word = value is None or isinstance(value, bool)
    return str(value).lower() if is_word else str(value)


def format_named(args: Iterable[Arg], values: Iterable[Any]) -> str:
    """An op's arguments, tensors or outputs as text: ``x=[4,6] S0, axis=1``."""
    return ", ".join(
        f"{arg.name}={format_tensor(value) if arg.type == 'Tensor' else repr(value)}"
        for arg, value in zip(args, values)
    )


def format_call(signature: Signature, values: Iterable[Any]) -> str:
    """A call as text: ``softmax(x=[4,6] S0, axis=1)``."""
    return f"{signature.name}({format_named(signature.args, values)})"


def explain_command(
    signature: Signature,
    values: Iterable[Any],
    mesh: Mesh,
    defaults: Mapping[str, Any] | None = None,
    flags: Iterable[str] = (),
) -> str:
    """The shell line that shows this call. It leaves out attributes at their default."""
    implied = {name: format_attribute(v) for name, v in (defaults or {}).items()}
    words = ["python", "-m", "generator", "explain", signature.name]
    for arg, value in zip(signature.args, values):
        if arg.type == "Tensor":
            if value is not None:
                words.append(f"{arg.name}={format_tensor(value)}")
        elif (text := format_attribute(value)) != implied.get(arg.name):
            words.append(f"{arg.name}={text}")
    return shlex.join([*words, "--mesh", format_mesh(mesh), *flags])


def split_named(text: str) -> dict[str, str]:
    """The text of each value in what ``format_named`` writes."""
    values: dict[str, str] = {}
    position = 0
    while text[position:].strip():
        match = _NAMED.match(text, position)
        if match is None:
            rest = quoted(text[position:].strip())
            raise SpmdError(f"expected NAME=VALUE, with commas between, not {rest}")
        if match[1] in values:
            raise SpmdError(f"'{match[1]}' is given twice in {quoted(text)}")
        values[match[1]], position = match[2].strip(), match.end()
    return values


def parse_literal(text: str) -> Any:
    """An attribute as ``format_named`` writes it."""
    try:
        return float(text) if text in ("inf", "-inf", "nan") else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        message = "write an attribute as in Python, such as True, [0, 1] or 'mean'"
        raise SpmdError(f"{message}, not {quoted(text)}") from None


def count_mesh_dimensions(text: str) -> int:
    """The entries of the first placement in a text, or 0 if it has none."""
    entry = r"(?:R|S[0-9.]+|P(?:\(\w+\))?)(?![\w='\"])"
    found = re.search(rf"[\]=]\s*({entry}(?:,\s*{entry})*)", text)
    return found[1].count(",") + 1 if found else 0


def parse_operand(text: str, mesh: Mesh, shapes: Sequence[Shape] = ()) -> Operand:
    """Read what ``format_tensor`` writes. ``shapes`` stand in for any that it lacks."""
    text = text.strip()
    if text in ("None", "none"):
        return None
    known = iter(shapes)
    if not (text.startswith("(") and text.endswith(")")):
        return parse_tensor(text, mesh, next(known, None))
    # Within a tensor, a comma is never followed by a bracket.
    items = re.split(r",(?=\s*\[)", text[1:-1]) if text[1:-1].strip() else []
    return tuple(parse_tensor(item, mesh, next(known, None)) for item in items)


def parse_tensor(text: str, mesh: Mesh, shape: Shape | None = None) -> TensorSpec:
    """Read ``[4,6] S0,P(sum)``, or ``[4,6]`` if replicated, or ``S0,R`` if ``shape`` is given."""
    match = _TENSOR.fullmatch(text.strip())
    if match and match[1] is not None:
        shape = parse_sizes(match[1].split(",") if match[1].strip() else [])
    if not match or shape is None:
        raise SpmdError(f"a tensor is like [4,6] S0,P(sum), not {quoted(text)}")
    placement = match[2].strip()
    return _placed(shape, mesh, placement) if placement else TensorSpec(shape, mesh)


def parse_sizes(words: Sequence[str]) -> Shape:
    sizes = [word.strip() for word in words]
    for size in sizes:
        if not re.fullmatch(r"[0-9]{1,19}|\?|-1", size):
            raise SpmdError(f"a size is a number, or ? if unknown, not {quoted(size)}")
    if len(sizes) > _MOST_DIMENSIONS:
        raise SpmdError(f"a tensor has at most {_MOST_DIMENSIONS} dimensions")
    shape = tuple(-1 if size == "?" else int(size) for size in sizes)
    if math.prod(max(size, 1) for size in shape) >= _MOST_ELEMENTS:
        raise SpmdError("a tensor has fewer than 2**63 elements")
    return shape


def shortened(text: str) -> str:
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]}..."


def quoted(text: str) -> str:
    return repr(shortened(text))


def _placed(shape: Shape, mesh: Mesh, placement: str) -> TensorSpec:
    entries = [_parse_entry(entry.strip()) for entry in placement.split(",")]
    if len(entries) != mesh.ndim:
        raise SpmdError(
            "a placement has an entry per mesh dimension:"
            f" {mesh.ndim} on mesh {format_mesh(mesh)}, not {len(entries)}"
        )
    orders: list[dict[int, str | None]] = [{} for _ in shape]
    partial = {}
    for axis, entry in enumerate(entries):
        if entry[0].startswith("P"):
            partial[axis] = entry["kind"] or "sum"
        elif entry["dim"]:
            if int(entry["dim"]) >= len(shape):
                raise SpmdError(
                    f"{entry[0]} shards dimension {entry['dim']},"
                    f" which a tensor of shape {format_shape(shape)} lacks"
                )
            orders[int(entry["dim"])][axis] = entry["order"]
    dims = [_major_first(dim, order) for dim, order in enumerate(orders)]
    return TensorSpec(shape, mesh, dims, partial)


def _parse_entry(text: str) -> re.Match[str]:
    entry = _ENTRY.fullmatch(text)
    if entry is None:
        raise SpmdError(f"a placement is like R, S0 or P(sum), not {quoted(text)}")
    return entry


def _major_first(dim: int, orders: Mapping[int, str | None]) -> list[int]:
    if not any(orders.values()):
        return list(orders)
    axes = {order: axis for axis, order in orders.items()}
    wanted = [str(order) for order in range(len(orders))]
    if axes.keys() != set(wanted):
        each = ", ".join(f"S{dim}.{order}" for order in wanted)
        raise SpmdError(f"number every shard of dimension {dim}, or none: {each}")
    return [axes[order] for order in wanted]
