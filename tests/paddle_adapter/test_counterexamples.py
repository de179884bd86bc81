"""Each kind of unsound answer that docs/paddle-audit.md lists, in numbers, on two devices."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pytest

import spmd.paddle
from spmd import get_rule
from spmd.op import op_of
from spmd.paddle.table import TABLE
from spmd.simulator.paddle_kernels import PaddleOp
from tests.conftest import require
from tests.specs import spec

from .support import dist_spec

paddle = require("paddle")
attributes = require("paddle.distributed.auto_parallel.static.dist_attribute")
WHEEL = SimpleNamespace(
    get_phi_spmd_rule=paddle.framework.core.get_phi_spmd_rule,
    DistTensorSpec=attributes.DistTensorSpec,
    TensorDistAttr=attributes.TensorDistAttr,
    ProcessMesh=paddle.distributed.ProcessMesh,
)
COMBINE = {"SUM": np.sum, "AVG": np.mean}


class Placed(NamedTuple):
    values: Any
    placement: str = "R"


# The name, its arguments, what Paddle's answer computes, and what the op does.
COUNTEREXAMPLES = {
    "a reduction that is no sum": (
        "p_norm", [Placed([3.0, 4.0], "S0"), 2.0, 0, 0.0, False, False], 7, 5,
    ),
    "uneven shards": ("mean_all", [Placed([0.0, 0.0, 6.0], "S0")], 3, 2),
    "a pending sum lost": (
        "concat", [[Placed([2.0], "P"), Placed([4.0], "P")], 0], [1, 2], [2, 4],
    ),
    "an addend counted once per device": (
        "scatter",
        [Placed([1.0, 1.0, 1.0]), Placed([0, 1], "S0"), Placed([5.0, 6.0], "S0"), True],
        [6, 7, 2],
        [5, 6, 1],
    ),
    "a gradient that is not pending": (
        "take_along_axis_grad",
        [Placed([0.0, 0.0]), Placed([0, 1], "S0"), Placed([1.0, 2.0], "S0"), 0],
        [1, 0],
        [1, 2],
    ),
    "a global index on a shard": (
        "strided_slice", [Placed([1.0, 2.0], "S0"), [0], [-1], [-3], [-1]], [1, 2], [2, 1],
    ),
    "a window across a cut": (
        "conv2d",
        [Placed([[[[1.0, 2.0, 3.0, 4.0]]]], "S3"), Placed([[[[1.0, 1.0]]]])],
        [[[[1, 2, 3, 4]]]],
        [[[[3, 5, 7]]]],
    ),
    "a kernel that reads its local shape": (
        "label_smooth", [Placed([[1.0, 0.0]], "S1"), None, 0.5], [[1, 0.5]], [[0.75, 0.25]],
    ),
    "inputs that do not line up": (
        "gather",
        [Placed([[1.0, 2.0], [3.0, 4.0]], "S0"), Placed([0, 1], "S0"), 1],
        [[1], [4]],
        [[1, 2], [3, 4]],
    ),
    "a mapping for another shape": (
        "unsqueeze", [Placed([1.0, 2.0], "S0"), [-1, -3]], [[[1]], [[2]]], [[[1], [2]]],
    ),
    "a mesh dimension used twice": (
        "gather_nd",
        [Placed([[1.0, 2.0], [3.0, 4.0]], "S1"), Placed([[0], [1]], "S0")],
        [[1], [4]],
        [[1, 2], [3, 4]],
    ),
}  # fmt: skip


def is_tensor(arg):
    return isinstance(arg, Placed | None) or (
        isinstance(arg, list) and isinstance(arg[0], Placed)
    )


def described(arg):
    if isinstance(arg, list):
        return list(map(described, arg))
    return arg and spec(np.shape(arg.values), arg.placement)


def piece(arg, attr, device):
    """What a device holds of an input. Each has half of a pending sum."""
    if isinstance(arg, list):
        return [piece(item, placed, device) for item, placed in zip(arg, attr)]
    if arg is None:
        return None
    array = np.array(arg.values)
    if 0 in attr.dims_mapping:
        return np.array_split(array, 2, attr.dims_mapping.index(0))[device]
    return array / 2 if attr._is_partial() else array


def compute(api, name, args):
    """Run Paddle's kernel on both devices as `api` says, and put its output together."""
    registered = name.removesuffix("_grad")
    direction = TABLE[registered][name != registered]
    rule = api.get_phi_spmd_rule(registered)
    infer = rule.infer_forward if name == registered else rule.infer_backward
    tensors = [arg for arg in args if is_tensor(arg)]
    others = args[len(tensors) :]
    inputs, (out,) = infer(*(dist_spec(described(t), api) for t in tensors), *others)

    op, named = op_of(get_rule(direction.op)), direction.attributes.split()
    results = []
    for device in (0, 1):
        pieces = [piece(t, attr, device) for t, attr in zip(tensors, inputs)]
        results.append(
            PaddleOp(op.signature)(*op.arguments(pieces, dict(zip(named, others))))
        )
    if 0 in out.dims_mapping:
        return np.concatenate(results, out.dims_mapping.index(0))
    if out._is_partial():  # both show the kind only when printed
        (kind,) = [kind for kind in COMBINE if kind in str(out).upper()]
        return COMBINE[kind](results, axis=0)
    return results[0]


@pytest.mark.parametrize("kind", COUNTEREXAMPLES)
def test_paddle_is_wrong_and_the_adapter_right(kind):
    name, args, wrong, right = COUNTEREXAMPLES[kind]
    assert compute(WHEEL, name, args).round(6).tolist() == wrong
    assert compute(spmd.paddle, name, args).round(6).tolist() == right
