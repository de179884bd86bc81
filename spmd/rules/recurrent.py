"""Ops that walk along sequences, so that the batch ``b`` is what they split."""

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import check_choice, check_ints, check_rank, listed

_GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}


def _weights(weights: Sequence[TensorSpec] | None) -> str:
    return listed("_" * weight.ndim for weight in weights or ()) or "*_"


def _state_sizes(hidden_size: int, num_layers: int, is_bidirec: bool) -> dict[str, int]:
    directions = 2 if is_bidirec else 1
    return {
        "h": hidden_size,
        "o": hidden_size * directions,
        "l": num_layers * directions,
    }


def _check_weights(
    x: TensorSpec,
    weights: Sequence[TensorSpec],
    gates: int,
    hidden_size: int,
    num_layers: int,
    is_bidirec: bool,
) -> None:
    """The kernel reads each layer's two matrices, then their biases, and checks none."""
    check_rank("x", x, 3)
    rows, directions = gates * hidden_size, 2 if is_bidirec else 1
    widths = [x.shape[2], *[directions * hidden_size] * (num_layers - 1)]
    cells = [width for width in widths for _ in range(directions)]
    wanted: list[tuple[int, ...]] = [(rows, n) for w in cells for n in (w, hidden_size)]
    wanted += [(rows,)] * len(wanted)
    if len(weights) != len(wanted):
        raise SpmdError(f"the layers need {len(wanted)} weights, not {len(weights)}")
    for number, (weight, shape) in enumerate(zip(weights, wanted)):
        sizes = zip(weight.shape, shape)
        if weight.ndim != len(shape) or any(
            min(n, m) >= 0 and n != m for n, m in sizes
        ):
            raise SpmdError(f"weight {number} must have shape {list(shape)}")


@rule("RnnInferSpmd", "RnnGradInferSpmd")
def rnn(
    x: TensorSpec,
    pre_state: Sequence[TensorSpec],
    weights: Sequence[TensorSpec],
    /,
    *more: TensorSpec | None,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
    mode: str,
) -> Notation:
    """The dropout's state and the reserve are laid out as each device's kernel likes."""
    check_choice("mode", mode, _GATES)
    _check_weights(x, weights, _GATES[mode], hidden_size, num_layers, is_bidirec)
    if len(pre_state) != (2 if mode == "LSTM" else 1):
        raise SpmdError(f"pre_state has {len(pre_state)} tensor(s), wrong for {mode}")
    return notation(
        ["tbi", "*lbh", _weights(weights), "b", "_"],
        ["tbo", "~b", "*lbh", "~b"],
        random="b",
        sizes=_state_sizes(hidden_size, num_layers, is_bidirec),
        nonempty="b",
    )


@rule("CudnnLstmInferSpmd")
def cudnn_lstm(
    x: TensorSpec,
    init_h: TensorSpec,
    init_c: TensorSpec,
    flat_weights: TensorSpec | None,
    weights: Sequence[TensorSpec] | None,
    lengths: TensorSpec | None,
    /,
    *,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
) -> Notation:
    if weights:
        _check_weights(x, weights, _GATES["LSTM"], hidden_size, num_layers, is_bidirec)
    return notation(
        ["tbi", "lbh", "lbh", "_", _weights(weights), "b"],
        ["tbo", "lbh", "lbh", "~b", "~b"],
        random="b",
        sizes=_state_sizes(hidden_size, num_layers, is_bidirec),
        nonempty="b",
    )


@rule("CudnnLstmGradInferSpmd")
def cudnn_lstm_grad(
    x: TensorSpec,
    init_h: TensorSpec,
    init_c: TensorSpec,
    weights: Sequence[TensorSpec] | None,
    /,
    *,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
) -> Notation:
    return cudnn_lstm(
        x,
        init_h,
        init_c,
        None,
        weights,
        None,
        is_bidirec=is_bidirec,
        hidden_size=hidden_size,
        num_layers=num_layers,
    )


@rule("GruUnitInferSpmd", "GruUnitGradInferSpmd")
def gru_unit(
    x: TensorSpec, hidden: TensorSpec, /, *parameters: TensorSpec | None
) -> Notation:
    return notation("bg,bh,hg,1g->bg,bh,bh", shard="b", nonempty="b")


@rule("CtcLossInferSpmd")
def warpctc(
    logits: TensorSpec, labels: TensorSpec, /, *lengths: TensorSpec | None
) -> Notation:
    """The second output is the loss's slope, which the gradient op scales."""
    return notation("tbc,bl,b,b->b1,tbc", shard="b", nonempty="b")


@rule("CtcLossGradInferSpmd")
def warpctc_grad(
    logits: TensorSpec,
    lengths: TensorSpec | None,
    slopes: TensorSpec,
    loss_grad: TensorSpec,
    /,
) -> Notation:
    return notation(
        "tbc,b,tbc,b1->tbc",
        nonempty="tbc",
        linear="slopes*loss_grad",
        shape_only=["logits"],
        as_is=True,
    )


@rule("SequenceMaskInferSpmd")
def sequence_mask(lengths: TensorSpec, /, *, max_len: int) -> Notation:
    """With no ``max_len``, the mask is as wide as the longest of all the sequences."""
    whole = "..." if max_len < 0 else ""
    return notation(
        "...->...T", sizes={"T": max(max_len, -1)}, whole=whole, nonempty="..."
    )


@rule("GatherTreeInferSpmd")
def gather_tree(ids: TensorSpec, parents: TensorSpec, /) -> Notation:
    return notation("tbw,tbw->tbw", shard="b")


@rule("PositionEncodingInferSpmd")
def add_position_encoding(x: TensorSpec, /) -> Notation:
    """Every device adds the same table, which an average keeps and a sum does not."""
    return notation("btd->btd", shard="b", linear="x", kinds=["avg"])


@rule("StftInferSpmd", "StftGradInferSpmd")
def stft(
    x: TensorSpec, window: TensorSpec, /, *, n_fft: int, hop_length: int, onesided: bool
) -> Notation:
    check_rank("x", x, 2)
    check_ints("n_fft and hop_length", [n_fft, hop_length], lowest=1)
    frames = 1 + (x.shape[1] - n_fft) // hop_length if x.shape[1] >= 0 else -1
    return notation(
        "bt,w->bfn",
        sizes={"w": n_fft, "f": n_fft // 2 + 1 if onesided else n_fft, "n": frames},
        nonempty="b",
        linear="x*window",
    )
