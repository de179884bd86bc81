"""JAX's arrays. A typed key becomes a record whose one field is named for its algorithm."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .base import Backend, Program, TensorFunction, parse_device

# Nearly every run has new shapes, so compiling is all of its cost.
_UNOPTIMISED = {
    "xla_backend_optimization_level": 0,
    "xla_llvm_disable_expensive_passes": True,
}


class JaxBackend(Backend):
    name, autodiff = "jax", "jax autodiff"

    def tensor(self, array: NDArray[Any], device: str | None) -> Any:
        jax, place = self.module, self._device(device) if device else None
        if array.dtype.names:
            (algorithm,) = array.dtype.names
            bits = jax.device_put(array[algorithm], place)
            return jax.random.wrap_key_data(bits, impl=algorithm)
        return jax.device_put(array, place)

    def array(self, tensor: Any) -> NDArray[Any]:
        jax = self.module
        if not jax.dtypes.issubdtype(tensor.dtype, jax.dtypes.prng_key):
            return np.asarray(tensor)
        bits = np.asarray(jax.random.key_data(tensor))
        algorithm = str(jax.random.key_impl(tensor))
        keys = np.empty(tensor.shape, [(algorithm, bits.dtype, bits.shape[-1:])])
        keys[algorithm] = bits
        return keys

    def run(
        self, program: Program, arrays: Sequence[NDArray[Any]], device: str | None
    ) -> Any:
        """Compile the whole program, as eager JAX would compile each primitive apart."""
        # Unless told, JAX would round the samples to 32 bits.
        is_wide = any(array.dtype in (np.float64, np.complex128) for array in arrays)
        with self.module.enable_x64(True) if is_wide else contextlib.nullcontext():
            tensors = [self.tensor(array, device) for array in arrays]
            with contextlib.suppress(Exception):  # a faulty call fails again below
                return _jitted()(program, tensors)
            # It branches on values, or its shapes depend on them.
            return program.function(tensors)

    def pull_back(
        self, f: TensorFunction, inputs: list[Any], weights: list[Any]
    ) -> list[Any]:
        outputs, back = self.module.vjp(f, *inputs)
        return list(back([w.astype(o.dtype) for o, w in zip(outputs, weights)]))

    def has_device(self, device: str) -> bool:
        with contextlib.suppress(RuntimeError, IndexError):
            return self._device(device) is not None
        return False

    def synchronize(self, device: str) -> None:
        (self.tensor(np.zeros(1, "float32"), device) + 1).block_until_ready()

    # JAX has no global generator: a kernel draws from a key among its arguments.

    def seed(self, seed: int, device: str | None) -> None:
        pass

    def next_draws(self, device: str | None) -> object:
        return None

    def random_state(self) -> Any:
        return None

    def set_random_state(self, state: Any) -> None:
        pass

    def _device(self, device: str) -> Any:
        kind, index = parse_device(device)
        return self.module.devices(kind)[index]


@functools.cache
def _jitted() -> Any:
    import jax

    def run(program: Program, tensors: list[Any]) -> Any:
        return program.function(tensors)

    return jax.jit(run, static_argnums=0, compiler_options=_UNOPTIMISED)
