from spmd import notation, rule
from spmd.terms import along, check_rank


@rule("Gain", "GainGrad")
def gain(x, weight, /):
    check_rank("x", x, lowest=1)
    return notation({"x": "...k", "weight": "k"}, {"out": "...k"}, linear="x*weight")


@rule("RunningSum", declines="A pending sum is reduced first, to round as one device.")
def running_sum(x, /, *, axis):
    dims = along(x.ndim, axis, "K")
    return notation([dims], [dims], whole="K")


@rule("NumberRows")
def number_rows(x, /, *, first):
    return notation(
        "rc->rc",
        shape_only=["x"],
        local=lambda piece: {"first": first + piece.start("r")},
    )


@rule("Retired")
def retired(x, /):
    """No op names this rule, which the lint baseline knows."""
    return notation("...->...")
