"""No verdict without evidence: a strategy is verified only if a run of it could have failed.

So each must run on real pieces, and on two sets of data for which each output differs.
Where a sample falls short of that, it is resized, drawn again or rescaled.
"""

from ...variations.alterations import altered_alike
from .record import NOTHING_COMPARED, SampleRecord
from .search import Evidence, counts
from .witnesses import exchanging_answers, witnesses

__all__ = [
    "NOTHING_COMPARED",
    "Evidence",
    "SampleRecord",
    "altered_alike",
    "counts",
    "exchanging_answers",
    "witnesses",
]
