"""The part of ``sharded`` that is the same in every framework."""

from __future__ import annotations

import abc
import os
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any

from ..core.errors import SpmdTypeError
from ..core.operands import leaves, outline, refill
from ..core.result import Result
from ..core.signature import Kernel
from ..engine import BoundCall
from ..op import REQUIRED, Rule, op_of
from .backward import Backward
from .calls import OpCall, pack, unpack
from .plan import Given, Plan
from .public import public_function
from .shortfalls import Reporter, Shortfall

Tensors = Sequence[Any]
# From inputs to outputs and what to save; from that and the outputs' gradients to the inputs'.
Forward = Callable[[Tensors], tuple[Tensors, Tensors]]
Pullback = Callable[[Tensors, Tensors], Tensors]

PLAIN_TYPES = frozenset([bool, int, float, str])
_PLACEHOLDERS = {"bool": False, "int": 0, "float": 0.0, "str": "", "Scalar": 0}

NO_EXCHANGE = Shortfall(
    "a merge or a halo is not carried out with a backward kernel, in a registered op, or on an Auto mesh",
    "Call the kernel through sharded with no backward kernel, on an Explicit mesh in JAX",
)


class Autodiff(abc.ABC):
    """A framework's automatic differentiation."""

    @abc.abstractmethod
    def needs_gradient(self, tensor: Any) -> bool: ...

    @abc.abstractmethod
    def differentiable(
        self, forward: Forward, pullback: Pullback, tensors: Tensors
    ) -> Tensors:
        """Run ``forward`` with a gradient of its own. An unused output's is zeros."""


class Sharded(Autodiff):
    """A kernel and its rule. A subclass runs them in one framework."""

    def __init__(
        self,
        rule: Rule,
        kernel: Kernel,
        backward: Kernel | None,
        strict: bool,
        check: bool = False,
    ) -> None:
        self.op = op = op_of(rule)
        self.checks = check or os.environ.get("SPMDGEN_CHECK", "") not in ("", "0")
        self._settings = rule, kernel, backward, strict, check
        self.kernels: Sequence[Kernel] = (
            (kernel,) if backward is None else (kernel, backward)
        )
        for given in self.kernels:
            if not callable(given):
                raise SpmdTypeError(f"{op.name}: a kernel is a function, not {given!r}")
        self.kernel = kernel
        self.reporter = Reporter(op, strict)
        args = op.signature.args
        self._tensors = [arg.type == "Tensor" for arg in args]
        self._attributes = [arg.type != "Tensor" for arg in args]
        read = {position for _, position in op.bound[1].attributes}
        self.is_read = [i in read for i, arg in enumerate(args) if arg.type != "Tensor"]
        self._placeholders = tuple(
            () if arg.is_list else _PLACEHOLDERS.get(arg.type)
            for arg in op.signature.attributes
        )
        self._defaults = tuple(op.arguments((), {}))
        required = [i for i, value in enumerate(self._defaults) if value is REQUIRED]
        self._counts = range(max(required, default=-1) + 1, len(args) + 1)
        self._backward = None
        if backward is not None:
            self._backward = Backward(rule)
            settings = self._backward.rule, backward, None, strict, check
            self._gradient = type(self)(*settings)

    @abc.abstractmethod
    def is_tensor(self, value: Any) -> bool: ...

    @abc.abstractmethod
    def attribute(self, value: Any) -> Any:
        """An argument that is no tensor, as a rule takes it."""

    @abc.abstractmethod
    def obstacle(self, plan: Plan, given: Sequence[Given]) -> Shortfall | None:
        """What stops this framework in particular from carrying out a plan."""

    @abc.abstractmethod
    def run(self, call: OpCall, tensors: Tensors) -> Any:
        """What the kernel would return for the whole tensors."""

    @abc.abstractmethod
    def homing(self, tensor: Any) -> Callable[[Any], Any]:
        """What places a gradient as the framework expects that of ``tensor``."""

    def function(self) -> Kernel:
        """What the user calls."""
        recipe = type(self), *self._settings
        return public_function(self.op, self.entry(), recipe)

    def entry(self) -> Kernel:
        """``call``, as this framework's compiler should meet it."""
        return self.call

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        if not kwargs and len(args) in self._counts:
            values: Sequence[Any] = args + self._defaults[len(args) :]
        else:
            values = self._arguments(args, kwargs)
        entries = list(compress(values, self._tensors))
        if all(map(self.is_tensor, entries)):
            tensors, shape = entries, (True,) * len(entries)
        else:
            tensors, shape = leaves(entries), outline(entries)
            self._refuse_others(entries)
        attributes = tuple(compress(values, self._attributes))
        call = OpCall(self.op.signature, shape, attributes)
        return self.apply(call, tensors)

    def apply(self, call: OpCall, tensors: Tensors) -> Any:
        """``run``, with the backward kernel's gradient if there is one."""
        if self._backward is not None and any(map(self.needs_gradient, tensors)):
            return self.run_with_backward(self._backward, call, tensors)
        return self.run(call, tensors)

    def for_rule(self, call: OpCall) -> tuple[Any, ...]:
        """The attributes that decide the answer, and a placeholder for each of the others.

        So a learning rate may change at each step, or be traced, and need no new plan.
        """
        if True not in self.is_read:
            return self._placeholders
        triples = zip(call.attributes, self.is_read, self._placeholders)
        return tuple(
            [
                (v if type(v) in PLAIN_TYPES else self.attribute(v)) if read else other
                for v, read, other in triples
            ]
        )

    def bind(self, call: OpCall, given: Sequence[Given]) -> BoundCall:
        known = OpCall(call.signature, _closed_up(call.outline), self.for_rule(call))
        return self.op.bind(known.values(tensor.spec for tensor in given))

    def can_exchange(self) -> bool:
        """Whether this function carries out merges, halos and group slices."""
        return False

    def with_exchanges(self, bound: BoundCall, given: Sequence[Given]) -> BoundCall:
        """Those that the notation does not ask for are no loss where they cannot be had."""
        can = self.can_exchange()
        needs_gradient = any(tensor.needs_gradient for tensor in given)
        return bound.with_exchanges(slices=can, reductions=can and needs_gradient)

    def plan(
        self,
        call: OpCall,
        given: Sequence[Given],
        also: Callable[[Plan], Shortfall | None] = lambda plan: None,
    ) -> Plan:
        """``also`` is an obstacle of this call alone."""
        bound = self.with_exchanges(self.bind(call, given), given)

        def obstacle(answer: Result) -> Shortfall | None:
            plan = Plan(bound, answer)
            if plan.exchanges and not self.can_exchange():
                return NO_EXCHANGE
            return plan.obstacle(given) or self.obstacle(plan, given) or also(plan)

        return Plan(bound, self.reporter.choose(bound, obstacle))

    def log(self, call: OpCall, plan: Plan) -> None:
        if self.reporter.is_logging:
            shown = call._replace(outline=_closed_up(call.outline))
            self.reporter.log(shown.values(plan.call.tensors), plan.answer)

    def _arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        values = self.op.arguments(args, kwargs)
        for arg, value in zip(self.op.signature.args, values):
            if value is REQUIRED:
                cause = f"the argument '{arg.name}' is missing"
                raise SpmdTypeError(f"{self.op.name}: {cause}")
        return values

    def _refuse_others(self, entries: Sequence[Any]) -> None:
        for arg, entry in zip(self.op.signature.tensors, entries):
            for item in leaves([entry]):
                if not self.is_tensor(item):
                    raise SpmdTypeError(
                        f"{self.op.name}: '{arg.name}' takes tensors of this framework,"
                        f" not a {type(item).__module__}.{type(item).__name__}"
                    )

    def run_with_backward(
        self, backward: Backward, call: OpCall, tensors: Tensors
    ) -> Any:
        """The backward op is a sharded call of its own, on the tensors as they came."""
        homes = list(map(self.homing, tensors))
        outlines: dict[str, tuple[Any, ...]] = {}
        names: list[str] = []

        def forward(inputs: Tensors) -> tuple[Tensors, Tensors]:
            outputs = unpack(call.signature, self.run(call, inputs))
            saved = backward.saved(refill(call.outline, inputs), outputs)
            names[:] = saved
            outlines.update(outputs=outline(outputs), saved=outline(saved.values()))
            return leaves(outputs), leaves(saved.values())

        def pullback(kept: Tensors, gradients: Tensors) -> Tensors:
            saved = dict(zip(names, refill(outlines["saved"], kept)))
            entries = refill(outlines["outputs"], gradients)
            returned = self._gradient.call(**backward.arguments(call, saved, entries))
            found = backward.gradients(call, returned)
            return [None if g is None else home(g) for g, home in zip(found, homes)]

        outputs = self.differentiable(forward, pullback, tensors)
        return pack(refill(outlines["outputs"], outputs))


def _closed_up(entries: tuple[Any, ...]) -> tuple[Any, ...]:
    """A rule is not told of a None in a list."""
    return tuple(tuple(leaves(e)) if isinstance(e, tuple) else e for e in entries)
