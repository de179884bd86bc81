"""Decide how one call runs, before any tensor moves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..core.errors import RuleError, SpmdError
from ..core.mesh import count_pieces
from ..core.operands import leaves, refill
from ..core.result import Result
from ..core.signature import Signature
from ..core.spec import LINEAR_KINDS, Operand, TensorSpec
from ..core.text import format_shape
from ..engine import BoundCall, transpose
from .calls import pack, unpack
from .shortfalls import Shortfall

# A replica becomes partial by staying on the first device, where the others take these.
# Every other reduction of equal values gives that value.
IDENTITIES = {"sum": 0, "prod": 1}

_NO_LOCAL_GRADIENT = Shortfall(
    "a partial that is no sum or average cannot be differentiated on each device",
    "Pass a backward kernel, or call it where no gradient is needed",
)
_INTEGER_PARTIAL = Shortfall(
    "a partial sum or average of integers or bools is not safe from rounding",
    "Cast the tensor to a float, or replicate it first",
)
_UNKNOWN_SIZE = Shortfall(
    "the rule does not give the whole size of a sharded output",
    "State it with sizes= in the body",
)


class Given(NamedTuple):
    """One tensor as it arrives.

    ``unfit`` is why a kernel may not see it while partial over those mesh dimensions.
    """

    spec: TensorSpec
    is_inexact: bool
    needs_gradient: bool
    unfit: tuple[tuple[int, Shortfall], ...] = ()


class Plan:
    """An answer, with its tensors in the order of ``leaves``."""

    def __init__(self, call: BoundCall, answer: Result) -> None:
        self.call = call
        self.answer = answer
        self.inputs = leaves(answer.inputs)
        self.outputs = leaves(answer.outputs)
        self.exchanges = call.exchanges(answer)
        self.gradients = transpose(answer, call.unread, self.exchanges)
        self.written = call.written
        self.draws = call.draws
        self.random_axes = call.random_axes(answer)
        # Along the other mesh dimensions every device does the same work.
        self.active = frozenset().union(*map(used_axes, self.inputs + self.outputs))
        self.shapes = [spec.shape for spec in self.outputs]
        self.has_known_shapes = not any(-1 in shape for shape in self.shapes)
        self.has_one_output = answer.outputs == tuple(self.outputs[:1]) != ()

    def is_state(self, output: int) -> bool:
        """Whether that output is a buffer of each device's own, which is never moved."""
        return self.call.state_owner(self.call.output_factors[output]) is not None

    def whole_shapes(self, outputs: Sequence[Any], inputs: Sequence[Any]) -> list[Any]:
        """A size that the rule does not know is read off the local outputs or whole inputs."""
        if self.has_known_shapes:
            return self.shapes
        shapes = list(map(list, self.shapes))
        for number, (spec, local) in enumerate(zip(self.outputs, outputs)):
            for dim, axes in enumerate(spec.dims):
                if spec.shape[dim] >= 0 or local is None:
                    continue
                if axes and (source := self._source(number, dim)):
                    size = inputs[source[0]].shape[source[1]]
                else:
                    size = local.shape[dim] * count_pieces(spec.mesh, axes)
                shapes[number][dim] = size
        return shapes

    def obstacle(self, given: Sequence[Given]) -> Shortfall | None:
        """What would make this plan give a wrong value or gradient in any framework."""
        for tensor, wanted, unread in zip(given, self.inputs, self.call.unread):
            unfit = dict(tensor.unfit)
            for axis, kind in tensor.spec.placement.partial:
                if unread or wanted.partial.get(axis) != kind:
                    continue
                if axis in unfit:
                    return unfit[axis]
                if kind in LINEAR_KINDS and not tensor.is_inexact:
                    return _INTEGER_PARTIAL
        is_averaged = any("avg" in spec.partial.values() for spec in self.outputs)
        if is_averaged and not any(tensor.is_inexact for tensor in given):
            return _INTEGER_PARTIAL
        if self.gradients is None and any(tensor.needs_gradient for tensor in given):
            return _NO_LOCAL_GRADIENT
        for number, spec in enumerate(self.outputs):
            for dim, (size, axes) in enumerate(zip(spec.shape, spec.dims)):
                if size >= 0 or not axes or self.is_state(number):
                    continue
                if self._source(number, dim) is None:
                    return _UNKNOWN_SIZE
        return None

    def read_outputs(
        self,
        signature: Signature,
        returned: Any,
        shapes: Sequence[Sequence[int]],
        is_local: Callable[[Any], bool],
    ) -> list[Any]:
        """What a kernel returned for each of ``outputs``: a tensor of that shape, or None.

        A framework trusts the placement that it is handed, so a misfit would go unnoticed.
        """
        if self.has_one_output and is_local(returned):  # the usual case, quickly
            _check_shape(
                signature, signature.outputs[0].name, returned.shape, shapes[0]
            )
            return [returned]
        found: list[Any] = []
        entries = unpack(signature, returned)
        for arg, entry, spec in zip(signature.outputs, entries, self.answer.outputs):
            if spec is None:
                continue
            items = [entry]
            if arg.is_list:
                items = [None] * len(spec) if entry is None else entry
                if _has_gaps(items, spec):
                    items = leaves(items)
                if not isinstance(items, (list, tuple)) or len(items) != len(spec):
                    raise RuleError(
                        f"{signature.name}: the kernel must return"
                        f" a list of {len(spec)} for '{arg.name}'"
                    )
            for item in items:
                if item is not None:
                    if not is_local(item):
                        raise SpmdError(
                            f"{signature.name}: the kernel returns a {type(item).__name__}"
                            f" for '{arg.name}', which must be a local tensor"
                        )
                    _check_shape(signature, arg.name, item.shape, shapes[len(found)])
                found.append(item)
        return found

    def placed_outputs(self, signature: Signature, returned: Any) -> list[Any]:
        """What a sharded call returned for each of ``outputs``."""
        unknown = [(-1,) * spec.ndim for spec in self.outputs]
        return self.read_outputs(
            signature, returned, unknown, lambda y: hasattr(y, "shape")
        )

    def pack(self, entries: Sequence[Any], tensors: Sequence[Any]) -> Any:
        """What the kernel returned as ``entries``, with ``tensors`` for the ``outputs``."""
        pairs = zip(entries, self.answer.outputs)
        return pack(refill([e if _has_gaps(e, s) else s for e, s in pairs], tensors))

    def pack_returned(
        self, signature: Signature, returned: Any, tensors: Sequence[Any]
    ) -> Any:
        """As ``pack``, from what the kernel returned."""
        if self.has_one_output:
            return tensors[0]
        return self.pack(unpack(signature, returned), tensors)

    def _source(self, output: int, dim: int) -> tuple[int, int] | None:
        """An input and its dimension that are as long as that of an output."""
        if self.call.stated is None:
            factor = self.call.output_factors[output][dim]
            for number, dims in enumerate(self.call.input_factors):
                if factor in dims:
                    return number, dims.index(factor)
        return None


def used_axes(spec: TensorSpec) -> set[int]:
    """The mesh dimensions along which devices hold different parts of a tensor."""
    axes = set(spec.partial).union(*spec.dims)
    return {axis for axis in axes if spec.mesh.shape[axis] > 1}


def _has_gaps(entry: Any, spec: Operand) -> bool:
    """Whether a list has a None for each tensor that the rule does not count."""
    is_list = isinstance(spec, tuple) and isinstance(entry, (list, tuple))
    return is_list and len(entry) > len(leaves([spec]))


def _check_shape(
    signature: Signature, name: str, found: Sequence[int], wanted: Sequence[int]
) -> None:
    if tuple(found) == wanted:
        return
    if len(found) != len(wanted) or any(
        ours >= 0 and ours != theirs for ours, theirs in zip(wanted, found)
    ):
        raise RuleError(
            f"{signature.name}: the kernel gives this device a '{name}' of shape"
            f" {format_shape(tuple(found))}, but the rule says {format_shape(tuple(wanted))}"
        )
