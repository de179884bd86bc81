import numpy as np

from spmd.verify import bools, call, drawn, floats, ints, kernel_of, samples


def dense(x, weight, bias):
    return x @ weight if bias is None else x @ weight + bias


@samples("dense", kernel=dense, tolerance=1e-6, differences=True)
def dense_calls():
    yield call(floats(4, 6), floats(6, 5), floats(5))
    yield call(x=floats(2, 3, 4, low=0.5, high=1), weight=floats(4, 2), bias=None)


def pair_sum(xs, like, weight):
    return weight * (xs[0] + xs[1]), np.float64(like.shape[1])


@samples("pair_sum", kernel=pair_sum, ignore=["saved"])
def pair_sum_calls():
    yield call([floats(4, 3), floats(4, 3)], floats(2, 3))


@samples("peak", kernel=lambda x: x.max(-1), empty_pieces=False)
def peak_calls():
    yield call(drawn(lambda rng: rng.normal(size=(4, 6))))


@samples("fold_rows", kernel=np.reshape)
def fold_rows_calls():
    yield call(floats(12, 4), shape=(4, 3, 4))


@samples("product")
def product_calls():
    yield call(floats(4, 6), floats(6, 2))


@kernel_of("product")
def product(left, right, transpose_x, transpose_y):
    return left @ right


@kernel_of("product_grad")
def product_grad(left, right, result_grad, transpose_x, transpose_y):
    return result_grad @ right.T, left.T @ result_grad


@samples("pick", kernel=np.where)
def pick_calls():
    yield call(bools(4, 6, p=0.4), floats(4, 6), floats(6))


@samples("look_up", kernel=lambda ids, table, padding_idx, sparse: table[ids])
def look_up_calls():
    yield call(ints(4, high=5), floats(5, 6))


@samples("thin", unverified="its output is random")
def thin_calls():
    yield call(floats(4, 6), None)
