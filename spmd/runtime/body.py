"""Declare a hand-written body, and find it again when its op is first called."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from ..core.errors import RuleError
from .binding import Parameter

BodyFunction = Callable[..., Any]
_Declared = TypeVar("_Declared", bound=BodyFunction)
SHIPPED_RULES = os.path.join(os.path.dirname(os.path.dirname(__file__)), "rules")
_CO_VARARGS, _CO_VARKEYWORDS = 0x04, 0x08  # inspect has them, but is slow to import


def rule(*names: str, declines: str | None = None) -> Callable[[_Declared], _Declared]:
    """Make a function the body of the rules that the YAML calls ``names``.

    ``declines`` says why the rule does not offer some placement that would be sound.
    """
    if not names or not all(isinstance(name, str) for name in names):
        raise RuleError('@rule takes the names in the YAML: @rule("MatmulInferSpmd")')
    if declines is not None and not (isinstance(declines, str) and declines.strip()):
        raise RuleError(f"declines takes the reason, as a sentence, not {declines!r}")

    def declare(function: _Declared) -> _Declared:
        # Stacked decorators run from the bottom up.
        vars(function).setdefault("rule_names", [])[:0] = names
        if declines:
            vars(function)["declines"] = declines
        return function

    return declare


def declined(body: BodyFunction) -> str | None:
    """The reason that the body gives in ``declines``, if any."""
    return getattr(body, "declines", None)


def find_in(module: ModuleType, name: str) -> BodyFunction | None:
    for value in vars(module).values():
        if callable(value) and name in getattr(value, "__dict__", {}).get(
            "rule_names", ()
        ):
            return value  # type: ignore[no-any-return]
    return None


def find_shipped(name: str, hint: str | None = None) -> BodyFunction | None:
    """A shipped body. ``hint`` is its module when the stub was generated, and may be stale."""
    for module_name in _shipped_modules(hint):
        try:
            module = importlib.import_module(module_name)
        except ModuleNotFoundError as error:
            if error.name != module_name:
                raise
        else:
            if body := find_in(module, name):
                return body
    return None


def parameters(body: BodyFunction) -> list[Parameter]:
    while hasattr(body, "__wrapped__"):
        body = body.__wrapped__
    if not isinstance(body, FunctionType):
        raise RuleError(f"a body must be a function, not {body!r}")
    code = body.__code__
    count, keywords = code.co_argcount, code.co_kwonlyargcount
    required = count - len(body.__defaults__ or ())
    found = [
        Parameter(name, "tensor", position >= required)
        for position, name in enumerate(code.co_varnames[:count])
    ]
    found += [
        Parameter(name, "attribute", name in (body.__kwdefaults__ or {}))
        for name in code.co_varnames[count : count + keywords]
    ]
    if code.co_flags & _CO_VARARGS:
        found.append(Parameter("tensors", "tensors"))
    if code.co_flags & _CO_VARKEYWORDS:
        found.append(Parameter("attributes", "attributes"))
    return found


def failing_line(error: BaseException) -> str:
    """``file:line`` in the body, for an error caught where the body was called."""
    trace = error.__traceback__
    assert trace is not None
    trace = trace.tb_next or trace
    return f"{trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}"


def _shipped_modules(hint: str | None) -> Iterator[str]:
    if hint is not None:
        yield hint
    from glob import glob  # slow to import, and needed only once a body has moved

    for file in sorted(glob("**/[!_]*.py", root_dir=SHIPPED_RULES, recursive=True)):
        if not file.endswith("_samples.py"):  # samples import numpy and the verifier
            yield "spmd.rules." + file.removesuffix(".py").replace(os.sep, ".")
