"""Find an op's samples and its kernel."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

import spmd

from ..core.errors import SpmdError, UnknownOpError
from ..op import Op, Rule, op_of, registry_of
from ..runtime.loader import import_file
from . import catalogue, paddle_kernels
from .declarations import Call, Declarations, Kernel, Samples
from .derivatives import Differentiate


class BrokenSamples(SpmdError):
    """The samples or the kernel are at fault, so nothing is known of the rule."""

    place: tuple[str, int] | None = None  # a file and a line

    @classmethod
    def raised_in(cls, file: str, error: Exception) -> BrokenSamples:
        """In place of a traceback: the cause, and the last line of ``file`` that ran."""
        line = error.lineno if isinstance(error, SyntaxError) else None
        for frame, number in traceback.walk_tb(error.__traceback__):
            if Path(frame.f_code.co_filename).resolve() == Path(file).resolve():
                line = number
        broken = cls(f"{type(error).__name__}: {error}")
        broken.place = (file, line or 1)
        return broken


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
    def unverified(self) -> str | None:
        if self.forward is None:
            lacking = None if self.kernel else "its samples name no kernel"
            return self.options.unverified or lacking
        # A gradient kernel may be deterministic where its forward op is random.
        return None if self.kernel else self.forward.unverified


def samples_of(rule: Rule, declared: Declarations) -> list[Sample]:
    """The user's samples, else the catalogue's if the op is the catalogue's."""
    found = _gather(rule, declared, use_paddle=False)
    if found or not _is_shipped(op_of(rule)):
        return found
    shipped = _shipped()
    mixed = Declarations(shipped.samples, shipped.kernels | declared.kernels)
    return _gather(rule, mixed, use_paddle=True)


def user_declarations(rules: str | Path | None) -> Declarations:
    declared = Declarations()
    if rules is None:
        return declared
    folder = Path(rules)
    for file in sorted(folder.rglob("*_samples.py")):
        try:
            declared.collect(import_file(folder, file.relative_to(folder)))
        except Exception as error:
            raise BrokenSamples.raised_in(str(file), error) from error
    return declared


@functools.cache
def _shipped() -> Declarations:
    declared = Declarations()
    for module in pkgutil.iter_modules(catalogue.__path__):
        declared.collect(importlib.import_module(f"{catalogue.__name__}.{module.name}"))
    return declared


def _is_shipped(op: Op) -> bool:
    try:
        return op_of(spmd.get_rule(op.name)).signature == op.signature
    except UnknownOpError:
        return True  # on its way into the catalogue, if it has samples there


def _gather(rule: Rule, declared: Declarations, use_paddle: bool) -> list[Sample]:
    op = op_of(rule)
    own = _own_samples(op, declared, use_paddle)
    if own or op.signature.forward is None:
        return own
    registry, name = registry_of(rule), op.signature.forward.name
    if registry is not None and name in registry.entries:
        sources = _gather(registry.get_rule(name), declared, use_paddle)
    else:  # the forward: line stands in for an op that has no rule
        forward = Op(str(op.signature.forward), rule="")
        sources = _own_samples(forward, declared, use_paddle)
    return [_derived(op, source, declared, use_paddle) for source in sources]


def _own_samples(op: Op, declared: Declarations, use_paddle: bool) -> list[Sample]:
    found = []
    for options in declared.samples.get(op.name, ()):
        kernel, judge = (
            options.kernel or declared.kernels.get(op.name),
            "declared kernel",
        )
        if use_paddle and paddle_kernels.is_installed():
            paddle_kernels.load()
        if kernel is None and use_paddle:
            kernel, judge = _paddle_kernel(op), "paddle"
        found += [Sample(op, call, options, judge, kernel) for call in _calls(options)]
    return found


def _derived(
    op: Op, source: Sample, declared: Declarations, use_paddle: bool
) -> Sample:
    sample = Sample(op, source.call, source.options, "finite differences", None, source)
    if op.name in declared.kernels:
        return replace(
            sample, judge="declared kernel", kernel=declared.kernels[op.name]
        )
    if not use_paddle or source.options.differences:
        return sample
    if paddle_kernels.serves_gradient(op.signature):
        return replace(sample, judge="paddle", kernel=_paddle_kernel(op))
    if source.judge != "paddle":
        return sample
    autograd = functools.partial(paddle_kernels.autograd, source.op.signature)
    return replace(sample, judge="paddle autograd", differentiate=autograd)


def _paddle_kernel(op: Op) -> Kernel:
    return functools.partial(paddle_kernels.kernel, op.signature)


def _calls(options: Samples) -> list[Call]:
    file = getattr(getattr(options.calls, "__code__", None), "co_filename", "samples")
    try:
        calls = list(options.calls())
        for item in calls:
            if not isinstance(item, Call):
                raise TypeError(f"a sample is a call(...), not {item!r}")
    except Exception as error:
        raise BrokenSamples.raised_in(file, error) from error
    return calls
