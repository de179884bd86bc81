"""What the three programs share: the sharded ops, the rules' forecast, and the comparison."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from block_model import MESH, TENSORS, Kernels, Ops, loss

from generated import get_rule
from spmd import Mesh, TensorSpec

STEPS, RATE = 5, 0.001

# At each step: the loss and the gradients, as whole numpy arrays.
Steps = Iterator[list[Any]]


def plain_ops(xp: Any) -> Ops:
    return functools.partial(getattr, Kernels(xp))


def sharded_ops(sharded: Callable[..., Any], xp: Any) -> Ops:
    @functools.cache
    def op(name: str) -> Any:
        return sharded(get_rule(name), plain_ops(xp)(name), strict=True)

    return op


def forecast() -> Counter[str]:
    """The collectives of one step, from the rules alone."""
    mesh, counts = Mesh(MESH.values(), MESH), Counter[str]()
    specs = {
        name: TensorSpec(shape, mesh, [dim or -1 for dim in dims])
        for name, (shape, dims) in TENSORS.items()
    }

    def used(tensor: TensorSpec) -> set[int]:
        return set(tensor.partial).union(*tensor.dims)

    def run(name: str, *args: Any) -> Any:
        answer = get_rule(name)(*args)
        working = set().union(*map(used, answer.inputs))
        for given, wanted in zip(args, answer.inputs):
            counts["all-gather"] += given.dims != wanted.dims
            counts["all-reduce"] += len(given.partial.keys() - wanted.partial.keys())
            if given is not specs["ids"] and given is not specs["target"]:
                # Devices that each used all of a tensor each hold a part of its gradient.
                counts["all-reduce"] += len(working - used(wanted))
        return answer.outputs if len(answer.outputs) > 1 else answer.outputs[0]

    total = loss(lambda name: functools.partial(run, name), specs)
    return +counts + Counter({"all-reduce": len(total.partial)})


def compare(
    on_mesh: Steps, on_one: Steps, counts: Counter[str], is_speaker: bool = True
) -> None:
    """``counts`` are the collectives of a step on the mesh, once the steps have run."""
    lines = []
    for number, ours, theirs in zip(range(1, STEPS + 1), on_mesh, on_one):
        for found, expected in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-11)
        lines.append(
            f"step {number}: loss {ours[0]:.6f}; loss and gradients match one device"
        )
    if counts != forecast():
        raise SystemExit(f"a step takes {counts}, but the rules predict {forecast()}")
    lines.append(f"collectives in a step: {dict(counts)}, as the rules predict")
    if is_speaker:
        print(*lines, sep="\n", flush=True)
