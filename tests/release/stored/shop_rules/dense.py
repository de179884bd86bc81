from spmd import notation, rule


@rule("Dense", "DenseGrad")
def dense(x, weight, bias, /):
    return notation("...k,kn,n->...n", reduce={"k": "sum"}, linear="0*1+2")


@rule("PairSum")
def pair_sum(xs, like, /):
    return notation(
        "[ab,ab],_b->ab,,ab",
        linear="0.0+0.1",
        whole="b",
        shape_only=[1],
        constant=[1],
    )


@rule("Forgotten")
def forgotten(x, /):
    return notation("ab->b,ab", saves={1: 0}, free="a", as_is=True)
