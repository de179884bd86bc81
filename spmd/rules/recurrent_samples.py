"""Samples of the ops that walk along sequences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from spmd.simulator.backends.paddle import load
from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples

from ._legacy_samples import traced

GATES = {"RNN_TANH": 1, "GRU": 3, "LSTM": 4}
LENGTHS = np.array([3, 1, 2, 3], "int32")


def _weights(mode: str, hidden: int, directions: int, layers: int) -> list[Recipe]:
    """For inputs of width 2: every matrix, then every bias."""
    rows = GATES[mode] * hidden
    widths = [2] * directions + [hidden * directions] * directions * (layers - 1)
    matrices = [floats(rows, n) for width in widths for n in (width, hidden)]
    return matrices + [floats(rows)] * len(matrices)


@samples("rnn")
def rnn() -> Iterator[Call]:
    for mode, hidden, directions, layers, lengths in [
        ("LSTM", 2, 1, 1, None),
        ("GRU", 1, 2, 1, LENGTHS),
        ("RNN_TANH", 1, 1, 1, None),
        ("LSTM", 1, 2, 2, None),
    ]:
        state = [floats(layers * directions, 4, hidden)] * (2 if mode == "LSTM" else 1)
        weights = _weights(mode, hidden, directions, layers)
        tensors = (floats(3, 4, 2), state, weights, lengths, np.zeros(1, "uint8"))
        yield call(*tensors, 0.0, directions > 1, 2, hidden, layers, mode)


def _state_of(x: Array) -> Array:
    """Python is not handed a device's own state. This stands in, a number per sequence."""
    return np.zeros(x.shape[1])


@kernel_of("rnn")
def rnn_kernel(x: Array, *rest: Any) -> Any:
    out, _, state = paddle_op("rnn", x, *rest)
    return out, _state_of(x), state, _state_of(x)


@kernel_of("rnn_grad")
def rnn_grad_kernel(
    x: Array, state: Any, weights: Any, lengths: Any, *rest: Any
) -> Any:
    """Paddle's gradient kernel, reached by running the forward op again."""
    _, _, reserve, out_grad, state_grad, *attributes = rest
    if reserve.shape != _state_of(x).shape:
        raise ValueError("the reserve is that of another batch")
    paddle = load()
    leaves = [paddle.to_tensor(a, stop_gradient=False) for a in (x, *state, *weights)]
    lists = leaves[1 : 1 + len(state)], leaves[1 + len(state) :]
    others = None if lengths is None else paddle.to_tensor(lengths), paddle.zeros(
        [1], "uint8"
    )
    out, _, last = paddle._C_ops.rnn(leaves[0], *lists, *others, *attributes)
    paddle.autograd.backward(
        [out, *last], [*map(paddle.to_tensor, (out_grad, *state_grad))]
    )
    return leaves[0].grad.numpy(), *([t.grad.numpy() for t in ts] for ts in lists)


def _lstms() -> Iterator[tuple[tuple[Recipe, ...], list[Recipe], Any, tuple[Any, ...]]]:
    for hidden, directions, layers, lengths in [
        (2, 1, 1, None),
        (1, 2, 1, LENGTHS),
        (1, 1, 2, None),
        (1, 1, 1, None),
    ]:
        state = floats(layers * directions, 4, hidden)
        weights = _weights("LSTM", hidden, directions, layers)
        attributes = 0.0, directions > 1, hidden, layers, False, 0
        yield (floats(3, 4, 2), state, state), weights, lengths, attributes


@samples("cudnn_lstm")
def cudnn_lstm() -> Iterator[Call]:
    for tensors, weights, lengths, attributes in _lstms():
        yield call(*tensors, None, weights, lengths, *attributes)
    yield call(*tensors, floats(20), None, None, 0.0, False, 1, is_test=True)


@samples("cudnn_lstm_grad")
def cudnn_lstm_grad() -> Iterator[Call]:
    """The gradient exists only for a list of weights."""
    for (x, h, c), weights, lengths, attributes in _lstms():
        out, own = floats(3, 4, attributes[2] * (1 + attributes[1])), np.zeros(4)
        yield call(x, h, c, weights, lengths, out, own, own, out, h, c, *attributes)


def _as_rnn(x: Array, attributes: Sequence[Any]) -> tuple[Any, ...]:
    """cuDNN's LSTM has no CPU kernel, but ``rnn`` computes the same."""
    dropout, is_bidirec, hidden, layers, is_test, seed = attributes
    return dropout, is_bidirec, x.shape[2], hidden, layers, "LSTM", seed, is_test


@kernel_of("cudnn_lstm")
def cudnn_lstm_kernel(x: Array, h: Array, c: Array, flat: Any, *rest: Any) -> Any:
    weights, lengths, *attributes = rest
    if weights is None:  # those of one layer in one direction, end to end
        rows = 4 * h.shape[2]
        w, u, *biases = np.split(flat, np.cumsum([x.shape[2], h.shape[2], 1]) * rows)
        weights = [w.reshape(rows, -1), u.reshape(rows, -1), *biases]
    tensors = (x, [h, c], weights, lengths, np.zeros(1, "uint8"))
    out, dropout_state, state, reserve = rnn_kernel(*tensors, *_as_rnn(x, attributes))
    return out, *state, reserve, dropout_state


@kernel_of("cudnn_lstm_grad")
def cudnn_lstm_grad_kernel(x: Array, h: Array, c: Array, *rest: Any) -> Any:
    weights, lengths, out, reserve, state, out_grad, h_grad, c_grad, *attributes = rest
    saved = (x, [h, c], weights, lengths, out, state, reserve)
    grads = rnn_grad_kernel(*saved, out_grad, [h_grad, c_grad], *_as_rnn(x, attributes))
    return grads[0], *grads[1], grads[2]


@samples("gru_unit")
def gru_unit() -> Iterator[Call]:
    for bias in floats(1, 6), None:
        yield call(floats(4, 6), floats(4, 2), floats(2, 6), bias)


@kernel_of("gru_unit")
def gru_unit_kernel(*args: Any) -> Any:
    tensors = dict(zip(("Input", "HiddenPrev", "Weight", "Bias"), args))
    attributes = dict(zip(("activation", "gate_activation", "origin_mode"), args[4:]))
    return traced(
        "gru_unit", tensors, ["Gate", "ResetHiddenPrev", "Hidden"], **attributes
    )


@samples("warpctc")
def warpctc() -> Iterator[Call]:
    labels = ints(4, 1, low=1, high=3, dtype="int32")
    yield call(floats(3, 4, 3), labels, LENGTHS.astype("int64"), np.ones(4, "int64"))


@kernel_of("warpctc")
def warpctc_kernel(*args: Any) -> Any:
    tensors = dict(zip(("Logits", "Label", "LogitsLength", "LabelLength"), args))
    attributes = {"blank": args[4], "norm_by_times": args[5]}
    return traced("warpctc", tensors, ["Loss", "WarpCTCGrad"], **attributes)


@samples("sequence_mask")
def sequence_mask() -> Iterator[Call]:
    yield call(ints(4, 3, high=5), 4, "int64")
    yield call(np.array([1, 2, 0, 4]), -1, "float64")


@samples("gather_tree")
def gather_tree() -> Iterator[Call]:
    yield call(ints(3, 4, 2), ints(3, 4, 2, high=2))


@samples("add_position_encoding")
def add_position_encoding() -> Iterator[Call]:
    yield call(floats(4, 3, 2), 0.5, 2.0)


@samples("stft")
def stft() -> Iterator[Call]:
    """The wheel's CPU kernel fails unless ``onesided``."""
    yield call(floats(4, 8), floats(4), 4, 2, False, True)
    yield call(floats(3, 7), floats(3), 3, 2, True, True)
    yield call(floats(2, 7), floats(3), 3, 3, False, True)
