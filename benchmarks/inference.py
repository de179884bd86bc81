"""Time inference against Paddle's C++ rules and DTensor's propagation, in one process."""

from __future__ import annotations

import functools
import importlib
import itertools
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spmd import Mesh, TensorSpec, get_rule
from spmd.op import op_of
from spmd.simulator.backends import paddle as paddle_backend

ROOT = Path(__file__).resolve().parent.parent
SMALL, LARGE = Mesh((2, 2)), Mesh((128, 128))
CACHING = ("spmd.engine.", "spmd.rules.", "spmd.terms")
ROUNDS, CALLS = 15, 400
ONE_CALL = (
    "import spmd; x = spmd.TensorSpec((8, 8), spmd.Mesh((2,)), (0, -1));"
    "spmd.get_rule('matmul')(x, x)"
)

ShapeAndDims = tuple[Sequence[int], Sequence[int]]  # a shape and its dims


class Workload(NamedTuple):
    tensors: list[ShapeAndDims]
    attributes: list[Any]


def _rank_3(*attributes: Any) -> Callable[[int, int], Workload]:
    return lambda n, m: Workload([((n, 16, m), (0, -1, 1))], list(attributes))


# Each takes a first and a last size, so that a call can be made new.
CASES: dict[str, Callable[[int, int], Workload]] = {
    "matmul": lambda n, m: Workload(
        [((n, 256), (0, 1)), ((256, m), (1, -1))], [False] * 2
    ),
    "add": lambda n, m: Workload([((n, m), (0, -1)), ((n, m), (-1, 0))], []),
    "softmax": _rank_3(-1),
    "transpose": _rank_3([2, 0, 1]),
    "reshape": lambda n, m: _rank_3([n, 16, m // 8, 8])(n, m),
    "layer_norm": lambda n, m: Workload(
        [((n, 16, m), (0, 1, -1)), ((m,), (-1,)), ((m,), (-1,))], [1e-5, 2]
    ),
}
_ROWS = TensorSpec((4, 4), SMALL, (0, -1))
LONG_LISTS: dict[str, Callable[[int], list[Any]]] = {
    "coalesce_tensor": lambda n: [[_ROWS] * n, "float32"],
    "einsum": lambda n: [[_ROWS] * n, ",".join(["ab"] * n) + "->ab"],
    "split_with_num": lambda n: [TensorSpec((4, n), SMALL, (0, -1)), n, 1],
}
_sizes = itertools.count(256, 128)


def run() -> list[str]:
    """Markdown tables. A time is the least of several rounds, which take turns."""
    return [
        "| Op | Paddle | Repeated call | On 16,384 devices | New sizes | Cold call |",
        "|---|---|---|---|---|---|",
        *map(_row, CASES),
        "",
        "| Cold call | 300 tensors | 3,000 tensors |",
        "|---|---|---|",
        *map(_long_list_row, LONG_LISTS),
        "",
        "| Measure | Time |",
        "|---|---|",
        *_dtensor_rows(),
        *_import_rows(),
    ]


def _row(op: str) -> str:
    rule, call = get_rule(op), CASES[op](128, 128)
    peer, peer_arguments = _paddle_call(op, call)

    def new_sizes() -> list[Any]:
        return _arguments(CASES[op](next(_sizes), next(_sizes)), SMALL)

    timers: list[Callable[[], float]] = [
        lambda: _time(peer, [peer_arguments] * CALLS),
        lambda: _time_repeated(rule, call, SMALL),
        lambda: _time_repeated(rule, call, LARGE),
        lambda: _time(rule, [new_sizes() for _ in range(CALLS)]),
        lambda: _time_cold(rule, _arguments(call, SMALL)),
    ]
    rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
    paddle, repeated, large, new, cold = (min(times) * 1e6 for times in zip(*rounds))
    cells = [
        f"{paddle:.1f} µs",
        f"{repeated:.2f} µs",
        f"{large:.2f} µs",
        f"{new:.0f} µs ({new / paddle:.1f} x)",
        f"{cold:.0f} µs",
    ]
    return f"| `{op}` | {' | '.join(cells)} |"


def _long_list_row(op: str) -> str:
    calls = (LONG_LISTS[op](length) for length in (300, 3000))
    times = (min(_time_cold(get_rule(op), call) for _ in range(5)) for call in calls)
    return f"| `{op}` | {' | '.join(f'{time * 1e3:.0f} ms' for time in times)} |"


def _arguments(call: Workload, mesh: Mesh) -> list[Any]:
    return [TensorSpec(s, mesh, dims) for s, dims in call.tensors] + call.attributes


def _time(function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> float:
    started = time.perf_counter()
    for arguments in calls:
        function(*arguments)
    return (time.perf_counter() - started) / len(calls)


def _time_repeated(rule: Callable[..., Any], call: Workload, mesh: Mesh) -> float:
    """With specs that equal the cached ones and are not the same objects: the slower case."""
    rule(*_arguments(call, mesh))
    return _time(rule, [_arguments(call, mesh)] * CALLS * 10)


def _time_cold(rule: Callable[..., Any], arguments: list[Any]) -> float:
    """As for the first call with these ranks and placements, but for importing the body."""
    modules = [m for name, m in sys.modules.items() if name.startswith(CACHING)]
    for owner in (*modules, op_of(rule)):
        for value in vars(owner).values():
            if isinstance(value, functools._lru_cache_wrapper):
                value.cache_clear()
    return _time(rule, [arguments])


def _paddle_call(op: str, call: Workload) -> tuple[Callable[..., Any], list[Any]]:
    paddle = paddle_backend.load()
    core = paddle.base.core
    mesh = paddle.distributed.ProcessMesh([[0, 1], [2, 3]])
    specs = []
    for shape, dims in call.tensors:
        attribute = core.TensorDistAttr()
        attribute.dims_mapping, attribute.process_mesh = list(dims), mesh
        specs.append(core.DistTensorSpec(list(shape), attribute))
    return core.get_phi_spmd_rule(op).infer_forward, specs + call.attributes


def _dtensor_rows() -> Iterator[str]:
    # By name, since this reaches into modules that torch leaves untyped.
    torch, dtensor, schemas, fake = map(
        importlib.import_module,
        (
            "torch",
            "torch.distributed.tensor",
            "torch.distributed.tensor._op_schema",
            "torch.testing._internal.distributed.fake_pg",
        ),
    )
    torch.distributed.init_process_group(
        "fake", rank=0, world_size=4, store=fake.FakeStore()
    )
    mesh = dtensor.init_device_mesh("cpu", (2, 2))
    specs = []
    for shape, dims in CASES["matmul"](128, 128).tensors:
        placements = [
            dtensor.Shard(dims.index(axis)) if axis in dims else dtensor.Replicate()
            for axis in range(2)
        ]
        specs.append(
            dtensor.empty(*shape, device_mesh=mesh, placements=placements)._spec
        )
    schema = schemas.OpSchema(torch.ops.aten.mm.default, tuple(specs), {})
    propagator = dtensor.DTensor._op_dispatcher.sharding_propagator
    for label, function in (
        ("cached", propagator.propagate_op_sharding),
        ("uncached", propagator.propagate_op_sharding_non_cached),
    ):
        seconds = min(_time(function, [[schema]] * 20) for _ in range(ROUNDS))
        yield f"| DTensor's `mm`, {label} | {seconds * 1e6:,.1f} µs |"
    torch.distributed.destroy_process_group()


def _import_rows() -> Iterator[str]:
    scripts = ("pass", ONE_CALL, "import paddle")
    rounds = [list(map(_process_time, scripts)) for _ in range(5)]
    bare, ours, paddle = map(min, zip(*rounds))
    yield f"| A process that does nothing | {bare * 1e3:.0f} ms |"
    yield f"| One that imports paddle | {paddle * 1e3:,.0f} ms |"
    share = f"{ours / paddle:.3f} x"
    yield f"| One that imports `spmd` and calls a rule | {ours * 1e3:.0f} ms ({share}) |"


def _process_time(script: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-c", script]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
