"""What ``sharded`` returns."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ..core.signature import python_name
from ..op import REQUIRED, Op

AnyFunction = Callable[..., Any]


def named_after(op: Op, function: Any) -> AnyFunction:
    """Give a function the op's name, and a code object of its own.

    Compilers cache by code object, and profilers name by it.
    """
    function.__code__ = function.__code__.replace(co_name=op.name)
    function.__name__ = function.__qualname__ = op.name
    named: AnyFunction = function
    return named


def public_function(
    op: Op, target: AnyFunction, recipe: tuple[Any, ...]
) -> AnyFunction:
    """``target`` with the op's name and signature. ``recipe`` is the adapter and its settings.

    It is a bound method. pickle saves a plain function by its name alone, and ``torch.compile``
    would count all callable objects against one limit on recompiling.
    """

    def method(_: Any, /, *args: Any, **kwargs: Any) -> Any:
        return target(*args, **kwargs)

    method.__doc__ = str(op.signature)
    vars(method)["__signature__"] = _signature(op)
    members = {
        op.name: named_after(op, method),
        "__reduce__": lambda _: (_owner, recipe),
    }
    bound: AnyFunction = getattr(type("sharded", (), members)(), op.name)
    return bound


def _owner(make: AnyFunction, *settings: Any) -> Any:
    return make(*settings).function().__self__


def _signature(op: Op) -> inspect.Signature:
    """The first parameter is the method's owner."""
    empty, kind = inspect.Parameter.empty, inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter("_sharded", inspect.Parameter.POSITIONAL_ONLY)]
    for arg, default in zip(op.signature.args, op.arguments((), {})):
        # Python lets no parameter without a default follow one that has a default.
        if default is REQUIRED and all(p.default is empty for p in parameters):
            default = empty
        parameters.append(
            inspect.Parameter(python_name(arg.name), kind, default=default)
        )
    return inspect.Signature(parameters)
