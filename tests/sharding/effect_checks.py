"""Kernels that write, draw and capture, in PyTorch and Paddle alike. Every rank runs each.

A check takes the framework's ``Ranks``, which places numpy arrays on a 2x2 mesh. Its writes return True,
so that a kernel can be ``write(...) and result``.
"""

import functools
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spmd import SpmdError, get_rule
from tests.adhoc import described

from .cases import DENSE, floats

X, Y, W = floats(4, 6), floats(4, 6), floats(6, 4)
UNARY = get_rule("tanh")
INTO = described("into(Tensor out, Tensor x) ->", "ab,ab->", mutates=["out"])
BINARY = described("binary(Tensor out, Tensor x) -> Tensor y", "ab,ab->ab")
UPDATE = described("update(Tensor h, Tensor w) ->", "ab,b->", mutates=["h"])


def drawing(random):
    return described("draw(Tensor x) -> Tensor out", "ab->ab", random=random)


def refused(message):
    return pytest.raises(SpmdError, match=message)


def check_a_written_argument_comes_back_as_it_lay(f):
    into = f.sharded(INTO, lambda out, x: f.assign(out, out + x) and out)
    for placed in "R,R", "S0,S1", "S1,R", "S0,S0", "P(sum),R", "P(sum),S1":
        for other in "R,R", "S0,R", "S1,S0":
            out = f.put(Y, placed)
            before = str(out.placements)
            assert into(out, f.put(X, other)) is None
            assert str(out.placements) == before
            assert_allclose(f.whole(out), X + Y)


def check_a_written_argument_that_must_move(f):
    rule = described("scan(Tensor x) -> Tensor out", "ab->ab", whole="b", mutates=["x"])
    scan = f.sharded(rule, lambda x: f.assign(x, x.cumsum(1)) and x, strict=True)
    for values in X, floats(3, 7):
        x = f.put(values, "S0,S1")
        assert scan(x) is x
        assert_allclose(f.whole(x), values.cumsum(1))


def check_a_written_plain_tensor(f):
    rule = described(
        "into(Tensor out, Tensor x) ->", "a,ab->", mutates=[0], reduce={"b": "sum"}
    )
    out = f.plain(np.ones(4))
    f.sharded(rule, lambda out, x: f.assign(out, out + x.sum(1)) and None)(
        out, f.put(X, "S1,S1")
    )
    assert_allclose(f.whole(out), 1 + X.sum(1))


def check_a_shared_buffer_is_reduced(f):
    kernels = {
        "max": lambda old, x: f.xp.maximum(old, x.max()),
        "sum": lambda old, x: 0.5 * old + x.sum(),
        "avg": lambda old, x: 0.9 * old + 0.1 * x.mean(),
    }
    for kind, new in kernels.items():
        rule = described(
            "track(Tensor x, Tensor state) -> Tensor out",
            "ab,1->ab",
            mutates=["state"],
            reduce={"ab": kind},
        )
        state = f.put(np.array([0.25]), "R,R")
        kernel = lambda x, old: f.assign(old, new(old, x)) and x * 2  # noqa: B023, E731
        out = f.sharded(rule, kernel, strict=True)(f.put(X, "S0,S1"), state)
        assert f.local(out).shape == (2, 3)
        assert_allclose(
            f.local(state), f.whole(new(f.plain(np.array([0.25])), f.plain(X)))
        )


def check_autograd_follows_a_write(f):
    update = f.sharded(UPDATE, lambda h, w: f.add_(h, w * w) and None)
    for placed in "S0,S1", "P(sum),R", "R,R":
        x, w = f.put(X, placed, True), f.put(Y[0], "R,S0", True)
        h = f.identity(x)
        update(h, w)
        f.backward(h, Y)
        assert_allclose(f.whole(h), X + Y[0] ** 2)
        assert_allclose(f.whole(x.grad), Y)
        assert_allclose(f.whole(w.grad), 2 * Y[0] * Y.sum(0))


def check_autograd_follows_a_write_that_is_an_output(f):
    x = f.put(X, "S0,R", True)
    h = f.identity(x)
    assert f.sharded(UNARY, lambda h: h.tanh_())(h) is h
    f.backward(h, Y)
    assert_allclose(f.whole(x.grad), Y / np.cosh(X) ** 2)


def check_an_optimizer_writes_a_leaf_with_gradients_off(f):
    def kernel(param, grad):
        with f.xp.no_grad():
            f.add_(param, grad)

    param = f.put(X, "S0,R", True)
    f.sharded(INTO, kernel)(param, f.put(Y, "P(sum),R"))
    assert param.is_leaf
    assert_allclose(f.whole(param), X + Y)


def check_a_write_that_is_not_declared_is_refused(f):
    for write in f.assign, f.write_through_a_pointer:
        kernel = lambda out, x: write(out, x) and x * 1  # noqa: B023, E731
        with refused(r"binary: .* 'out', that had to be resharded.*mutates=\['out'\]"):
            f.sharded(BINARY, kernel)(f.put(Y, "R,R"), f.put(X, "S0,R"))
        with refused("binary: .* 'out', that is no output"):
            f.sharded(BINARY, kernel)(f.put(Y, "S0,R"), f.put(X, "S0,R"))
        out = f.put(Y, "R,R")
        f.sharded(BINARY, kernel)(out, f.put(X, "R,R"))
        assert_allclose(f.whole(out), X)


def check_every_rank_refuses_a_write_that_one_makes(f):
    values = np.zeros_like(X)
    values[0, 0] = 1
    kernel = lambda out, x: f.write_through_a_pointer(out, x) and x * 1  # noqa: E731
    op = f.sharded(BINARY, kernel)
    op(f.put(0 * X, "S0,S1"), f.put(0 * X, "S0,S1"))  # a warm-up, which shows nothing
    with refused("'out', that is no output"):
        op(f.put(0 * X, "S0,S1"), f.put(values, "S0,S1"))


def check_shards_draw_apart_and_replicas_alike(f):
    ones = np.ones((4, 64))
    for seed in 0, f.rank:
        for factors, placed, count in (
            ("ab", "S0,S1", 4),
            ("ab", "R,S0", 2),
            ("a", "S0,S1", 2),
            ("", "S0,S1", 1),
            ("ab", "R,R", 1),
        ):
            f.seed(seed)
            draw = f.sharded(
                drawing(factors), lambda x: x * f.xp.rand(x.shape), strict=True
            )
            first, second = (f.each_rank(draw(f.put(ones, placed))) for _ in range(2))
            assert len({*first}) == count and not {*first} & {*second}
            f.seed(seed)
            assert f.each_rank(draw(f.put(ones, placed))) == first


def check_the_catalogues_dropout_has_its_masks_gradient(f):
    def kernel(x, seed, p, *_):
        out = f.xp.nn.functional.dropout(x, p)
        return out, out != 0

    x = f.put(np.ones((4, 64)), "S0,S0", True)
    out, mask = f.sharded(get_rule("dropout"), kernel)(
        x, None, 0.5, False, "", 0, False
    )
    f.backward(out, np.ones((4, 64)))
    assert len(set(f.each_rank(mask))) == 4
    assert_array_equal(f.whole(x.grad), f.whole(out))


def check_a_draw_that_is_not_declared_is_right_or_refused(f):
    noisy = f.sharded(UNARY, lambda x: x + f.xp.rand(x.shape))
    f.seed(0)
    with refused("tanh: the kernel draws random numbers.*random="):
        noisy(f.put(X, "S0,R"))
    f.seed(0)
    expected = f.whole(f.plain(X) + f.xp.rand(X.shape))
    f.seed(0)
    assert_allclose(f.whole(noisy(f.put(X, "R,R"))), expected)
    f.seed(f.rank)
    with refused("tanh: the kernel draws random numbers"):
        noisy(f.put(X, "R,R"))


def check_a_draw_that_begins_late_is_refused(f):
    state = {"training": False}
    op = f.sharded(
        UNARY, lambda x: x + f.xp.rand(x.shape) if state["training"] else x * 1
    )
    for _ in range(4):
        op(f.put(X, "S0,R"))
    state["training"] = True
    with refused("the kernel draws random numbers"):
        op(f.put(X, "S0,R"))


def check_a_generator_that_cannot_be_seeded_is_refused(f):
    rng = np.random.default_rng(0)
    for kernel in (
        lambda x: x * f.plain(rng.random(tuple(x.shape))),
        lambda x: x * random.random(),
        lambda x: x * np.random.rand(),
    ):
        with refused("draw: .* a generator that sharded cannot seed"):
            f.sharded(drawing("ab"), kernel)(f.put(X, "S0,R"))


def check_a_seed_of_the_kernels_own_is_refused(f):
    def kernel(x):
        return x * f.plain(np.random.default_rng(7).random(tuple(x.shape)))

    with refused("draw: the output 'out' differs.* so they would draw alike"):
        f.sharded(drawing("ab"), kernel)(f.put(X, "S0,R"))
    switched_off = f.sharded(drawing("ab"), lambda x: x * 2)
    assert_allclose(f.whole(switched_off(f.put(X, "S0,R"))), 2 * X)


def check_a_captured_parameter_is_refused(f):
    scale = f.plain(np.array(3.0), True)
    derived = scale * 2
    for kernel in f.xp.nn.PReLU(), lambda x: x * scale, lambda x: x * derived:
        for needs_gradient in False, True:
            x = f.put(
                X.astype("float32" if f.is_layer(kernel) else "float64"),
                "S0,R",
                needs_gradient,
            )
            with refused("tanh: the kernel captures .* Pass it as an argument"):
                f.sharded(UNARY, kernel)(x)
    scaled = f.sharded(UNARY, lambda x: x * scale)
    with f.xp.no_grad():
        assert_allclose(f.whole(scaled(f.put(X, "S0,R"))), 3 * X)
    f.backward(scaled(f.put(X, "R,R")), Y)  # every device has the whole gradient
    assert_allclose(f.whole(scale.grad), (X * Y).sum())


def check_a_captured_buffer_that_the_devices_write_apart_is_refused(f):
    largest, calls = f.plain(np.zeros(1)), f.plain(np.zeros(1))

    def tracking(x):
        f.assign(largest, f.xp.maximum(largest, x.abs().max()))
        return x * 1

    with refused("tanh: the kernel changes a tensor that it captures"):
        f.sharded(UNARY, tracking)(f.put(X, "S0,S1"))
    f.sharded(UNARY, lambda x: f.assign(calls, calls + 1) and x * 1)(f.put(X, "S0,S1"))
    assert_array_equal(f.whole(calls), [1])


def check_a_plain_tensor_must_be_a_replica_at_every_call(f):
    op = f.sharded(DENSE, lambda x, w, b: x @ w)
    for _ in range(4):
        assert_allclose(f.whole(op(f.put(X, "S0,R"), f.plain(W))), X @ W)
    for differing in W + (f.rank == 3), np.roll(W, f.rank), W[:, : 4 - f.rank % 2]:
        with refused("dense: 'w' is a plain tensor.* differs between ranks"):
            op(f.put(X, "S0,R"), f.plain(differing))


def check_an_input_that_no_device_uses_has_no_gradient(f):
    op = f.sharded(BINARY, lambda a, b: a * b.detach())
    for values in X, X, X, X[:3]:
        a, b = f.put(values, "S0,R", True), f.put(values, "R,R", True)
        f.backward(op(a, b), values)
        assert b.grad is None
        assert_allclose(f.whole(a.grad), values * values)


def check_an_input_may_come_into_use_on_one_device(f):
    def routed(x, w):
        chosen = x > 50
        return f.xp.where(chosen, x * w, x) if chosen.any() else x * 1

    op, large = f.sharded(BINARY, routed), X.copy()
    large[0, 0] = 99
    for values in X, X, large, X:
        x, w = f.put(values, "S0,R", True), f.put(Y, "R,R", True)
        f.backward(op(x, w), Y)
        if values is large:
            assert_allclose(f.whole(w.grad), (large > 50) * large * Y)
        else:
            assert w.grad is None


def check_a_device_that_computes_nothing_joins_the_backward_pass(f):
    def sparse(x, w):
        chosen = x > 50
        zeros = f.xp.zeros_like(x)
        return f.xp.where(chosen, w, zeros) if chosen.any() else zeros

    large = X.copy()
    large[0, 0] = 99
    w = f.put(Y, "R,R", True)
    f.backward(f.sharded(BINARY, sparse)(f.put(large, "S0,R"), w), Y)
    assert_allclose(f.whole(w.grad), (large > 50) * Y)


def check_a_checked_call_raises_on_every_rank(f):
    checked = functools.partial(f.sharded, check=True)
    with refused(
        r"tanh\(x=\[4,6\] R,S1\) fails its check. Run on x=\[4,6\] R,S1, the output 'out'"
        r" differs in 12 of 24 elements. At \[0, 3\]"
    ):
        checked(UNARY, lambda x: x.cumsum(1))(f.put(X, "R,S1"))
    with refused("the written 'out' differs"):
        kernel = lambda out, x: f.assign(out, x.cumsum(0)) and None  # noqa: E731
        checked(INTO, kernel)(f.put(Y, "S0,R"), f.put(X, "S0,R"))

    def straight_through(x):  # its value is x, but its gradient depends on the whole
        mean = x.mean()
        return x + (mean - mean.detach())

    op = checked(UNARY, straight_through)
    op(f.put(X, "S0,R"))
    with refused("the gradient of 'x' differs"):
        op(f.put(X, "S0,R", True))


def check_a_checked_call_passes_a_right_rule(f):
    x, w, b = floats(64, 512), floats(512, 32), floats(32)
    op = f.sharded(DENSE, lambda x, w, b: x @ w + b, check=True)
    for dtype in "float64", "float32":
        tensors = [
            f.put(array.astype(dtype), placed, True)
            for array, placed in ((x, "S0,S1"), (w, "R,S0"), (b, "R,R"))
        ]
        out = op(*tensors)
        assert all(tensor.grad is None for tensor in tensors)
        assert_allclose(f.whole(out), x @ w + b, atol=1e-3)
    # Each gradient here is zero but for rounding.
    rule = described("shifted(Tensor x, Tensor b) -> Tensor out", "ab,->ab", whole="b")
    softmax = lambda x, b: f.xp.nn.functional.softmax(x + b, -1)  # noqa: E731
    tensors = f.put(x.astype("float32"), "S0,S0"), f.plain(np.float32(0.3), True)
    f.sharded(rule, softmax, check=True)(*tensors)


def check_a_check_leaves_no_trace(f):
    def run(check):
        count, steps, shapes = f.plain(np.zeros(1)), 0, []

        def kernel(out, x):
            nonlocal steps
            steps += 1
            shapes.append(tuple(x.shape))
            f.assign(count, count + 1)
            f.assign(out, out + steps * count * x * f.xp.rand([1]).mean())

        rule = described(
            "into(Tensor out, Tensor x) ->", "ab,ab->", mutates=[0], random=""
        )
        op, out = f.sharded(rule, kernel, check=check), f.put(Y, "S0,R")
        f.seed(1)
        for _ in range(2):
            op(out, f.put(X, "S0,R"))
        assert ((4, 6) in shapes) == check and shapes[-2:] == [(2, 6)] * 2
        return f.whole(out), f.whole(count), steps, f.whole(f.xp.rand([3]))

    for checked, unchecked in zip(run(True), run(False)):
        assert_array_equal(checked, unchecked)
    dropout = lambda x: f.xp.nn.functional.dropout(x, 0.5)  # noqa: E731
    f.sharded(drawing("ab"), dropout, check=True)(f.put(X, "S0,S1", True))


def check_a_check_covers_a_backward_kernel(f):
    def run(backward):
        op = f.sharded(get_rule("matmul"), lambda x, y, *_: x @ y, backward, check=True)
        op(f.put(X, "S0,R", True), f.put(W, "R,R", True))

    run(lambda x, y, g, *_: (g @ y.T, x.T @ g))
    with refused("the gradient of 'y' differs"):
        run(lambda x, y, g, *_: (g @ y.T, x.T @ g / x.shape[0]))
