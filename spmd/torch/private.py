"""The names that this adapter needs of torch, and that torch does not promise to keep."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch._higher_order_ops.utils import redirect_to_mode
from torch._library.custom_ops import CustomOpDef
from torch._library.fake_class_registry import maybe_unwrap_fake_script_object
from torch._ops import OpOverload, OpOverloadPacket
from torch._prims.rng_prims import run_with_rng_state
from torch.distributed._functional_collectives import (
    AsyncCollectiveTensor,
    all_to_all_single,
)
from torch.distributed.tensor import DTensor
from torch.distributed.tensor._dtensor_spec import DTensorSpec, TensorMeta
from torch.distributed.tensor._redistribute import redistribute_local_tensor
from torch.utils import _python_dispatch, _pytree, checkpoint

from ..core.errors import SpmdError

__all__ = [
    "AsyncCollectiveTensor",
    "CustomOpDef",
    "OpOverload",
    "OpOverloadPacket",
    "run_with_rng_state",
]

_Uncompiled = TypeVar("_Uncompiled", bound=Callable[..., Any])

DispatchMode: Any = _python_dispatch.TorchDispatchMode
correct_aliasing: Any = _python_dispatch.return_and_correct_aliasing
# Keeps Dynamo out of a function that runs eagerly inside a compiled one.
uncompiled: Callable[[_Uncompiled], _Uncompiled] = torch._disable_dynamo  # type: ignore[attr-defined,assignment]
all_to_all: Any = all_to_all_single
process_group: Any = torch._C._distributed_c10d._resolve_process_group
real_mesh = maybe_unwrap_fake_script_object  # a trace may hold a stand-in
tree_leaves: Any = _pytree.tree_leaves

# A compiled checkpoint runs under these modes, which refuse a higher-order op that they lack.
for _mode in checkpoint._CachingTorchDispatchMode, checkpoint._CachedTorchDispatchMode:
    if _mode not in run_with_rng_state.python_key_table:
        redirect_to_mode(run_with_rng_state, _mode)

_FAKE = torch._C._TorchDispatchModeKey.FAKE


class DTensorLayout(NamedTuple):
    """A DTensor's placements, with what else tells how its data lies."""

    placements: tuple[Any, ...]
    # Whether its strided shards stand for an order of mesh dimensions. None if it has none.
    is_order: bool | None = None
    # The order in which mesh dimensions cut one dimension, if it is not the mesh's.
    shard_order: Any = None
    # False where the DTensor calls itself contiguous, and its shard is not.
    is_packed: bool = True


def layout_of(tensor: DTensor) -> DTensorLayout:
    spec = tensor._spec
    placements, order = spec.placements, spec.shard_order
    is_packed = tensor._local_tensor.is_contiguous() or not tensor.is_contiguous()
    if spec.use_strided_shard_as_shard_order:
        return DTensorLayout(placements, True, None, is_packed)
    for _, axes in order or ():
        if len(axes) > 1 and list(axes) != sorted(axes):
            return DTensorLayout(placements, None, order, is_packed)
    for placement in placements:
        if hasattr(placement, "split_factor"):
            return DTensorLayout(placements, False, None, is_packed)
    return DTensorLayout(placements, None, None, is_packed)


def shard_of(tensor: DTensor) -> torch.Tensor:
    """The local tensor itself, outside the autograd graph."""
    return tensor._local_tensor


def assemble(
    local: Any,
    mesh: Any,
    layout: DTensorLayout,
    shape: Sequence[Any],
    strides: Sequence[Any],
) -> DTensor:
    described = mesh, layout, tuple(shape), tuple(strides), local.dtype
    if fake_mode() is not None:
        return DTensor(local, _whole_spec(*described), requires_grad=False)
    # __init__ only tells a tracer of the tensor, and takes longer than making it.
    spec = _cached_spec(id(mesh), *described)
    return DTensor.__new__(DTensor, local, spec, requires_grad=False)


def _whole_spec(
    mesh: Any, layout: DTensorLayout, shape: Any, strides: Any, dtype: Any
) -> DTensorSpec:
    return _spec(mesh, layout, TensorMeta(torch.Size(shape), strides, dtype))


@functools.lru_cache(maxsize=4096)
def _cached_spec(_: int, *described: Any) -> DTensorSpec:
    """By the mesh's identity too, since equal meshes may have different process groups."""
    return _whole_spec(*described)


def redistribute(tensor: DTensor, layout: DTensorLayout) -> torch.Tensor:
    """This rank's new shard. The public method takes no order, and can lose the tensor's."""
    wanted = _spec(tensor.device_mesh, layout, tensor._spec.tensor_meta)
    local = tensor._local_tensor.detach()
    if wanted == tensor._spec:
        return local
    return redistribute_local_tensor(local, tensor._spec, wanted, is_explicit=True)


def _spec(mesh: Any, layout: DTensorLayout, meta: Any) -> DTensorSpec:
    return DTensorSpec(
        mesh, layout.placements, meta, layout.shard_order, layout.is_order
    )


def version(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)


def version_counter(tensor: torch.Tensor) -> torch.Tensor:
    """A tensor that shares this one's version, and keeps no more memory alive than a graph."""
    if tensor.is_leaf and tensor.requires_grad:
        return tensor
    if isinstance(tensor, DTensor):
        with torch._C._DisableTorchDispatch():  # the wrapper alone, which has no memory
            return torch.Tensor._make_subclass(torch.Tensor, tensor)
    counter = tensor.detach()
    counter.data = tensor.new_empty(0)
    return counter


def base_of(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor that this is a view of, or else itself."""
    return tensor if tensor._base is None else tensor._base


def inner_tensors(tensor: Any) -> list[torch.Tensor] | None:
    """What a subclass such as a quantised tensor wraps. None for any other tensor."""
    if not _python_dispatch.is_traceable_wrapper_subclass(tensor):
        return None
    inner = (getattr(tensor, name) for name in tensor.__tensor_flatten__()[0])
    return [item for item in inner if isinstance(item, torch.Tensor)]


def fake_mode() -> Any:
    """The mode under which a compiler traces, or None in eager mode."""
    return torch._C._get_dispatch_mode(_FAKE)


def is_fake(tensor: torch.Tensor) -> bool:
    return bool(torch._subclasses.fake_tensor.is_fake(tensor))


def is_under_dynamo() -> bool:
    return torch._guards.TracingContext.try_get() is not None


def guard(make_test: Callable[[], Callable[[], bool]], description: str) -> None:
    """Recompile the frame that Dynamo is tracing whenever a test fails.

    The test is made once the graph is compiled.
    """
    from torch._dynamo.guards import install_guard
    from torch._dynamo.source import GlobalStateSource

    def create(builder: Any, _: Any) -> None:
        test = make_test()
        builder.guard_manager.root.add_lambda_guard(
            lambda _: test(), [description], None
        )

    install_guard(GlobalStateSource().make_guard(create))


@contextlib.contextmanager
def without_modes() -> Iterator[None]:
    with _python_dispatch._disable_current_modes():
        yield


@contextlib.contextmanager
def above_autograd() -> Iterator[None]:
    """Let autograd record again inside a custom op, which is run below it."""
    keys = torch._C.DispatchKey
    excluded = torch._C._dispatch_tls_local_exclude_set()
    for key in keys.AutogradFunctionality, keys.AutogradOther, keys.ADInplaceOrView:
        excluded = excluded.remove(key)
    included = torch._C._dispatch_tls_local_include_set()
    with torch._C._ForceDispatchKeyGuard(included, excluded):
        yield


def is_mutable(op: Any) -> bool:
    return bool(op._schema.is_mutable)


def is_decomposed(op: Any) -> bool:
    return bool(op._can_decompose())


def is_dispatched(op: Any) -> bool:
    return torch._C._dispatch_has_kernel(op.name())


def replicates_implicitly() -> bool:
    return bool(DTensor._op_dispatcher._allow_implicit_replication)


def custom_handlers() -> dict[Any, Any]:
    """What DTensor calls in place of its own propagation, by op."""
    try:
        return DTensor._op_dispatcher._custom_op_handlers
    except AttributeError as error:
        raise SpmdError(
            f"register relies on a private part of DTensor that torch {torch.__version__}"
            f" lacks ({error}). Use sharded(), which does not, or torch 2.13 or 2.14"
        ) from None
