"""Kernels take and return a framework's tensors, with no wrapper."""

import numpy as np
import pytest

from spmd import get_rule
from spmd.simulator.kernel import Bridged
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.runner import Workers
from spmd.simulator.sample import Samples
from spmd.simulator.workers import Worker
from spmd.verify import call, drawn, floats, paddle_kernel, verify
from spmd.verify.check import check
from spmd.verify.declarations import Declarations
from spmd.verify.driver import Settings
from tests.adhoc import described
from tests.conftest import require

torch, paddle, jax = map(require, ("torch", "paddle", "jax"))

UNARY = "f(Tensor x) -> Tensor out"
GRADIENT = "f_grad(Tensor x, Tensor out_grad) -> Tensor x_grad"


@pytest.fixture(scope="module")
def judged():
    with Worker() as worker:

        def judged(rule, kernel, *tensors, **options):
            group = Samples([call(*tensors)].copy, kernel, **options)
            settings = Settings(limit=4, mesh=(2,), explore=False)
            declared = Declarations({"f": [group]})
            return check(rule, declared, settings, Workers(worker, worker))

        yield judged


def annotated(x: "torch.Tensor"):
    return x.transpose(0, 1).cumsum(0).transpose(0, 1)  # numpy would transpose nothing


def in_place(x):
    return x.cumsum_(1)


ALONG_ROWS = {
    "a function": (lambda x: torch.softmax(x, 1), "torch autograd"),
    "a method": (lambda x: x.softmax(dim=1), "torch autograd"),
    "an annotation": (annotated, "torch autograd"),
    "in place": (in_place, "torch autograd"),
    "a module": (torch.nn.Softmax(1), "torch autograd"),
    "paddle": (lambda x: paddle.cumsum(x, 1), "paddle autograd"),
    "jax": (lambda x: jax.numpy.cumsum(x, 1), "jax autodiff"),
    "jax, compiled": (jax.jit(lambda x: x.at[:, 0].add(x.sum(1))), "jax autodiff"),
    "jax, with a branch": (
        lambda x: jax.numpy.cumsum(x, 1) if x.sum() != 7 else x,
        "jax autodiff",
    ),
    "a wrapper": (
        lambda x: torch.from_numpy(x).cumsum(1).numpy(),
        "finite differences",
    ),
    "half a wrapper": (lambda x: torch.from_numpy(x).cumsum(1), "finite differences"),
    "no autograd": (lambda x: torch.cumsum(x.detach(), 1), "finite differences"),
}


@pytest.mark.parametrize("kind", ALONG_ROWS)
def test_a_kernel_needs_no_wrapper(judged, kind):
    kernel, judge = ALONG_ROWS[kind]
    mutates = ["x"] if kind == "in place" else []
    for whole, status in ("b", "sound"), ("a", "unsound"):
        rule = described(UNARY, "ab->ab", whole=whole, mutates=mutates)
        forward = judged(rule, kernel, floats(2, 4))
        assert forward.status == status, forward
        rule = described(GRADIENT, "ab->ab", UNARY, whole=whole)
        backward = judged(rule, kernel, floats(2, 4))
        assert (backward.status, backward.judge) == (status, judge), backward
    assert bool(backward.notes) == (kind == "no autograd")


@pytest.mark.parametrize(
    "kernel",
    [
        lambda x: torch.sum(x, 1),
        lambda x: jax.numpy.sum(x, 1),
        lambda x: paddle.sum(paddle.cast(x, "float32"), 1),
    ],
)
def test_bfloat16_reaches_the_kernel(judged, kernel):
    for kind, status in ("sum", "sound"), ("max", "unsound"):
        rule = described(UNARY, "ak->a", reduce={"k": kind})
        report = judged(rule, kernel, floats(4, 16, dtype="bfloat16"))
        assert report.status == status, report


def test_lists_optionals_and_given_tensors_are_converted(judged):
    signature = "f(Tensor[] xs, Tensor? w) -> Tensor[] outs, Tensor top"
    rule = described(signature, "*ab,ab->*ab,a", whole="b")

    def kernel(xs, w):
        return [torch.relu(x) for x in xs], xs[0].max(1).values

    given = torch.randn(4, 2, generator=torch.manual_seed(0), requires_grad=True)
    report = judged(rule, kernel, [given, floats(4, 2)], None)
    assert report.status == "sound", report


def test_an_error_is_the_kernels_own_and_not_about_arrays(judged):
    def kernel(x):
        doubled = torch.add(x, x)
        return doubled.sum(7)

    report = judged(described(UNARY, "ab->a"), kernel, floats(2, 4))
    assert (report.broken, "Dimension out of range" in report.reason) == (True, True)
    assert report.place[1] == kernel.__code__.co_firstlineno + 2


def test_paddles_kernel_can_be_named(judged):
    forward, backward = described(UNARY, "a->a"), described(GRADIENT, "a->a", UNARY)
    reports = [judged(r, paddle_kernel("tanh"), floats(4)) for r in (forward, backward)]
    assert [(r.status, r.judge) for r in reports] == [
        ("sound", "paddle"),
        ("sound", "paddle autograd"),
    ]
    linear = described(UNARY, "a->a", linear="x")
    assert judged(linear, paddle_kernel("tanh"), floats(4)).status == "unsound"
    own = verify(
        get_rule("relu"),
        [call(floats(4))],
        kernel=paddle_kernel(),
        limit=4,
        explore=False,
    )
    assert (own.status, own.judge) == ("sound", "paddle")


def test_a_kernel_of_arrays_that_calls_a_framework_keeps_its_arrays():
    """A tensor's ``var`` is unbiased, and an array's is not."""

    def kernel(x):
        return paddle_op("relu", x), x.var(0)

    x = np.arange(6.0).reshape(3, 2)
    assert Bridged(kernel)(x)[1].tolist() == x.var(0).tolist()


def test_an_op_that_only_the_caller_has_registered_is_verified():
    @torch.library.custom_op("verifying::running", mutates_args=())
    def running(x: torch.Tensor) -> torch.Tensor:
        return x.cumsum(1)

    def kernel(x):
        return torch.ops.verifying.running(x)

    rule = described(UNARY, "ab->ab", whole="b")
    assert (
        verify(rule, [call(floats(2, 4))], kernel=kernel, limit=4, explore=False).status
        == "sound"
    )
    rule = described(UNARY, "ab->ab")
    assert verify(rule, [call(np.eye(4))], kernel=running, limit=4).status == "unsound"


FEW = {"limit": 4, "mesh": (2,)}


@pytest.mark.parametrize(
    "kernel",
    [
        lambda acc, x: (acc.add_(torch.cumsum(x, 1)), None)[1],
        lambda acc, x: (acc.add_(paddle.cumsum(x, 1)), None)[1],
        lambda acc, x: acc + jax.numpy.cumsum(x, 1),  # the new value, as in sharded
    ],
)
def test_a_frameworks_writes_are_seen(verdict, kernel):
    for whole, status in ("b", "sound"), ("a", "unsound"):
        signature = "f(Tensor acc, Tensor x) ->"
        rule = described(signature, "ab,ab->", whole=whole, mutates=["acc"])
        report = verdict(rule, kernel, call(floats(2, 4), floats(2, 4)), settings=FEW)
        assert report.status == status, report


@pytest.mark.parametrize(
    "kernel",
    [
        lambda x, _: torch.nn.functional.dropout(x),
        lambda x, _: paddle.nn.functional.dropout(x),
        lambda x, key: x * jax.random.bernoulli(key, 0.5, x.shape),
    ],
)
def test_a_frameworks_draws_are_seeded(verdict, kernel):
    key = jax.random.key(0) if "key" in kernel.__code__.co_varnames else None
    for random, status in ("a", "sound"), ("", "unsound"):
        signature = "f(Tensor x, Tensor? key) -> Tensor out"
        rule = described(signature, "a,->a", random=random)
        report = verdict(rule, kernel, call(floats(8), key), settings=FEW)
        assert report.status == status, report


def test_a_call_with_a_key_is_explored(verdict):
    def kernel(x, key):
        return x + jax.random.normal(key) + (len(x) > 5)

    rule = described("f(Tensor x, Tensor key) -> Tensor out", "a,->a", random="")
    sample = call(floats(4), jax.random.key(0))
    report = verdict(
        rule, kernel, sample, settings={"limit": 30, "mesh": (2,), "explore": True}
    )
    assert "jax.random.wrap_key_data(" in report.failure.paste, report


def test_a_key_for_each_row_may_be_split(verdict):
    def kernel(x, keys):
        return x + jax.vmap(lambda key: jax.random.normal(key, x.shape[1:]))(keys)

    keys = drawn(lambda rng: jax.random.split(jax.random.key(rng.integers(99)), 4))
    for whole, status in ("b", "sound"), ("", "unsound"):
        signature = "f(Tensor x, Tensor keys) -> Tensor out"
        rule = described(signature, "ab,a->ab", whole=whole, random="")
        report = verdict(rule, kernel, call(floats(4, 2), keys), settings=FEW)
        assert report.status == status, report


@pytest.mark.parametrize("dtype", ["float8_e5m2", "float8_e4m3fn"])
@pytest.mark.parametrize(
    "kernel",
    [
        lambda x: x.astype("float32").cumsum(1).astype(x.dtype),
        lambda x: torch.cumsum(x.float(), 1).to(x.dtype),
        lambda x: jax.numpy.cumsum(x.astype("float32"), 1),
        lambda x: paddle.cumsum(paddle.cast(x, "float32"), 1),
    ],
)
def test_float8_reaches_the_kernel(verdict, kernel, dtype):
    for whole, status in ("b", "sound"), ("a", "unsound"):
        rule = described(UNARY, "ab->ab", whole=whole)
        report = verdict(rule, kernel, call(floats(2, 8, dtype=dtype)), settings=FEW)
        assert report.status == status, report


def test_tensors_are_put_on_the_device(verdict):
    rule, sample = described(UNARY, "a->a"), call(floats(4))
    for kernel in torch.tanh, jax.numpy.tanh, paddle.tanh:
        assert (
            verdict(rule, kernel, sample, device="cpu", settings=FEW).status == "sound"
        )
    report = verdict(rule, jax.numpy.tanh, sample, device="cpu:99", settings=FEW)
    assert (report.status, report.unavailable) == ("unverified", True)
    assert report.reason == "jax has no device 'cpu:99' here"
    report = verify(rule, [sample], kernel=np.tanh, device="cuda:99")
    assert "device= needs a kernel that takes torch's" in report.reason


def test_a_method_that_arrays_have_too_is_the_frameworks(judged):
    report = judged(
        described(UNARY, "ab->ab", whole="b"),
        lambda x: x.view(-1, 6).softmax(1),  # on an array, view raises a ValueError
        floats(4, 6),
    )
    assert report.status == "sound", report


def test_a_module_without_numpy_means_its_framework():
    module = {"torch": torch}
    exec("def symmetric(x): return x + x.transpose(0, 1)", module)  # noqa: S102
    x = np.arange(4.0).reshape(2, 2)
    assert Bridged(module["symmetric"])(x).tolist() == (x + x.T).tolist()


def test_a_kernel_that_hands_its_first_call_through_still_gets_tensors():
    kernel, x = Bridged(lambda x, is_on: x.softmax(0) if is_on else x), np.zeros(2)
    assert kernel(x, False).tolist() == [0, 0]
    assert kernel(x, True).tolist() == [0.5, 0.5]
