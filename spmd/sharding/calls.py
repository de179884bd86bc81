"""A call apart from its tensors, and a kernel's outputs as the op's signature has them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..core.errors import SpmdError
from ..core.operands import refill
from ..core.signature import Signature

_NONE: Mapping[str, Any] = {}


class OpCall(NamedTuple):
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
    if not outputs:  # a kernel that only writes often returns its buffer all the same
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
