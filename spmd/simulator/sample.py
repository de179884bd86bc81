"""A sample: one call of an op, and the kernel that judges it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..core.signature import Kernel
from ..op import Op
from .derivatives import Differentiate

DIFFERENCES = "finite differences"


class Call(NamedTuple):
    """An op's arguments, with recipes or arrays for its tensors."""

    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]


@dataclass(frozen=True)
class Samples:
    """What one ``@samples`` declares: calls, and how they are judged."""

    calls: Callable[[], Iterable[Call]]
    kernel: Kernel | None = None
    unverified: str | None = None
    tolerance: float | None = None
    ignore: tuple[str, ...] = ()
    empty_pieces: bool = True
    differences: bool = False
    device: str | None = None


@dataclass(frozen=True)
class Sample:
    """A call and its judge. With ``forward``, the call is one of that forward op."""

    op: Op
    call: Call
    options: Samples
    judge: str
    kernel: Kernel | None  # if None, the forward sample's kernel is differentiated
    forward: Sample | None = None
    differentiate: Differentiate | None = None  # by default, by finite differences

    @property
    def order(self) -> int:
        """0 for a call of its own op, 1 for a gradient, 2 for a gradient of that."""
        return 0 if self.forward is None else self.forward.order + 1

    @property
    def unverified(self) -> str | None:
        if self.forward is None:
            lacking = None if self.kernel else "its samples name no kernel"
            return self.options.unverified or lacking
        # A gradient kernel may be deterministic where its forward op is random.
        return None if self.kernel else self.forward.unverified
