"""Write a rule's body from its kernel. Internal: ``new OP --discover`` is the way in.

observations, moves     valid calls, made by varying the samples
frames, matching        terms that fit their shapes; sizing and formulas do the rest
trials                  one strategy on one call, for splitting and linearity
describing              one notation for many calls
guards, fitting         the branches, and the checks that refuse all other calls
search                  the loop, until fresh calls change nothing
spelling, writing       the text, which ``discovery`` hands to the verifier
"""

from .discovery import Discovery, Request, discover

__all__ = ["Discovery", "Request", "discover"]
