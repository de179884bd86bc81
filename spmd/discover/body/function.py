"""A whole discovered body, which can be called before it is ever printed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...core.result import Result
from ...core.signature import Signature, python_name
from ...op import Op, Rule
from ...runtime.binding import bind
from ...runtime.body import BodyFunction, parameters
from .guards import Guard
from .statements import Suite, execute


@dataclass(frozen=True)
class Draft:
    """``summary`` has the docstring's paragraphs.

    ``implied`` are those of the guards that are there only so that a shape may be indexed.
    """

    signature: Signature
    guards: tuple[Guard, ...]
    code: Suite
    summary: Sequence[str] = ()
    implied: tuple[Guard, ...] = ()

    @property
    def statements(self) -> Suite:
        return (*(guard.statement for guard in self.guards), *self.code)

    def rule_for(self, op: Op) -> Rule:
        names = [python_name(arg.name) for arg in self.signature.tensors]
        statements = self.statements

        def body(*tensors: Any, **attributes: Any) -> Any:
            return execute(statements, dict(zip(names, tensors)) | attributes)

        return rule_with(op, body)


def rule_with(op: Op, body: BodyFunction) -> Rule:
    """A rule like ``op``'s, with another body. Raises RuleError if that does not fit."""
    forward = op.signature.forward
    twin = Op(str(op.signature), rule=op.rule, forward=forward and str(forward))
    twin.defaults = op.defaults
    twin.bound = body, bind(parameters(body), twin.signature)

    def stub(*args: Any, **kwargs: Any) -> Result:
        return twin.infer(*twin.arguments(args, kwargs))

    vars(stub).update(op=twin)
    return stub
