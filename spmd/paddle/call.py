"""One call in Paddle's form, put to the catalogue's op and answered in Paddle's form."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

import spmd

from ..core.errors import RuleError, SpmdError, SpmdTypeError
from ..core.operands import map_leaves
from ..core.result import Result
from ..core.signature import Arg
from ..core.spec import Operand, TensorSpec
from ..engine import BoundCall, MeshStrategy
from ..op import op_of
from ..runtime.arguments import ArgumentChecker
from . import convert
from .attrs import DistTensorSpec, TensorDistAttr
from .convert import DistAttrs, InferredAttrs
from .direction import Direction
from .policy import choose, terms
from .process_mesh import same_mesh


class Inconsistent(SpmdError, RuntimeError):
    """What a strict rule refuses. Paddle raises a RuntimeError for it."""


class PaddleCall:
    """One call. ``values`` holds its arguments under the op's names, as TensorSpecs."""

    def __init__(self, direction: Direction, args: Sequence[Any]) -> None:
        self.direction = direction
        self.op = op_of(spmd.get_rule(direction.op))
        self.inputs, self.outputs = _tensors(direction)
        names = parameters(direction)
        # Paddle ignores what comes after the last argument, and its tests rely on that.
        if len(args) < len(names):
            raise SpmdTypeError(
                f"it takes {len(names)} arguments ({', '.join(names)}), not {len(args)}"
            )
        passed = dict(zip(names, args))
        tensors = [arg for arg in self.inputs + self.outputs if arg.name in passed]
        self.given = {
            arg.name: convert.specs_in(arg.name, passed[arg.name], arg.is_list)
            for arg in tensors
        }
        self.mesh = convert.first_mesh(chain.from_iterable(self.given.values()))
        voting = self.outputs if direction.is_reverse else self.inputs
        self.voters = [arg.name for arg in _named(voting, direction.voters)]
        self.values: dict[str, Any] = {
            **self.op.defaults,
            **direction.assume,
            **passed,
            **{arg.name: self._read(arg) for arg in tensors},
        }

    def answer(self) -> InferredAttrs:
        attrs, unanswered = self.attrs(), self.direction.unanswered.split()
        inputs = [attrs[arg.name] for arg in self.inputs if arg.name not in unanswered]
        outputs: list[DistAttrs] = []
        is_gradient = self.op.signature.forward is not None
        for entry in (attrs[arg.name] for arg in self.outputs):
            # Only a gradient's list of outputs stays one entry.
            outputs += entry if isinstance(entry, list) and not is_gradient else [entry]
        return inputs, outputs

    def attrs(self) -> dict[str, DistAttrs]:
        """The answer for each input and output, by name."""
        direction, values = self.direction, self.values
        self._check_types()
        if direction.adapt is not None:
            values.update(direction.adapt(values))
        call = self._bind()
        mesh_strategy = choose(call, direction, values, self.voters)
        placed = self._by_name(call.answer(mesh_strategy))
        placed.update({name: values[name] for name in direction.echo.split()})
        attrs = {
            arg.name: self._write(arg, placed.get(arg.name))
            for arg in self.inputs + self.outputs
        }
        for name in direction.unfolded.split():
            attrs[name] = self._unfold(call, mesh_strategy, name)
        return attrs

    def _read(self, arg: Arg) -> Operand:
        specs = self.given[arg.name]
        if arg.is_list:
            return tuple(self._read_one(arg.name, spec) for spec in specs)
        if arg.optional and convert.is_placeholder(specs[0]):
            return None
        if arg in self.outputs[1:] and convert.is_empty(specs[0]):
            return None
        return self._read_one(arg.name, specs[0])

    def _read_one(self, name: str, spec: DistTensorSpec) -> TensorSpec:
        direction, mesh = self.direction, spec.process_mesh()
        if convert.is_empty(spec):
            raise SpmdError(f"{name} is an empty spec, but it is not optional")
        if not direction.is_reverse and mesh and not same_mesh(mesh, self.mesh):
            raise SpmdError(f"{name} is on {mesh}, not on {self.mesh}")
        if direction.is_reverse and name not in self.voters + direction.echo.split():
            # Paddle's tests leave stale placements in the tensors that do not vote.
            spec = DistTensorSpec(spec.shape)
        elif direction.strict and convert.repeats_a_mesh_dimension(spec):
            raise Inconsistent(f"{name} uses a mesh dimension twice")
        return convert.read(name, spec, self.mesh)

    def _check_types(self) -> None:
        """Check the attributes' types, before ``adapt`` and ``whole`` read them."""
        passed = {*self.given, *self.direction.attributes.split()}
        args = tuple(arg for arg in self.op.signature.args if arg.name in passed)
        checked = ArgumentChecker(args)([self.values[arg.name] for arg in args])
        self.values.update(zip((arg.name for arg in args), checked))

    def _bind(self) -> BoundCall:
        # The policy alone reads placements: the engine would keep an unread input's.
        given = (self.values.get(arg.name) for arg in self.op.signature.args)
        values = map_leaves(_replicated, given)
        call = self.op.bind(values, strict=False)
        if call.stated is not None:
            raise RuleError(f"the body of {self.op.name} gives no notation")
        if self.direction.strict:
            try:
                self.op.bind(values)
            except SpmdError as error:
                raise Inconsistent(*error.args) from None
        return call

    def _by_name(self, result: Result) -> dict[str, Operand]:
        signature = self.op.signature
        names = (arg.name for arg in (*signature.tensors, *signature.outputs))
        return dict(zip(names, (*result.inputs, *result.outputs)))

    def _write(self, arg: Arg, entry: Operand) -> DistAttrs:
        if isinstance(entry, tuple):
            return [convert.write(self.mesh, t.dims, t.partial) for t in entry]
        if entry is not None:
            entry = self._summed(arg, entry)
            dims = entry.dims
            # An input keeps the rank that it came with, though it was adapted.
            if arg in self.inputs:
                dims = (*dims, ())[: convert.mapped_rank(self.given[arg.name][0])]
            return convert.write(self.mesh, dims, entry.partial)
        rank = self.direction.blanks.get(arg.name)
        for spec in filter(convert.is_placeholder, self.given.get(arg.name, ())):
            rank = rank if convert.is_empty(spec) else len(spec.shape)
        if rank is None:
            return TensorDistAttr()
        return convert.write(self.mesh, [()] * rank)

    def _summed(self, arg: Arg, gradient: TensorSpec) -> TensorSpec:
        """A kernel may leave a gradient's last dimensions to be summed, as moe_combine's does.

        Where Paddle's outputs are not the op's, it answers for that sum.
        """
        source = self.values.get(arg.name.removesuffix("_grad"))
        if arg in self.inputs or self.direction.outputs is None:
            return gradient
        if not isinstance(source, TensorSpec) or source.ndim >= gradient.ndim:
            return gradient
        kept, summed = gradient.dims[: source.ndim], gradient.dims[source.ndim :]
        partial = dict.fromkeys(chain.from_iterable(summed), "sum")
        return source.with_placement(kept, {**gradient.partial, **partial})

    def _unfold(
        self, call: BoundCall, mesh_strategy: MeshStrategy, name: str
    ) -> DistAttrs:
        ((_, dims),) = terms(call, name)
        parts = call.parts(dims)
        return convert.write(self.mesh, [mesh_strategy.axes.get(f, ()) for f in parts])


def parameters(direction: Direction) -> list[str]:
    """The names of the positional arguments that Paddle passes."""
    inputs, outputs = _tensors(direction)
    tensors = inputs + outputs if direction.is_reverse else inputs
    return [arg.name for arg in tensors] + direction.attributes.split()


def _tensors(direction: Direction) -> tuple[list[Arg], list[Arg]]:
    signature = op_of(spmd.get_rule(direction.op)).signature
    inputs = _named(signature.tensors, direction.tensors)
    return inputs, _named(signature.outputs, direction.outputs)


def _named(args: Sequence[Arg], names: str | None) -> list[Arg]:
    """A name that the op lacks is a tensor that only Paddle's rule has."""
    if names is None:
        return list(args)
    known = {arg.name: arg for arg in args}
    return [known.get(n) or Arg(n, "Tensor", optional=True) for n in names.split()]


def _replicated(value: Any) -> Any:
    return value.with_placement() if isinstance(value, TensorSpec) else value
