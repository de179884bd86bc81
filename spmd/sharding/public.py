"""What ``sharded`` returns."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ..core.signature import python_name
from ..op import REQUIRED, Op


def named_after(op: Op, target: Callable[..., Any]) -> Callable[..., Any]:
    """A function that calls ``target``, with a code object of its own under the op's name.

    Compilers cache by code object, and profilers name by it.
    """

    def sharded(*args: Any, **kwargs: Any) -> Any:
        return target(*args, **kwargs)

    sharded.__code__ = sharded.__code__.replace(co_name=op.name)
    sharded.__name__ = sharded.__qualname__ = op.name
    return sharded


def public_function(
    op: Op, target: Callable[..., Any], recipe: tuple[Any, ...]
) -> Callable[..., Any]:
    """``target`` with the op's name and signature. ``recipe`` is how pickle makes it again.

    It is an object, as pickle saves a function by its name alone.
    """

    class ShardedFunction:
        __call__ = staticmethod(named_after(op, target))

        def __reduce__(self) -> tuple[Any, ...]:
            return recipe

        def __repr__(self) -> str:
            return f"<sharded {op.signature}>"

    function = ShardedFunction()
    vars(function).update(
        __name__=op.name,
        __qualname__=op.name,
        __doc__=str(op.signature),
        __signature__=_signature(op),
    )
    return function


def _signature(op: Op) -> inspect.Signature:
    empty, kind = inspect.Parameter.empty, inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters: list[inspect.Parameter] = []
    for arg, default in zip(op.signature.args, op.arguments((), {})):
        # Python lets no parameter without a default follow one that has a default.
        if default is REQUIRED and all(p.default is empty for p in parameters):
            default = empty
        parameters.append(
            inspect.Parameter(python_name(arg.name), kind, default=default)
        )
    return inspect.Signature(parameters)
