"""A kernel's run while ``torch.compile`` traces it.

The graph is right only while the kernel's state is what it was, so Dynamo is given a guard on
that. Whatever a graph cannot hold raises, which breaks the graph: eager mode then runs the
call, or refuses it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ...core.errors import SpmdError
from ...core.mesh import smallest_piece
from ...core.signature import Kernel
from ...sharding import draws
from ...sharding.captured import CapturedState
from ...sharding.effects import UNDECLARED_DRAW, KernelGuard, Ran, Reader
from ...sharding.function import Tensors
from ...sharding.plan import Plan
from ...sharding.step import Step
from .. import private
from ..schema import read_schema
from . import graph_ops
from .probes import PROBES

_aten = torch.ops.aten
_FUNCTIONAL = {
    _aten.bernoulli_.float: _aten.bernoulli.p,
    _aten.bernoulli_.Tensor: _aten.bernoulli.Tensor,
    _aten.exponential_.default: _aten.exponential.default,
    _aten.normal_.default: _aten.normal_functional.default,
    _aten.uniform_.default: _aten.uniform.default,
}
# Values with which an op that is tagged as random draws nothing.
_SWITCHED_OFF = {"dropout_p": 0, "dropout": 0, "train": False, "training": False}

# Runs a random op: from the op and its arguments, to its results.
RandomOp = Callable[[Any, Sequence[Any], dict[str, Any]], Any]


@contextlib.contextmanager
def graph_break_on_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Dynamo's own errors restart or break its trace, and must reach it as they are.
        if type(error).__module__.startswith("torch.") or not private.is_under_dynamo():
            raise
        raise NotImplementedError(repr(error)) from error


class TracedGuard(KernelGuard):
    def __init__(self, name: str, kernels: Sequence[Kernel]) -> None:
        super().__init__(name, kernels[0], PROBES)
        self._kernels = kernels

    def run(
        self,
        step: Step,
        inputs: Tensors,
        kernel: Callable[[], Any],
        read: Reader,
        nodes: Sequence[Any] = (),
    ) -> Ran:
        versions = list(map(PROBES.version, inputs))
        nodes = list(map(PROBES.node, inputs))
        draw = _Seeding(self.name, step) if step.plan.draws else self._refuse_draw
        returned = self._trace(kernel, draw, may_draw=step.plan.draws)
        outputs = read(returned)
        if step.tracked and not step.history.has_live_weights:
            weights = step.plan.exchanges.logarithmic_weights()
            if not all(_is_plainly_differentiable(outputs[n], nodes) for n in weights):
                self._refuse(
                    "a trace cannot tell whether the kernel's log-sum-exp has a gradient"
                )
        changed = {n for n, t in enumerate(inputs) if PROBES.version(t) != versions[n]}
        if changed.difference(step.written):
            self._refuse("the kernel changes an argument that mutates= does not name")
        written, _ = self.account_for(step, inputs, outputs, changed, nodes)
        return returned, outputs, written

    def run_alike(self, mesh: Any, tensor: Any, kernel: Callable[[], Any]) -> Any:
        return self._trace(kernel, self._refuse_draw)

    def run_directly(self, kernel: Callable[[], Any]) -> Any:
        return self._trace(kernel, lambda op, args, kwargs: op(*args, **kwargs))

    def check_replicas(
        self, mesh: Any, tensors: Tensors, names: Sequence[str]
    ) -> Tensors:
        groups, device = graph_ops.group_names(mesh), mesh.device_type
        return [
            graph_ops.replica(tensor, groups, device, self.not_a_replica(name))
            for tensor, name in zip(tensors, names)
        ]

    def unused_everywhere(self, step: Step, unused: list[bool]) -> list[bool]:
        """A trace reads no values, so ranks with like shards and attributes trace alike."""
        may_differ = _has_empty_shard(step.plan) or step.plan.answer.has_local_attrs
        return [False] * len(unused) if may_differ else unused

    def differentiable(self, step: Step) -> int:
        is_empty_here = any(
            0 in t.local_shape(step.coordinate) for t in step.plan.inputs
        )
        return 2 ** len(step.outputs) - 1 if is_empty_here else 0

    def _trace(
        self, kernel: Callable[[], Any], draw: RandomOp, may_draw: bool = False
    ) -> Any:
        captured = CapturedState(self._kernels, PROBES.layer)
        constants = captured.find(PROBES.is_local)
        if not captured.is_complete:
            self._refuse("the kernel captures more state than can be guarded")
        generators = draws.OtherGenerators(PROBES, captured, [torch.default_generator])
        try:
            with _KernelOps(self._refuse, constants, draw, may_draw):
                returned = kernel()
            if captured.is_rebound() or generators.have_drawn():
                self._refuse("the kernel changes its own state")
        finally:
            captured.restore()  # or it would keep fake tensors
            generators.restore()
        if private.is_under_dynamo():
            private.guard(self._unchanged, f"the state of {self.name}'s kernel")
        return returned

    def _unchanged(self) -> Callable[[], bool]:
        captured = CapturedState(self._kernels, PROBES.layer)
        # A compiler may fold a constant's values into the graph.
        constants = [
            t for t in captured.find(PROBES.is_local) if not private.is_fake(t)
        ]

        def marks() -> list[Any]:
            return [(private.version(t), t.requires_grad) for t in constants]

        before = marks()
        return lambda: not captured.has_changed() and marks() == before

    def _refuse_draw(self, *_: Any) -> Any:
        raise SpmdError(f"{self.name}: {UNDECLARED_DRAW}")

    def _refuse(self, cause: str) -> None:
        raise SpmdError(f"{self.name}: {cause}, so the call cannot be compiled")


class _KernelOps(private.DispatchMode):  # type: ignore[misc]
    """Sees each op of a traced kernel, to seed its draws and to vet the tensors it captures."""

    supports_higher_order_operators = True

    def __init__(
        self,
        refuse: Callable[[str], None],
        constants: Tensors,
        draw: RandomOp,
        may_draw: bool,
    ) -> None:
        super().__init__()
        self._refuse, self._draw, self._may_draw = (
            refuse,
            draw,
            may_draw,
        )
        self._constants = {
            id(tensor): tensor for tensor in constants
        }  # and their views
        self._is_differentiating = torch.is_grad_enabled()

    def __torch_dispatch__(
        self, op: Any, _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if op is not _aten.lift_fresh.default:  # a literal of the kernel's
            for value in private.tree_leaves((args, kwargs)):
                if isinstance(value, torch.Tensor) and not private.is_fake(value):
                    self._vet(value)
        if not hasattr(op, "tags"):  # a higher-order op
            return op(*args, **kwargs)
        schema = read_schema(op)
        named = {p.name: p.default for p in schema.parameters if p.has_default}
        named |= dict(zip((p.name for p in schema.parameters), args)) | kwargs
        for parameter in schema.written:
            if id(named.get(parameter.name)) in self._constants:
                self._refuse("the kernel changes a tensor that it captures")
        if self._may_draw and op.namespace not in ("aten", "prim", "prims"):
            self._refuse(f"{op} may draw, and a graph cannot seed a custom op")
        if _draws(op, named):
            if named.get("generator") is not None:
                self._refuse("the kernel draws from a generator of its own")
            return self._draw(op, args, kwargs)
        results = op(*args, **kwargs)
        if op.is_view and id(args[0]) in self._constants:
            self._constants |= {id(view): view for view in private.tree_leaves(results)}
        return results

    def _vet(self, tensor: Any) -> None:
        if id(tensor) not in self._constants:
            self._refuse("the kernel reads a tensor that no guard can reach")
        if tensor.requires_grad and self._is_differentiating:
            self._refuse("the kernel captures a tensor that needs a gradient")
        private.fake_mode().allow_non_fake_inputs = True


def _draws(op: Any, named: dict[str, Any]) -> bool:
    is_off = any(
        name in named and named[name] == off for name, off in _SWITCHED_OFF.items()
    )
    return torch.Tag.nondeterministic_seeded in op.tags and not is_off


class _Seeding:
    """Runs each random op of one call from a generator state that is this shard's."""

    def __init__(self, name: str, step: Step) -> None:
        if _has_empty_shard(step.plan):  # its rank might skip the shared draw
            raise SpmdError(
                f"{name}: a random kernel with an empty shard cannot be compiled"
            )
        self._name, self._step = name, step
        self._index = draws.shard_index(step.plan, step.coordinate)
        self._shared: Any = None

    def __call__(self, op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if op in _FUNCTIONAL:
            return args[0].copy_(self(_FUNCTIONAL[op], args, kwargs))
        if private.is_mutable(op):
            raise SpmdError(
                f"{self._name}: {op} draws in place, so it cannot be compiled"
            )
        mesh = self._step.mesh
        if self._shared is None:
            self._shared = _aten.randint.default(
                draws.SEEDS, [], device=torch.device("cpu")
            )
            if draws.needs_shared_draw(self._step.plan):
                groups = graph_ops.group_names(mesh)
                self._shared = graph_ops.shared_draw(
                    self._shared, groups, mesh.device_type
                )
        tensors = [arg for arg in args if isinstance(arg, torch.Tensor)]
        device = str(kwargs.get("device") or (tensors[0].device if tensors else "cpu"))
        with private.without_modes():
            size = len(torch.Generator(device).get_state())
        state = graph_ops.generator_state(self._shared, self._index, device, size)
        self._index += self._step.plan.call.mesh.size
        return private.run_with_rng_state(state, op, *args, **kwargs)


def _is_plainly_differentiable(tensor: Any, inputs: Sequence[Any]) -> bool:
    """Whether torch's own ops alone lead to it from the nodes of the kernel's inputs."""
    pending, visited = [tensor.grad_fn], {None, *inputs}
    while pending:
        if (node := pending.pop()) not in visited:
            if isinstance(node, torch.autograd.function.BackwardCFunction):
                return False
            visited.add(node)
            pending += [parent for parent, _ in node.next_functions]
    return tensor.grad_fn is not None


def _has_empty_shard(plan: Plan) -> bool:
    return any(
        size >= 0 and not smallest_piece(size, spec.mesh, axes)
        for spec in plan.inputs
        for size, axes in zip(spec.shape, spec.dims)
    )
