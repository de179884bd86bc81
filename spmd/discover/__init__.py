"""Write a rule's body from its kernel. Internal: ``new OP --discover`` is the way in.

1. ``observe`` runs the kernel on variations of the samples, whole and in pieces.
2. ``fit`` finds the notations, branches and guards that keep every strategy which worked.
   ``exchanges`` then adds the merges and halos that split more.
3. ``draft`` turns that fit into a ``body``: values that can be called, and are printed once.
4. ``verdict`` has the verifier judge the printed text.

``search`` repeats the first three until fresh calls change nothing. ``discovery`` drives it
all, and takes each counterexample of the verifier back to the search.
"""

from .discovery import Discovery, Request, discover

__all__ = ["Discovery", "Request", "discover"]
