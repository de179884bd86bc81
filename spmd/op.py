"""What stands behind a generated stub: checks, the body, the engine and the cache.

Generated packages call ``Op``, ``Op.stub``, ``Op.infer`` and ``REQUIRED``, so those are
promised. The rest serves this project's own tools.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from logging import DEBUG, getLogger
from typing import Any, TypeVar, cast

from .core.errors import (
    MissingBodyError,
    RuleError,
    SpmdError,
    SpmdTypeError,
    did_you_mean,
)
from .core.result import Result
from .core.signature import Signature, python_name
from .engine import BoundCall, Frame, Notation, choose
from .registry import Registry
from .runtime import body as bodies
from .runtime import lineage
from .runtime.arguments import REQUIRED, ArgumentChecker
from .runtime.binding import Binding, bind, renaming
from .runtime.placed import Placed, bind_placed

__all__ = ["REQUIRED", "Op"]

CACHE_SIZE = 1024  # answers kept per op
Rule = Callable[..., Result]
_Generated = TypeVar("_Generated", bound=Rule)

log = getLogger("spmd")
_is_logged = log.isEnabledFor


class Op:
    """One op with its rule.

    ``body`` is a shipped module, or a file in the folder ``rules``, which is relative to the
    stub's file ``origin``. ``attrs`` gives the op's names for the body's attributes, where they
    differ. ``misfit`` says why the rule's shipped body cannot serve this op.
    """

    def __init__(
        self,
        signature: str,
        *,
        rule: str,
        forward: str | None = None,
        body: str | None = None,
        rules: str | None = None,
        origin: str | None = None,
        misfit: str | None = None,
        attrs: Mapping[str, str | None] | None = None,
    ) -> None:
        self.signature = Signature.parse(signature, forward)
        self.name = self.signature.name
        self.rule = rule
        self.defaults: dict[str, Any] = {}
        self._module = ""
        self._body = body
        self._rules = rules and os.path.join(os.path.dirname(origin or ""), rules)
        self._misfit = misfit
        self._attrs = attrs
        self._check = ArgumentChecker(self.signature.args)
        self._lists = [i for i, arg in enumerate(self.signature.args) if arg.is_list]
        self._cached = functools.lru_cache(CACHE_SIZE, typed=True)(self._solve)

    def stub(self, function: _Generated) -> _Generated:
        """Tie a generated function to this op. Every call runs that function.

        The wrapper only deals with the names of arguments. It reports a missing or unknown one
        as an SpmdError, and takes those that Python forbids, as in ``**{"lambda": 1}``.
        """
        self._module = function.__module__
        declared = self.signature.args
        defaults = zip(reversed(declared), reversed(function.__defaults__ or ()))
        self.defaults = {a.name: v for a, v in defaults if v is not REQUIRED}
        spellings = zip((arg.name for arg in declared), function.__code__.co_varnames)
        renamed = {name: spelt for name, spelt in spellings if name != spelt}

        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Result:
            try:
                if not kwargs:
                    return function(*args)
                return function(*args, **{renamed.get(k, k): kwargs[k] for k in kwargs})
            except SpmdError:
                raise
            except TypeError:
                self._check_names(args, kwargs)
                raise

        vars(checked).update(op=self, defaults=self.defaults)
        return cast(_Generated, checked)

    def _check_names(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self.arguments(args, kwargs)
        for arg in self.signature.args[len(args) :]:
            if not {arg.name, python_name(arg.name)} & {*kwargs, *self.defaults}:
                cause = f"the argument '{arg.name}' is missing"
                raise SpmdTypeError(f"{self.name}: {cause}") from None

    def infer(self, *values: Any) -> Result:
        """Answer a call whose arguments are all given, in order."""
        if _is_logged(DEBUG):
            return self._logged(values)
        try:
            if not self._lists:
                return self._cached(*values)
            # The cache tells 1 from 1.0 only at the top level, so lists' items are appended.
            key = [*values]
            for position in self._lists:
                items = key[position]
                if isinstance(items, (list, tuple)):
                    key[position] = tuple(items)
                    key += items
            return self._cached(*key)
        except SpmdError:
            raise
        except TypeError:  # unhashable: the checks convert it or say what is wrong
            return self._solve(*values)

    def _logged(self, values: Sequence[Any]) -> Result:
        named = zip(self.signature.args, values)
        shown = ", ".join(f"{arg.name}={value!r}" for arg, value in named)
        log.debug("%s(%s)", self.name, shown)
        result = self._solve(*values)
        log.debug("%s -> %r", self.name, result)
        return result

    def arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        """A call's values in order, with the defaults filled in and nothing checked."""
        declared = self.signature.args
        if len(args) > len(declared):
            raise SpmdTypeError(
                f"{self.name} takes at most {len(declared)} arguments"
            ) from None
        values, left = list(args), dict(kwargs)
        for arg in declared[len(args) :]:
            default = self.defaults.get(arg.name, None if arg.optional else REQUIRED)
            name = arg.name if arg.name in left else python_name(arg.name)
            values.append(left.pop(name, default))
        for name in left:
            unused = {arg.name for arg in declared[len(args) :]}.difference(kwargs)
            hint = did_you_mean(name, unused)
            cause = f"unexpected or repeated argument '{name}'{hint}"
            raise SpmdTypeError(f"{self.name}: {cause}") from None
        return values

    @property
    def body_file(self) -> str | None:
        """Where the body is, if it is the user's."""
        if self._body is None or self._rules is None:
            return None
        return os.path.realpath(os.path.join(self._rules, self._body))

    @functools.cached_property
    def bound(self) -> tuple[bodies.BodyFunction, Binding]:
        """The body, imported now, and what it takes of the op's arguments."""
        body = self._find_body()
        return body, bind(bodies.parameters(body), self.signature, self._attrs)

    @functools.cached_property
    def parent(self) -> Op | None:
        """The op that this gradient op differentiates, if that op has a rule."""
        registry, forward = _registry(self._module), self.signature.forward
        if not (registry and forward and forward.name in registry.entries):
            return None
        return op_of(registry.get_rule(forward.name))

    @functools.cached_property
    def frame(self) -> Frame:
        return lineage.frame_of(self)

    @functools.cached_property
    def _stand_ins(self) -> list[list[int]] | None:
        return lineage.stand_ins(self)

    def bind(self, values: Sequence[Any], strict: bool = True) -> BoundCall:
        """The call as the engine sees it. Unless ``strict``, sizes need not agree."""
        try:
            values = self._check(values)
            described = self._describe(values)
            entries = tuple(map(values.__getitem__, self._check.tensors))
            if isinstance(described, Notation):
                return BoundCall(self.frame, described, entries, strict)
            return bind_placed(described, self.frame, self.signature, entries)
        except SpmdError as error:
            error.args = (f"{self.name}: {error}",)
            raise

    def _solve(self, *key: Any) -> Result:
        call = self.bind(key)
        try:
            return choose(call)
        except SpmdError as error:
            raise type(error)(f"{self.name}: {error}") from None

    def _describe(self, values: Sequence[Any]) -> Notation | Placed:
        body, binding = self.bound
        tensors: Iterable[Any] = map(values.__getitem__, binding.tensors)
        if self._stand_ins is not None:
            fitting = ([values[p] for p in positions] for positions in self._stand_ins)
            tensors = [next(filter(None, found), None) for found in fitting]
        attributes = {}
        for name, position in binding.attributes:
            attributes[name] = values[position]
        try:
            described = body(*tensors, **attributes)
        except (SpmdError, MissingBodyError):
            raise
        except Exception as error:
            cause = f"raised {error!r} at {bodies.failing_line(error)}"
            raise RuleError(f"the body of {self.rule} {cause}") from error
        if not isinstance(described, (Notation, Placed)):
            raise RuleError(
                f"the body of {self.rule} must return notation(...) or placed(...),"
                f" not {described!r}"
            )
        if self._attrs and described.local:
            return described._replace(local=renaming(described.local, self._attrs))
        return described

    def _find_body(self) -> bodies.BodyFunction:
        found = None
        if self._body is not None and self._rules is not None:
            from pathlib import Path

            from .runtime.loader import find_body, import_file

            if Path(self._rules, self._body).is_file():
                module = import_file(Path(self._rules), Path(self._body))
                found = find_body(module, self.rule)
        elif self._body is not None and self._misfit is None:
            found = bodies.find_shipped(self.rule, self._body)
        if found is not None:
            return found
        if self._misfit is not None:
            cause = f"the shipped body of {self.rule} does not fit ({self._misfit})"
        elif self._body is not None:
            cause = f"the body of {self.rule} is no longer in {self._body}"
        else:
            cause = f"{self.rule} has no body"
        raise MissingBodyError(
            f"{self.name}: {cause}. Write a function with @rule({self.rule!r}) in the rules"
            f" folder (`python -m generator new {self.name}` starts one) and generate again"
        )


def op_of(rule: Rule) -> Op:
    op = getattr(rule, "op", None)
    if not isinstance(op, Op):
        raise SpmdTypeError(f"expected a rule, as get_rule gives it, not {rule!r}")
    return op


def registry_of(rule: Rule) -> Registry | None:
    """The registry of the generated package that ``rule`` came from."""
    return _registry(rule.__module__)


def _registry(stub_module: str) -> Registry | None:
    package = stub_module.rpartition(".stubs.")[0]
    return getattr(sys.modules.get(package), "REGISTRY", None)
