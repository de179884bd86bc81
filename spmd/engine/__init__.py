"""From a notation to placements. Internal, and entered through this file alone.

    call = op.bind(values)      a BoundCall: the notation laid over one call's tensors
    strategies(call)            each sound use of one mesh dimension, as an answer
    choose(call, accepts)       the cheapest answer that the caller can carry out
    reverse(call, outputs)      the answer that comes nearest to those outputs
    transpose(answer)           how gradients flow back through an answer
    call.with_exchanges()       the call with merges, halos and group slices among its strategies
    call.exchanges(answer)      which of those an answer has, and fold(...) to carry out a merge

A chooser with a policy of its own picks among ``call.strategies``, and builds its answer with
``call.combine``, ``call.fits`` and ``call.answer``. It is then as sound as the body. The call's
table and factor map stay inside the engine: ``BoundCall`` has a query for what others need.
"""

from .call import BoundCall, strategies
from .cost import received
from .exchanges import Exchanges, GroupSlice, Halo, Merge, Span, along, overlap
from .factors import Dims
from .folds import DeviceGroup, Folded, fold
from .frame import Frame, ParameterPositions, trace
from .grammar import ELLIPSIS
from .local_gradients import Transposed, transpose
from .notation import Notation, notation
from .piece import Piece
from .policy import choose, reverse
from .table import Choice, MeshStrategy, combine

__all__ = [
    "ELLIPSIS",
    "BoundCall",
    "Choice",
    "DeviceGroup",
    "Dims",
    "Exchanges",
    "Folded",
    "Frame",
    "GroupSlice",
    "Halo",
    "Merge",
    "MeshStrategy",
    "Notation",
    "ParameterPositions",
    "Piece",
    "Span",
    "Transposed",
    "along",
    "choose",
    "combine",
    "fold",
    "notation",
    "overlap",
    "received",
    "reverse",
    "strategies",
    "trace",
    "transpose",
]
