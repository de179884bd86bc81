"""One call while JAX traces it: its plans, and its kernel as a function of arrays alone."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import jax

from ..core.errors import SpmdError
from ..core.mesh import Coordinate, Mesh
from ..core.operands import leaves, map_leaves, outline, refill
from ..core.spec import TensorSpec
from ..core.text import format_call
from ..sharding.calls import OpCall, pack, unpack
from ..sharding.function import Sharded, Tensors
from ..sharding.plan import Given, Plan
from .arrays import AxisNames, DimAxes, is_array, is_inexact, is_ref
from .internals import written_refs
from .jaxprs import record
from .keys import DrawCuts


class OperandSlot:
    """Stands in a call's attributes for an array, which is an operand after the tensors."""


class TracedCall:
    """The **operands** are the tensors, and then the attributes that are arrays. Each tensor
    that is numbered in ``refs`` came as a Ref, and its operand is that Ref's value.

    The **results** are the outputs, and then the new value of each argument that the rule says
    is written. Any of them may be None.
    """

    def __init__(
        self, sharded: Sharded, call: OpCall, operands: Tensors, refs: Collection[int]
    ) -> None:
        self.sharded, self.call, self.refs = sharded, call, refs
        self.name = call.signature.name
        self.count = len(leaves(call.outline))  # of the tensors
        self.types = [
            jax.ShapeDtypeStruct(x.shape, x.dtype, weak_type=jax.typeof(x).weak_type)
            for x in operands
        ]
        # What tracing has found out about the kernel.
        self.incomparable: set[int] = (
            set()
        )  # results with other draws than one device's
        self.named_axes: set[Any] = set()  # as it names them to communicate
        self.draw_cuts: DrawCuts | None = None  # None unless it draws
        self._returned: Sequence[Any] = ()

    @functools.cached_property
    def whole(self) -> Plan:
        """The plan for one device."""
        specs = (TensorSpec(x.shape, Mesh((1,))) for x in self.types[: self.count])
        return self.sharded.plan(self.call, [Given(s, True, False) for s in specs])

    def given(
        self,
        mesh: Any,
        names: AxisNames,
        shardings: Sequence[DimAxes],
        needs_gradient: bool,
    ) -> list[Given]:
        """The tensors as they lie on the axes in ``names``. Other axes are left out."""
        grid = Mesh([mesh.shape[name] for name in names])
        given = []
        for array, dims in zip(self.types[: self.count], shardings):
            axes = [[names.index(n) for n in entry if n in names] for entry in dims]
            spec = TensorSpec(array.shape, grid, axes)
            given.append(Given(spec, is_inexact(array), needs_gradient))
        return given

    def run_whole(self, *operands: Any) -> list[Any]:
        return self.run_kernel(self.whole, (0,), {}, *operands)

    def run_kernel(
        self, plan: Plan, at: Coordinate, attributes: Mapping[str, Any], *operands: Any
    ) -> list[Any]:
        """The results of the device ``at``, from its operands and its local attributes."""
        run = functools.partial(self._results, plan, at, attributes)
        if not self.refs:
            return run(*operands)
        arguments = [
            jax.new_ref(x) if number in self.refs else x
            for number, x in enumerate(operands)
        ]
        recording = record(run, arguments)
        written = written_refs(recording.jaxpr)
        for number, variable in enumerate(recording.jaxpr.invars):
            if variable in written and number not in plan.written:
                name = self.operand_names()[number]
                raise SpmdError(
                    f"{self.name}: the kernel writes '{name}', and the rule does not say so."
                    f' State mutates=["{name}"] in the notation'
                )
        results: list[Any] = recording(*arguments)
        return results

    def returned(self, results: Sequence[Any]) -> tuple[Any, dict[int, Any]]:
        """What the kernel would return, and the new values of the Refs by their numbers."""
        plan, declared = self.whole, len(self.call.signature.outputs)
        count = len(plan.outputs)
        returned = plan.pack(self._returned[:declared], results[:count])
        values = dict(zip(plan.written, results[count:]))
        if len(self._returned) > declared:
            entries = [returned] if declared == 1 else list(returned or ())
            rest = (
                v for n, v in values.items() if n not in self.refs and v is not None
            )
            returned = pack(entries + refill(self._returned[declared:], rest))
        return returned, {n: v for n, v in values.items() if n in self.refs}

    def describe(self, plan: Plan) -> str:
        """The call as a message shows it, with its tensors as they lay before ``plan``."""
        attributes = map_attributes(
            lambda a: ... if a is OperandSlot else a, self.call.attributes
        )
        gapless = tuple(
            tuple(leaves(e)) if isinstance(e, tuple) else e for e in self.call.outline
        )
        shown = OpCall(self.call.signature, gapless, attributes)
        return format_call(shown.signature, shown.values(plan.call.tensors))

    def operand_names(self) -> list[str]:
        names = list(self.whole.call.input_names)
        for arg, value in zip(self.call.signature.attributes, self.call.attributes):
            names += [arg.name for item in leaves([value]) if item is OperandSlot]
        return names

    def result_names(self) -> list[str]:
        call = self.whole.call
        return [*call.output_names, *(call.input_names[n] for n in call.written)]

    def _results(
        self, plan: Plan, at: Coordinate, attributes: Mapping[str, Any], *arguments: Any
    ) -> list[Any]:
        tensors, rest = arguments[: self.count], iter(arguments[self.count :])
        call = self.call._replace(
            attributes=map_attributes(
                lambda value: next(rest) if value is OperandSlot else value,
                self.call.attributes,
            )
        )
        returned = self.sharded.kernel(*call.values(tensors, attributes))
        entries, values = self._split(plan, returned, tensors)
        entries = map_leaves(lambda y: y[...] if is_ref(y) else y, entries)
        shapes = plan.exchanges.kernel_shapes(plan.outputs, at)
        outputs = plan.read_outputs(call.signature, pack(entries), shapes, is_array)
        return outputs + [
            tensors[n][...] if n in self.refs else values.get(n) for n in plan.written
        ]

    def _split(
        self, plan: Plan, returned: Any, tensors: Tensors
    ) -> tuple[Sequence[Any], dict[int, Any]]:
        """An entry for each output, and the new values of written arguments, by their numbers.

        An array cannot be written, so a kernel may return its new value after the outputs.
        """
        signature = self.call.signature
        declared = len(signature.outputs)
        arrays = [n for n in plan.written if n not in self.refs]
        every = list(returned) if isinstance(returned, (list, tuple)) else [returned]
        new = leaves(every[declared:])
        is_one_list = declared == 1 and signature.outputs[0].is_list
        if not (arrays and new) or (
            is_one_list and not isinstance(every[0], (list, tuple))
        ):
            every, new = list(unpack(signature, returned)), []
        elif [getattr(x, "shape", None) for x in new] != [
            tensors[n].shape for n in arrays
        ]:
            names = ", ".join(dict.fromkeys(self.operand_names()[n] for n in arrays))
            raise SpmdError(
                f"{self.name}: after its {declared} output(s), the kernel may return only a new"
                f" value for each written argument ({names}), in that argument's shape"
            )
        self._returned = outline(every)
        return every[:declared], dict(zip(arrays, new))


def map_attributes(
    function: Callable[[Any], Any], attributes: tuple[Any, ...]
) -> tuple[Any, ...]:
    """Apply ``function`` to each attribute, or to each item of one that is a list or tuple."""
    return tuple(
        [
            type(a)(map(function, a)) if type(a) in (list, tuple) else function(a)
            for a in attributes
        ]
    )


def result_specs(plan: Plan) -> list[TensorSpec]:
    return [*plan.outputs, *(plan.inputs[number] for number in plan.written)]
