"""What is particular to Paddle. Every rank runs each check."""

import gc
import itertools
import types

import numpy as np
import paddle
import paddle.distributed as dist
import pytest
from numpy.testing import assert_allclose
from paddle.distributed.fleet.utils import recompute

from spmd import Mesh, ShardingWarning, SpmdError, TensorSpec, get_rule
from spmd.paddle import sharded

from .cases import DENSE, dense, floats
from .in_paddle import distribute, process_mesh, whole

X, W = floats(4, 8), floats(8, 4)
linear = sharded(DENSE, lambda *tensors: dense(paddle, *tensors))


def placed(array, dims, partial=None, mesh=(2,)):
    tensor = distribute(array, TensorSpec(array.shape, Mesh(mesh), dims, partial))
    tensor.stop_gradient = array.dtype.kind != "f"
    return tensor


def check_p_norm_is_5_where_paddle_gives_7():
    x = placed(np.array([3.0, 4.0]), [0])
    norm = sharded(get_rule("p_norm"), paddle._C_ops.p_norm)
    assert float(norm(x)) == 5
    assert whole(paddle.linalg.norm(x, 2, axis=0)) == 7


def check_the_gradient_of_some_inputs_alone():
    x, w = placed(X, [0, -1]), placed(W, [-1, -1])
    (found,) = paddle.grad(linear(x * 2, w * 3).sum(), [w])
    assert_allclose(whole(found), 6 * X.T @ np.ones((4, 4)))


def check_gradients_of_different_placements_accumulate():
    for order in ([0, -1], [-1, -1]), ([-1, -1], [0, -1]):
        w = placed(W, [-1, -1])
        for dims in order:
            linear(placed(X, dims), w).sum().backward()
        assert_allclose(whole(w.grad), 2 * X.T @ np.ones((4, 4)))


def check_an_optimizer_takes_the_gradient():
    w = paddle.create_parameter([8, 4], "float64")
    w.set_value(W)
    w = dist.shard_tensor(w, process_mesh((2,)), [dist.Replicate()])
    linear(placed(X, [0, -1]), w).sum().backward()
    paddle.optimizer.SGD(0.5, [w]).step()
    assert_allclose(whole(w), W - 0.5 * X.T @ np.ones((4, 4)), atol=1e-6)


def check_five_over_four():
    x = placed(floats(4, 5)[:1].repeat(5, 0), [0, -1], mesh=(4,))
    sine = sharded(get_rule("sin"), paddle.sin)
    with pytest.warns(ShardingWarning, match="sin: an output would have an empty"):
        out = sine(x)
    out.sum().backward()
    assert_allclose(out.numpy(), np.sin(whole(x)))
    assert_allclose(whole(x.grad), np.cos(whole(x)))


def check_integer_partials_are_reduced_first():
    ones = paddle.Tensor(
        paddle.ones([3], "int64"),
        dims=[3],
        process_mesh=process_mesh((2,)),
        placements=[dist.Partial()],
    )
    divide = sharded(get_rule("divide"), paddle.floor_divide)
    with pytest.warns(ShardingWarning, match="divide: .* integers"):
        assert whole(divide(ones, paddle.to_tensor(2))).tolist() == [1, 1, 1]


def check_a_split_factor_is_gathered():
    placements = [dist.Shard(0, split_factor=2)]
    x = dist.shard_tensor(paddle.to_tensor(W), process_mesh((2,)), placements)
    with pytest.warns(ShardingWarning, match="split_factor"):
        assert_allclose(whole(linear(x, placed(X, [-1, 0]))), W @ X)


def check_a_transposed_output_is_gathered_rightly():
    transpose = sharded(get_rule("transpose"), paddle.transpose)
    assert_allclose(transpose(placed(X, [0, -1]), [1, 0]).numpy(), X.T)


def check_a_plain_tensor_is_a_replica():
    w = paddle.to_tensor(W, stop_gradient=False)
    linear(placed(X, [0, -1]), w).sum().backward()
    assert_allclose(w.grad.numpy(), X.T @ np.ones((4, 4)))


def check_several_outputs_of_which_one_is_an_index():
    topk = sharded(get_rule("topk"), paddle.topk)
    x = placed(X, [0, -1])
    values, indices = topk(x, 1)
    values.sum().backward()
    assert indices.stop_gradient
    assert_allclose(whole(indices)[:, 0], X.argmax(1))
    assert_allclose(whole(x.grad), X == X.max(1, keepdims=True))


def check_an_output_may_go_unused():
    split = sharded(get_rule("split_with_num"), paddle.split)
    x = placed(X, [0, -1])
    split(x, 2, 1)[1].sum().backward()
    assert_allclose(whole(x.grad), np.ones((4, 1)) * (np.arange(8) >= 4))


def check_a_device_with_an_empty_shard_joins_the_backward_pass():
    def kernel(x, w, b):
        return x @ w if x.shape[1] else paddle.zeros([4, 4], x.dtype)

    x, w = placed(X[:, :1], [-1, 0]), placed(W[:1], [-1, -1])
    sharded(DENSE, kernel)(x, w).sum().backward()
    assert_allclose(whole(w.grad), X[:, :1].T @ np.ones((4, 4)))


def check_a_kernel_may_work_in_place_on_what_did_not_move():
    add = sharded(get_rule("add"), paddle.Tensor.add_)
    x, y = placed(X, [0, -1]), placed(X, [-1, -1])
    with paddle.no_grad():
        add(x, y)
        assert_allclose(whole(x), 2 * X)
        with pytest.raises(SpmdError, match="add: the kernel changed an argument"):
            add(y, x)


def check_a_parameter_behind_a_recompute_is_refused():
    layer, x = paddle.nn.PReLU(), placed(X.astype("float32"), [0, -1])
    with pytest.raises(SpmdError, match="captures a tensor that needs a gradient"):
        sharded(
            get_rule("tanh"), lambda x: recompute(layer, x, preserve_rng_state=False)
        )(x)


def check_a_call_keeps_no_graph_alive():
    def count():
        gc.collect()
        return sum(isinstance(value, types.CellType) for value in gc.get_objects())

    x, w = placed(X, [0, -1]), placed(W, [-1, -1])
    linear(x, w)
    before = count()
    for _ in range(40):
        linear(x, w)
    assert count() - before < 40


def check_a_second_gradient_is_refused():
    x = placed(X, [0, -1])
    with pytest.raises(Exception, match="dense: in Paddle a sharded op has no second"):
        paddle.grad(linear(x, placed(W, [-1, -1])).sum(), [x], create_graph=True)


def check_a_repeated_call_follows_what_changes():
    def kernel(x, w, transpose_x, transpose_y):
        return x @ (w.T if transpose_y else w) if uses_w else x[:, :4] * 1

    matmul, square = sharded(get_rule("matmul"), kernel), floats(4, 4)
    seed, rows = floats(4, 4) + 1, floats(4, 4) - 1
    # Each call is made three times, so that the later ones take the shortcut.
    for dims, is_transposed, uses_w in itertools.product(
        ([0, -1], [-1, -1]), (False, True), (True, False)
    ):
        for seed_dims in [0, -1], [0, -1], [-1, 0]:
            x, w = placed(rows, dims), placed(square, [-1, -1])
            out = matmul(x, w, False, is_transposed)
            weight = (square.T if is_transposed else square) if uses_w else np.eye(4)
            assert_allclose(whole(out), rows @ weight)
            paddle.autograd.backward([out], [placed(seed, seed_dims)])
            assert_allclose(whole(x.grad), seed @ weight.T)
            if uses_w:
                wanted = rows.T @ seed
                assert_allclose(whole(w.grad), wanted.T if is_transposed else wanted)
            else:
                assert w.grad is None or not whole(w.grad).any()
    uses_w = True
    for _ in range(2):
        (found,) = paddle.grad(matmul(x, w).sum(), [w])
        assert_allclose(whole(found), rows.T @ np.ones((4, 4)))
        with paddle.no_grad():
            assert matmul(x, w).stop_gradient


def check_a_repeated_call_may_begin_to_work_in_place():
    is_in_place = False
    double = sharded(get_rule("tanh"), lambda x: x.scale_(2) if is_in_place else x * 2)
    for is_in_place in False, False, True:
        leaf = placed(X, [0, -1])
        x = leaf * 1
        out = double(x)
        assert (out is x) == is_in_place
        out.sum().backward()
        assert_allclose(whole(out), 2 * X)
        assert_allclose(whole(leaf.grad), np.full(X.shape, 2.0))


def check_a_repeated_call_gives_integers_no_gradient():
    rounded = sharded(get_rule("tanh"), lambda x: x.astype("int64"))
    for _ in range(2):
        assert rounded(placed(X, [0, -1])).stop_gradient
