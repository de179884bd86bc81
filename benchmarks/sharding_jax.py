"""Compare ``spmd.jax.sharded`` with a hand-written ``shard_map``, on four host devices.

The first table times ``x @ w`` on tiny arrays, so that the time is all overhead. The second counts
what XLA compiles for a training step: its collectives, and its calls of the kernel.
"""

from __future__ import annotations

import re
import subprocess
import sys
import time
import timeit
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from spmd import get_rule

from .sharding import HEADER, ROOT, Pairs, Timed, timed_rows

if TYPE_CHECKING:
    from jax.sharding import PartitionSpec

# XLA merges collectives, and then lists a result for each of them.
_COLLECTIVE = re.compile(r"= (.*) (all-[a-z-]+|collective-permute|reduce-scatter)\(")
_KERNEL_CALL = re.compile(r"custom_call_target=.(?:xla_ffi_python_cpu_callback)")
_LAYERS = 2


def run() -> list[str]:
    """Two Markdown tables, from a process of their own, as JAX fixes its devices once."""
    command = [sys.executable, "-m", "benchmarks.sharding_jax"]
    return subprocess.check_output(command, cwd=ROOT, text=True).splitlines()


def _product(x: Any, w: Any, *flags: bool) -> Any:
    return x @ w


def _calls() -> Pairs:
    import jax

    from spmd.jax import sharded

    jax.set_mesh(jax.make_mesh((4,), ("rows",)))
    rows, whole = jax.P("rows"), jax.P()
    x, w = (jax.numpy.ones((8, 8), out_sharding=spec) for spec in (rows, whole))
    mapped = jax.shard_map(_product, in_specs=(rows, whole), out_specs=rows)
    theirs, ours = jax.jit(mapped), sharded(get_rule("matmul"), _product)

    def forward(function: Any) -> Timed:
        return lambda: jax.block_until_ready(function(x, w))

    def both(function: Any) -> Timed:
        return forward(jax.jit(jax.grad(lambda *xs: function(*xs).sum(), (0, 1))))

    yield "JAX `shard_map` under `jit`", forward(theirs), forward(jax.jit(ours))
    yield "and its backward pass", both(theirs), both(ours)
    yield "with `sharded` outside of `jit`", forward(theirs), forward(ours)


def _stateful_row() -> str:
    """Neither side is under jit, so both trace at each call, and a few calls tell the time."""
    import jax

    from spmd.jax import sharded

    settings = {"kernel": _product}
    rows, whole = jax.P("rows"), jax.P()
    x, w = (jax.numpy.ones((8, 8), out_sharding=spec) for spec in (rows, whole))

    def kernel(*arrays: Any) -> Any:
        return settings["kernel"](*arrays)

    def milliseconds(function: Any) -> float:
        def call() -> None:
            jax.block_until_ready(function(x, w))

        return 1e3 * min(timeit.repeat(call, timer=time.process_time, number=1))

    base = milliseconds(jax.shard_map(kernel, in_specs=(rows, whole), out_specs=rows))
    new = milliseconds(sharded(get_rule("matmul"), kernel))
    label = "both outside of `jit`, with a kernel that reads mutable state"
    return f"| {label} | {base:.0f} ms | {new:.0f} ms | {new / base:.2f} |"


def _opaque_product() -> Any:
    """``x @ w`` as a custom call with a backward rule, which is what a Pallas kernel is to XLA."""
    import jax
    import numpy as np

    def product(x: Any, w: Any) -> Any:
        out = jax.ShapeDtypeStruct((x.shape[0], w.shape[1]), x.dtype)
        return _varying_like(x, jax.pure_callback(np.matmul, out, x, w))

    kernel = jax.custom_vjp(product)
    kernel.defvjp(
        lambda x, w: (product(x, w), (x, w)),
        lambda saved, g: (product(g, saved[1].T), product(saved[0].T, g)),
    )
    return kernel


def _varying_like(model: Any, array: Any) -> Any:
    import jax

    missing = jax.typeof(model).mat.varying - jax.typeof(array).mat.varying
    return jax.lax.pcast(array, tuple(missing), to="varying")


def _by_hand(kernel: Any, x: PartitionSpec, w: PartitionSpec) -> Any:
    """A product as one would map it: gather w over dp, and sum over what shards its rows."""
    import jax
    from jax import lax

    summed = x[1]

    def on_device(a: Any, b: Any) -> Any:
        if "dp" in w:
            b = lax.all_gather(b, "dp", axis=tuple(w).index("dp"), tiled=True)
        out = kernel(_varying_like(b, a), _varying_like(a, b))
        return lax.psum(out, summed) if summed else out

    columns = None if w[1] == "dp" else w[1]
    return jax.shard_map(on_device, in_specs=(x, w), out_specs=jax.P(x[0], columns))


def step_counts() -> Iterator[tuple[str, Counter[str], Counter[str]]]:
    """For a scan over two-product layers: a label, the hand-written counts, and ours."""
    import jax
    from jax import P

    from spmd.jax import sharded

    kernel = _opaque_product()
    matmul = sharded(get_rule("matmul"), lambda x, w, *_: kernel(x, w), strict=True)

    def counts(product: Any, up: PartitionSpec, down: PartitionSpec) -> Counter[str]:
        def layer(x: Any, weights: Any) -> Any:
            hidden = jax.nn.gelu(product(x, weights[0]))
            return product(hidden, weights[1]), None

        def loss(weights: Any, x: Any) -> Any:
            return (jax.lax.scan(layer, x, weights)[0] ** 2).sum()

        x = jax.numpy.ones((256, 8), out_sharding=P("dp", None))
        weights = [
            jax.numpy.ones((_LAYERS, 8, 8), out_sharding=P(None, *s))
            for s in (up, down)
        ]
        step = jax.jit(jax.value_and_grad(loss)).lower(weights, x)
        text = step.compile().as_text() or ""
        found = Counter({"kernel": len(_KERNEL_CALL.findall(text))})
        for results, collective in _COLLECTIVE.findall(text):
            found[collective] += results.count("[")
        return found

    def by_hand(x: Any, w: Any) -> Any:
        return _by_hand(kernel, *(jax.typeof(a).sharding.spec for a in (x, w)))(x, w)

    layouts = {
        "Data parallel": (P(None, None), P(None, None)),
        "FSDP": (P("dp", None), P(None, "dp")),
        "Tensor parallel": (P(None, "tp"), P("tp", None)),
        "FSDP and tensor parallel": (P("dp", "tp"), P("tp", "dp")),
    }
    for label, specs in layouts.items():
        with jax.set_mesh(jax.make_mesh((2, 2), ("dp", "tp"))):
            row = label, counts(by_hand, *specs), counts(matmul, *specs)
        yield row


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))


if __name__ == "__main__":
    import jax

    jax.config.update("jax_num_cpu_devices", 4)
    steps = [f"| {n} | {_listed(a)} | {_listed(b)} |" for n, a, b in step_counts()]
    print(*HEADER, *timed_rows(_calls()), _stateful_row(), sep="\n")
    print("\n| Training step | By hand | `sharded` |\n|---|---|---|", *steps, sep="\n")
