"""Train through the custom op on two local processes, beside a copy on one device."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import paddle.distributed as dist
from paddle.utils.cpp_extension import load_op_meta_info_and_register_op
from paddle_loopback import launch

STEPS, RATE = 5, 0.02


def rms_norm(x: Any, weight: Any) -> Any:
    return paddle._C_ops._run_custom_op("my_rms_norm", x, weight, 1e-6)[0]


def whole(tensor: Any) -> Any:
    if tensor.is_dist():
        tensor = dist.reshard(tensor, tensor.process_mesh, [dist.Replicate()])
        tensor = tensor._local_value()
    return tensor.numpy()


def steps(x: Any, target: Any, *weights: Any) -> Iterator[list[Any]]:
    """The loss and the gradients of each step."""
    projection, scale = weights
    projection.stop_gradient = scale.stop_gradient = False
    optimizer = paddle.optimizer.SGD(RATE, parameters=weights)
    for _ in range(STEPS):
        error = rms_norm(x @ projection, scale) - target
        loss = (error * error).sum()
        loss.backward()
        yield [whole(loss), whole(projection.grad), whole(scale.grad)]
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)


def train() -> None:
    load_op_meta_info_and_register_op(str(Path(__file__).with_name("rules.so")))
    mesh, rng = dist.ProcessMesh([0, 1], ["data"]), np.random.default_rng(0)
    arrays = [rng.normal(size=s).astype("float32") for s in ((8, 4), (8, 6), (4, 6), 6)]
    placements = dist.Shard(0), dist.Shard(0), dist.Replicate(), dist.Replicate()
    placed = [dist.shard_tensor(a, mesh, [p]) for a, p in zip(arrays, placements)]

    out = rms_norm(placed[1], placed[3])
    assert out._local_shape == [4, 6]
    lines = [f"each kernel sees {out._local_shape[0]} of the {out.shape[0]} rows"]
    for found, expected in zip(steps(*placed), steps(*map(paddle.to_tensor, arrays))):
        for mine, theirs in zip(found, expected):
            np.testing.assert_allclose(mine, theirs, rtol=1e-4, atol=1e-4)
        lines.append(f"loss {found[0]:.3f}; loss and gradients match one device's")
    if dist.get_rank() == 0:
        print(*lines, sep="\n")


if __name__ == "__main__":
    launch(train, 2)
