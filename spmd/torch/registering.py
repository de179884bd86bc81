"""Make a rule the sharding strategy of a custom op."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from torch._library.custom_ops import CustomOpDef
from torch._ops import OpOverload, OpOverloadPacket
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Replicate
from torch.distributed.tensor._dtensor_spec import DTensorSpec, TensorMeta
from torch.distributed.tensor._op_schema import (
    OpSchema,
    OpSpec,
    OpStrategy,
    RuntimeSchemaInfo,
    TupleStrategy,
)
from torch.distributed.tensor._ops.utils import generate_redistribute_costs
from torch.distributed.tensor.debug import _clear_sharding_prop_cache
from torch.utils._pytree import tree_map_only

from ..core.errors import RuleError, SpmdError, SpmdTypeError
from ..core.mesh import Mesh
from ..core.spec import Operand, TensorSpec, flatten
from ..op import Rule, op_of
from ..sharding.backward import gradient_rule
from .choosing import LocalInput, choose
from .converting import read_spec, to_placements
from .matching import Match, attribute

TorchOp = CustomOpDef | OpOverload | OpOverloadPacket
Metas = TensorMeta | Sequence[TensorMeta | None] | None
_propagator = DTensor._op_dispatcher.sharding_propagator


def register(rule: Rule, op: TorchOp, backward: TorchOp | None = None) -> None:
    """Let ``op`` run on DTensors by ``rule``, and ``backward`` by its gradient rule.

    ``rule`` is what a generated package's ``get_rule`` gives. The ops name their arguments
    as the YAML does, and each needs ``register_fake``. An earlier strategy is replaced.
    """
    matches = [Match(_overload(op), op_of(rule))]
    if backward is not None:
        matches.append(Match(_overload(backward), op_of(gradient_rule(rule))))
    for match in matches:
        # register_sharding keys DTensor's cache on the arguments from the first int on,
        # so a call that differs in an earlier string would get another call's strategy.
        every_argument = RuntimeSchemaInfo(0, match.keywords or None, needs_pytree=True)
        strategy = functools.partial(_strategy, match)
        _propagator.register_op_strategy(match.overload, strategy, every_argument)
        _propagator.op_single_dim_strategy_funcs.pop(match.overload, None)  # would win
    _clear_sharding_prop_cache()  # type: ignore[no-untyped-call]


def _overload(op: TorchOp) -> OpOverload:
    if isinstance(op, CustomOpDef):
        op = op._opoverload
    elif isinstance(op, OpOverloadPacket):
        names = op.overloads()  # type: ignore[no-untyped-call]
        op = op.default if names == ["default"] else op
    if not isinstance(op, OpOverload):
        raise SpmdTypeError(
            f"expected a torch.library.custom_op, or one overload of an op, not {op!r}"
        )
    return op


def _strategy(match: Match, schema: OpSchema) -> OpStrategy:
    args = tuple(map(_unwrapped, schema.args_schema))
    passed = match.by_name(args, schema.kwargs_schema)
    device_mesh = schema.get_mesh_from_args()
    if any(strategy.mesh != device_mesh for strategy in schema.args_strategy):
        raise SpmdError(f"{match.op.name}: its tensors are on different meshes")
    values, operands = _read_call(match, passed, Mesh(device_mesh.shape))
    result = choose(match.op, values, operands)

    required = dict(zip((a.name for a in match.op.signature.tensors), result.inputs))
    wanted = flatten(required.get(name) for name in passed)  # in torch's order
    inputs = [
        DTensorSpec(device_mesh, to_placements(tensor), given.tensor_meta)
        for given, tensor in zip(schema.args_strategy, wanted)
    ]
    costs = list(map(generate_redistribute_costs, schema.args_strategy, inputs))
    outputs = _output_specs(match, result.outputs, _faked(schema, args), device_mesh)
    return OpStrategy([OpSpec(outputs, inputs, costs)])


def _unwrapped(argument: object) -> Any:
    if isinstance(argument, OpStrategy):
        return argument.strategies[0].output_spec
    if isinstance(argument, TupleStrategy):
        return [_unwrapped(child) for child in argument.children]
    if isinstance(argument, list):
        return list(map(_unwrapped, argument))
    return argument


def _replicated(spec: DTensorSpec) -> DTensorSpec:
    return DTensorSpec(spec.mesh, (Replicate(),) * spec.mesh.ndim, spec.tensor_meta)


def _faked(schema: OpSchema, args: tuple[Any, ...]) -> Metas:
    """The outputs by ``register_fake``, asked without placements so as to hit its cache."""
    unplaced = tree_map_only(DTensorSpec, _replicated, args)
    hashable = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in schema.kwargs_schema.items()
    }
    call = OpSchema(schema.op, unplaced, hashable, schema.schema_info)
    return _propagator._propagate_tensor_meta(call)


def _read_call(
    match: Match, passed: dict[str, Any], mesh: Mesh
) -> tuple[list[Any], list[LocalInput]]:
    operands: list[LocalInput] = []

    def read(value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return tuple(map(read, value))
        if not isinstance(value, DTensorSpec):
            return attribute(value)
        operands.append(_operand(value, mesh))
        return operands[-1].spec

    names = [arg.name for arg in match.op.signature.args if arg.name in passed]
    values = match.op.arguments((), {name: read(passed[name]) for name in names})
    return values, operands


def _operand(spec: DTensorSpec, mesh: Mesh) -> LocalInput:
    assert spec.tensor_meta is not None
    dtype = spec.tensor_meta.dtype
    try:
        return LocalInput(
            read_spec(spec, mesh), dtype.is_floating_point or dtype.is_complex
        )
    except SpmdError:
        return LocalInput(read_spec(_replicated(spec), mesh), is_opaque=True)


def _output_specs(
    match: Match,
    entries: Sequence[Operand],
    faked: Metas,
    device_mesh: DeviceMesh,
) -> DTensorSpec | tuple[DTensorSpec, ...]:
    is_one = faked is None or isinstance(faked, TensorMeta)
    metas: Any = [faked] if is_one else faked
    is_list = match.op.signature.outputs[0].is_list
    tensors: Sequence[Any] = flatten(entries) if is_list else entries
    inferred = [tensor and tensor.shape for tensor in tensors]
    if len(tensors) != len(metas) or not all(map(_same_shape, tensors, metas)):
        raise RuleError(
            f"the rule of {match.op.name} gives outputs of shapes {inferred}, but"
            f" {match.overload} gives {[meta and tuple(meta.shape) for meta in metas]}"
        )
    # Where the rule has no output, a custom op still has to return some placeholder.
    whole = (Replicate(),) * device_mesh.ndim
    specs = tuple(
        DTensorSpec(device_mesh, whole if tensor is None else to_placements(tensor))
        for tensor in tensors
    )
    return specs[0] if is_one else specs


def _same_shape(tensor: TensorSpec | None, meta: TensorMeta | None) -> bool:
    """DTensor trusts any strategy, so outputs in another order would go unnoticed."""
    if tensor is None or meta is None:
        return True
    return tensor.ndim == len(meta.shape) and all(
        ours == -1 or not isinstance(theirs, int) or ours == theirs
        for ours, theirs in zip(tensor.shape, meta.shape)
    )
