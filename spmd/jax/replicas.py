"""An array that each process passes for itself is taken for a replica, so it must be one."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from ..core.errors import SpmdError
from .arrays import is_key, is_tracer
from .internals import get_concrete_mesh
from .traced_call import TracedCall


def refuse_unequal(traced: TracedCall, operands: Sequence[Any], mesh: Any) -> None:
    """``mesh`` is the abstract one. Every process of it makes this call, and every one raises."""
    concrete = {n: x for n, x in enumerate(operands) if not is_tracer(x)}
    own = {
        n: x for n, x in concrete.items() if getattr(x, "is_fully_addressable", True)
    }
    if not own or mesh.empty:
        return
    devices = _devices(concrete.values(), mesh)
    remedy = "Make one global array of it, with jax.make_array_from_process_local_data"
    if devices is None:
        if mesh.size <= jax.local_device_count():
            return
        name = traced.operand_names()[min(own)]
        raise SpmdError(
            f"{traced.name}: '{name}' is this process's own array, and may differ from"
            f" the others'. {remedy}"
        )
    if len({device.process_index for device in devices}) == 1:
        return
    with jax.core.eval_context():
        digests = _gathered(np.array(list(map(_digest, own.values()))), devices)
    for number, column in zip(own, digests.T):
        if len(set(column)) > 1:
            name = traced.operand_names()[number]
            raise SpmdError(
                f"{traced.name}: '{name}' is not sharded, so it is taken for a replica, but it differs"
                f" between processes. {remedy}"
            )


def _devices(arrays: Any, mesh: Any) -> list[Any] | None:
    """The mesh's devices, which under jit only the context or their number can tell."""
    meshes = [getattr(getattr(x, "sharding", None), "mesh", None) for x in arrays]
    for concrete in (*meshes, get_concrete_mesh()):
        if isinstance(concrete, jax.sharding.Mesh) and not concrete.empty:
            return list(concrete.devices.flat)
    return jax.devices() if mesh.size == jax.device_count() else None


def _digest(array: Any) -> np.uint32:
    values = np.asarray(jax.random.key_data(array) if is_key(array) else array)
    return np.frombuffer(hashlib.sha256(values.tobytes()).digest(), np.uint32)[0]  # type: ignore[no-any-return]


def _gathered(mine: Any, devices: list[Any]) -> Any:
    """A row for each device, from its process."""
    mesh = jax.sharding.Mesh(devices, ("devices",))
    rows = jax.make_array_from_callback(
        (len(devices), len(mine)),
        NamedSharding(mesh, PartitionSpec("devices")),
        lambda _: mine[None],
    )
    with jax.set_mesh(mesh):
        return np.asarray(jax.device_put(rows, PartitionSpec()))
