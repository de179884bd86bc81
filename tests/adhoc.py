"""Rules made on the spot, without generating a package."""

from spmd import notation
from spmd.op import Op
from spmd.runtime.binding import bind
from spmd.runtime.body import parameters


def make_rule(signature, body, forward=None):
    op = Op(signature, rule="Adhoc", forward=forward)
    op.bound = body, bind(parameters(body), op.signature)

    def stub(*args, **kwargs):
        return op.infer(*op.arguments(args, kwargs))

    stub.op = op
    return stub


def described(signature, text, forward=None, **options):
    """A rule whose notation is the same for every call."""
    return make_rule(signature, lambda *tensors: notation(text, **options), forward)
