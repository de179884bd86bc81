"""Make a kernel's random draws repeatable: seed the global generators, and vary JAX's keys."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np

from .backends import NUMPY, imported_frameworks
from .data import Array, is_key
from .workers import is_worker


def seed_from(numbers: Sequence[int]) -> int:
    """One positive seed. A tuple of integers has the same hash in every process."""
    return hash(tuple(numbers)) % (2**31 - 1) + 1


@contextlib.contextmanager
def seeded(seed: int, device: str | None) -> Iterator[None]:
    """Outside a worker, the generators are the caller's, and get their states back."""
    backends = [NUMPY, *imported_frameworks()]
    states = [] if is_worker() else [backend.random_state() for backend in backends]
    try:
        for backend in backends:
            backend.seed(seed, device)
        yield
    finally:
        for backend, state in zip(backends, states):
            backend.set_random_state(state)


def next_draws(device: str | None) -> list[object]:
    """Equal for two runs from one seed only if both drew as many numbers."""
    return [b.next_draws(device) for b in (NUMPY, *imported_frameworks())]


def rekeyed(array: Array, seed: int) -> Array:
    """Other keys, if it holds keys. A piece of them changes as the whole does."""
    if not is_key(array):
        return array
    assert array.dtype.names is not None
    keys = array.copy()
    keys[array.dtype.names[0]] ^= np.uint32(seed)
    return keys
