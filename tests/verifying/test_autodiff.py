"""The gradient that ``sharded`` would give is judged by the framework's own autodiff."""

import pytest

from spmd.verify import call, floats
from tests.adhoc import described
from tests.conftest import require

torch, paddle, jax = map(require, ("torch", "paddle", "jax"))

UNARY = "f(Tensor x) -> Tensor out"
FEW = {"limit": 4, "mesh": (2,)}


class AuxiliaryLoss(torch.autograd.Function):
    """Gives ``loss`` a gradient of 1, whatever reaches the output."""

    @staticmethod
    def forward(ctx, x, loss):
        return x.clone()

    @staticmethod
    def backward(ctx, grad):
        return grad, grad.new_ones(())


@jax.custom_vjp
def centred_gradient(x):
    return x * 2


centred_gradient.defvjp(lambda x: (x * 2, None), lambda _, g: (g - g.mean(0),))


class HandsThrough(AuxiliaryLoss):
    """It runs on arrays too, and gives no sign of being torch's."""

    @staticmethod
    def forward(ctx, x, loss):
        return x


def test_a_custom_backward_is_found_behind_a_flag(verdict):
    def kernel(x, loss, training):
        return HandsThrough.apply(x, loss) if training else torch.relu(x)

    rule = described("f(Tensor x, Tensor loss, bool training) -> Tensor out", "ab,->ab")
    for training, explore in (True, False), (False, True):
        sample = call(floats(4, 6), floats(), training)
        report = verdict(
            rule, kernel, sample, settings={"limit": 30, "explore": explore}
        )
        assert "the gradient of loss" in report.reason, report


def test_a_custom_backward_is_run_on_each_device(verdict):
    signature = "f(Tensor x, Tensor loss) -> Tensor out"
    sample = call(floats(4, 6), floats())
    report = verdict(described(signature, "ab,->ab"), AuxiliaryLoss.apply, sample)
    assert "the gradient of loss, after its pending reduction" in report.reason
    assert "actual:   2." in report.failure.text
    whole = described(signature, "ab,->ab", shard="")
    assert verdict(whole, AuxiliaryLoss.apply, sample).status == "sound"

    for kept, status in ("b", "unsound"), ("a", "sound"):
        rule = described(UNARY, "ab->ab", whole=kept)
        report = verdict(rule, centred_gradient, call(floats(4, 6)), settings=FEW)
        assert report.status == status, report


@pytest.mark.parametrize(
    ("text", "options", "kernel"),
    [
        ("ik,kj->ij", {"reduce": {"k": "sum"}, "linear": "x*y"}, torch.matmul),
        ("ik,kj->ij", {"reduce": {"k": "avg"}}, lambda x, y: torch.mm(x, y) / len(y)),
        ("ik,kj->ij", {"reduce": {"k": "sum"}}, paddle.matmul),
    ],
)
def test_a_true_derivative_passes(verdict, text, options, kernel):
    rule = described("f(Tensor x, Tensor y) -> Tensor out", text, **options)
    report = verdict(rule, kernel, call(floats(2, 4), floats(4, 3)), settings=FEW)
    assert (report.status, report.notes) == ("sound", ()), report


def test_the_gradient_through_a_merge_needs_that_of_its_weight(verdict):
    def attend(share):
        """Its log-sum-exp has the right value, and this share of the right gradient."""

        def kernel(scores, v):
            lse = torch.logsumexp(scores, 1)
            damped = torch.where(
                lse.isinf(), lse, lse.detach() + share * (lse - lse.detach())
            )
            return torch.softmax(scores, 1) @ v, damped

        return kernel

    rule = described(
        "f(Tensor scores, Tensor v) -> Tensor out, Tensor lse",
        "st,te->se,s",
        whole="e",
        merge={"t": {"out": "avg by exp(lse)", "lse": "logsumexp"}},
    )
    sample = call(floats(2, 4), floats(4, 3))
    report = verdict(rule, attend(1), sample, settings=FEW)
    assert (report.status, report.notes) == ("sound", ()), report
    report = verdict(rule, attend(0), sample, settings=FEW)
    assert (report.status, "has no gradient" in report.notes[0]) == (
        "sound",
        True,
    ), report
    report = verdict(rule, attend(0.5), sample, settings=FEW)
    assert report.reason.startswith(
        "through its merge, the gradient of scores is wrong"
    )


def test_the_gradient_through_a_halo_reaches_the_neighbours(verdict):
    def kernel(x, w):
        return torch.conv1d(torch.nn.functional.pad(x, (2, 0))[None], w[None, None])[0]

    signature = "f(Tensor x, Tensor w) -> Tensor out"
    rule = described(signature, "s,k->s", halo={"s": (2, 0)})
    report = verdict(rule, kernel, call(floats(9), floats(3)))
    assert (report.status, report.notes) == ("sound", ()), report
