"""Find an op's samples and its kernel."""

from __future__ import annotations

import inspect
from dataclasses import replace

import spmd

from ..core.errors import UnknownOpError
from ..core.signature import Kernel
from ..op import Op, Rule, op_of, registry_of
from ..simulator import paddle_kernels
from ..simulator.errors import BrokenSamples
from ..simulator.kernel import Bridged
from ..simulator.paddle_kernels import PaddleKernel, PaddleOp
from ..simulator.sample import DIFFERENCES, Call, Sample, Samples
from .declarations import Declarations
from .files import shipped_declarations


def samples_of(
    rule: Rule, declared: Declarations, use_paddle: bool = True
) -> list[Sample]:
    """The user's samples, else the catalogue's if the op is the catalogue's."""
    found = _gather(rule, declared, use_paddle=False)
    if found or not _is_shipped(op_of(rule)):
        return found
    shipped = shipped_declarations()
    mixed = replace(shipped, kernels=shipped.kernels | declared.kernels)
    return _gather(rule, mixed, use_paddle)


def on_device(sample: Sample, device: str) -> Sample:
    """The sample, as if it had been declared with this ``device``."""
    kernel = sample.kernel
    if isinstance(kernel, Bridged):
        kernel = Bridged(kernel.__wrapped__, device)
    elif kernel is not None:
        _check_is_cpu(device)
    forward = sample.forward and on_device(sample.forward, device)
    options = replace(sample.options, device=device)
    return replace(sample, options=options, kernel=kernel, forward=forward)


def _check_is_cpu(device: str | None) -> None:
    if device not in (None, "cpu"):
        raise BrokenSamples("Paddle's CPU kernel is its judge, and takes no device=")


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
    declared.check_imported(op.name)
    found = []
    for options in declared.samples.get(op.name, ()):
        kernel = options.kernel or declared.kernels.get(op.name)
        judge, kernel = _judge(
            op, kernel or (PaddleKernel(None) if use_paddle else None), options.device
        )
        found += [Sample(op, call, options, judge, kernel) for call in _calls(options)]
    return found


def _derived(
    op: Op, source: Sample, declared: Declarations, use_paddle: bool
) -> Sample:
    sample = Sample(op, source.call, source.options, DIFFERENCES, None, source)
    own = declared.kernels.get(op.name)
    if own is None and source.options.differences:
        return sample
    if own is None and use_paddle and paddle_kernels.serves_gradient(op.signature):
        own = PaddleKernel(None)
    if own is not None:
        judge, kernel = _judge(op, own, source.options.device)
        return replace(sample, judge=judge, kernel=kernel)
    if source.forward is not None or not isinstance(source.kernel, PaddleOp):
        return sample
    autograd = source.kernel.gradients
    return replace(sample, judge="paddle autograd", differentiate=autograd)


def _judge(
    op: Op, kernel: Kernel | None, device: str | None
) -> tuple[str, Kernel | None]:
    named = kernel and inspect.unwrap(kernel)
    if isinstance(named, PaddleKernel):
        _check_is_cpu(device)
        return "paddle", PaddleOp(op.signature._replace(name=named.name or op.name))
    return "declared kernel", kernel and Bridged(kernel, device)


def _calls(options: Samples) -> list[Call]:
    code = getattr(inspect.unwrap(options.calls), "__code__", None)
    try:
        calls = list(options.calls())
        for item in calls:
            if not isinstance(item, Call):
                raise TypeError(f"a sample is a call(...), not {item!r}")
    except (Exception, SystemExit) as error:
        file = code.co_filename if code else "samples"
        raise BrokenSamples.raised_in(file, error) from error
    return calls
