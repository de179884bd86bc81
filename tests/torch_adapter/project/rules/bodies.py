from spmd import notation, placed, rule


@rule("Linear", "LinearGrad")
def linear(x, weight, bias, /):
    return notation("mk,kn,n->mn", reduce={"k": "sum"}, linear="0*1+2")


@rule("Fold")
def fold(x, /, *, how, along):
    gone, kept = "ab" if along == "rows" else "ba"
    return notation(f"ab->{kept}", reduce={gone: how}, linear="0", kinds=[how])


@rule("Twice")
def twice(x, /):
    """Asks for the mesh dimensions of the rows in an order that DTensor lacks."""
    wanted = x.with_placement([x.dims[0][::-1], x.dims[1]])
    return placed([wanted], [wanted])


@rule("Halves")
def halves(x, /):
    return notation("ab->[ab,ab],b", reduce={"a": "sum"})
