"""Find a rule by the name that Paddle registers it under."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Callable, Sequence
from typing import Any

from ..core.errors import SpmdError, UnknownOpError
from .call import PaddleCall
from .convert import InferredAttrs
from .direction import Direction
from .generic import batch_parallel
from .table import TABLE
from .table.reductions import BY_REDUCE_TYPE

Method = Callable[[Sequence[Any]], InferredAttrs]


class NotRegistered(UnknownOpError, RuntimeError):
    """There is no such rule. Paddle raises a RuntimeError for it."""


class SpmdRule:
    """Both methods take positional arguments, and give ``(input attrs, output attrs)``."""

    def __init__(self, name: str, forward: Method, backward: Method | None) -> None:
        self._name, self._forward, self._backward = name, forward, backward

    def infer_forward(self, *args: Any) -> InferredAttrs:
        return self._infer("infer_forward", self._forward, args)

    def infer_backward(self, *args: Any) -> InferredAttrs:
        """Reverse inference for some names, and the gradient's rule for others."""
        if self._backward is None:
            raise NotRegistered(f"{self._name} has no infer_backward, as in Paddle")
        return self._infer("infer_backward", self._backward, args)

    def _infer(self, title: str, method: Method, args: Sequence[Any]) -> InferredAttrs:
        try:
            return method(args)
        except (SpmdError, NotImplementedError) as error:
            cause = str(error).removeprefix(f"{self._name}: ")
            error.args = (f"{self._name}.{title}: {cause}",)
            raise

    def __repr__(self) -> str:
        return f"get_phi_spmd_rule({self._name!r})"


def _method(direction: Direction) -> Method:
    return lambda args: PaddleCall(direction, args).answer()


def _reduce_base(args: Sequence[Any]) -> InferredAttrs:
    kind = args[3] if len(args) > 3 else None
    if not isinstance(kind, int) or kind not in range(len(BY_REDUCE_TYPE)):
        ops = ", ".join(f"{n} ({way.op})" for n, way in enumerate(BY_REDUCE_TYPE))
        raise SpmdError(f"it takes x, axis, keepdim and a reduce_type: one of {ops}")
    return PaddleCall(BY_REDUCE_TYPE[kind], args).answer()


_REPLICATED = (functools.partial(batch_parallel, voters=None),) * 2
_DATA_PARALLEL = (
    functools.partial(batch_parallel, voters="inputs"),
    functools.partial(batch_parallel, voters="outputs"),
)
_METHODS: dict[str, tuple[Method, Method | None]] = {
    "replicated": _REPLICATED,
    "default_": _DATA_PARALLEL,
    "default_data_parallel": _DATA_PARALLEL,
    **{
        name: (_method(forward), _method(backward) if backward else None)
        for name, (forward, backward) in TABLE.items()
    },
}
_METHODS["reduce_base"] = (_reduce_base, _METHODS["sum"][1])


def contains_spmd_rule(name: str) -> bool:
    return isinstance(name, str) and name in _METHODS


def get_phi_spmd_rule(name: str) -> SpmdRule:
    if not contains_spmd_rule(name):
        close = difflib.get_close_matches(str(name), _METHODS, n=1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise NotRegistered(f"Paddle registers no rule named {name!r}{hint}")
    return SpmdRule(name, *_METHODS[name])
