"""What the C++ stubs of ``--target paddle-cpp --bodies`` call, for a call that is not cached.

A stub encodes its arguments (``wire``). ``StubCall`` binds them to the op, and chooses the
cheapest answer that Paddle can carry out. The stub reads that back as an ``SpmdInfo``.
"""

from __future__ import annotations

import importlib

from ...core.errors import SpmdError
from ...op import Op, op_of
from . import wire
from .call import StubCall


def reply(package: str, ops: str, question: bytes) -> bytes:
    """Answer for a function that serves ``ops``, as in ``"relu:x scale:x,factor"``.

    Paddle's table says which op is meant. A direct call does not, so its answer has to suit
    every op that takes the arguments.
    """
    _, current, *values = wire.decode(question)
    served = dict(entry.split(":") for entry in ops.split())
    calls, errors = [], []
    for name in [current] if current in served else served:
        op = _find(package, name)
        try:
            calls.append(StubCall(op, served[name].split(","), values))
        except SpmdError as error:
            errors.append(error)
    if not calls:
        raise errors[0]
    for answer in StubCall.cheapest, StubCall.replicated:
        first, *others = set(map(answer, calls))
        if not others:
            return wire.encode(*first)
    raise SpmdError(
        f"{', '.join(served)} share one C++ function, but have different outputs:"
        " give each a rule name of its own"
    )


def _find(package: str, name: str) -> Op:
    try:
        get_rule = importlib.import_module(package).get_rule
    except (ImportError, AttributeError) as error:
        raise SpmdError(
            f"{name}: its rule is in the package '{package}', which must be generated"
            f" and on Python's path: {error}"
        ) from error
    return op_of(get_rule(name))
