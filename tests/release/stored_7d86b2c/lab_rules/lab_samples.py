import numpy as np

from spmd.verify import answer, answers, call, floats, kernel_of, samples


@samples("mm", kernel=lambda x, y, trans_x: (x.T if trans_x else x) @ y)
def products():
    yield call(floats(4, 6), floats(6, 2))
    yield call(floats(6, 4), floats(6, 2), trans_x=True)


@samples("relu", kernel=lambda x: np.maximum(x, 0), tolerance=0)
def rectified():
    yield call(floats(4, 6))


@kernel_of("gain")
def gain(x, weight, factor):
    return factor * (x if weight is None else x * weight)


@samples("gain")
def gains():
    yield call(floats(4, 6), floats(6), 2.0)
    yield call(floats(6), None)


@answers("gain")
def expected():
    yield answer("x=[4,6] S1, weight=[6] R", inputs="weight=S0", outputs="out=S1")
    yield answer("x=[4,6] S0,P(sum), weight=[6] R,R", outputs="out=S0,P(sum)")


@samples("running_sum", kernel=np.cumsum)
def sums():
    yield call(floats(4, 6))
    yield call(floats(4, 6), axis=0)


def number_rows(x, first):
    rows, columns = x.shape
    return np.repeat(np.arange(first, first + rows)[:, None], columns, axis=1)


@samples("number_rows", kernel=number_rows)
def numbers():
    yield call(floats(4, 6))
    yield call(floats(5, 2), first=3)


@samples("noise", unverified="Its output is random.")
def noises():
    yield call(floats(4, 6))
