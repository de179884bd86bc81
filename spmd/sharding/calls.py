"""A call's tensors as a flat list, and back in the places that the op's signature gives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..core.errors import SpmdError
from ..core.signature import Signature

_NONE: Mapping[str, Any] = {}


def leaves(entries: Iterable[Any]) -> list[Any]:
    """The tensors among entries that are each a tensor, a list of them or None."""
    found = []
    for entry in entries:
        if isinstance(entry, (list, tuple)):
            found += [item for item in entry if item is not None]
        elif entry is not None:
            found.append(entry)
    return found


def refill(entries: Iterable[Any], tensors: Iterable[Any]) -> list[Any]:
    """``entries`` with their leaves replaced, in order."""
    rest = iter(tensors)
    filled: list[Any] = []
    for entry in entries:
        if entry is None:
            filled.append(None)
        elif isinstance(entry, (list, tuple)):
            filled.append(refill(entry, rest))
        else:
            filled.append(next(rest))
    return filled


def outline(entries: Iterable[Any]) -> tuple[Any, ...]:
    """Where the leaves are, in a form that can be hashed and holds no tensor."""
    return tuple(
        [
            outline(e) if isinstance(e, (list, tuple)) else None if e is None else True
            for e in entries
        ]
    )


class Call(NamedTuple):
    """One call without its tensors. ``attributes`` are in the YAML's order."""

    signature: Signature
    outline: tuple[Any, ...]
    attributes: tuple[Any, ...]

    def values(
        self, tensors: Iterable[Any], local: Mapping[str, Any] = _NONE
    ) -> list[Any]:
        """All the arguments in order, with these tensors and one device's attributes."""
        values = refill(self.outline, tensors)
        if self.attributes:
            attributes = iter(self.attributes)
            for position, (name, kind, _, _) in enumerate(self.signature.args):
                if kind != "Tensor":
                    values.insert(position, local.get(name, next(attributes)))
        return values


def unpack(signature: Signature, returned: Any) -> Sequence[Any]:
    """An entry per output, from what a kernel returns."""
    outputs = signature.outputs
    is_sequence = isinstance(returned, (list, tuple))
    if not outputs and returned is None:
        return ()
    if not is_sequence or (len(outputs) == 1 and outputs[0].is_list):
        returned = (returned,)
    if len(returned) != len(outputs):
        raise SpmdError(
            f"{signature.name}: the kernel returns {len(returned)} output(s)"
            f" for ({', '.join(output.name for output in outputs)})"
        )
    entries: Sequence[Any] = returned
    return entries


def pack(entries: Sequence[Any]) -> Any:
    """What a function with these outputs returns."""
    return entries[0] if len(entries) == 1 else tuple(entries) or None
