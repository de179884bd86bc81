"""Find the tensors of a gradient op whose names give them no role."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .bodies import Body
from .diagnostics import Diagnostic, nearest
from .model import Argument, OpDef


def unnamed_roles(op: OpDef, body: Body) -> Iterator[Diagnostic]:
    """The engine knows a gradient by its name, unless the body describes the op itself."""
    if op.forward is None:
        return
    signature = op.to_runtime()
    roles = signature.argument_roles(), signature.output_roles()
    if None not in (*roles[0], *roles[1]) or body.describes_itself():
        return
    inputs = [arg for arg in op.forward.args if arg.type.base == "Tensor"]
    tensors = [arg for arg in op.args if arg.type.base == "Tensor"]
    for own, found, sources in (
        (tensors, roles[0], op.forward.outputs),
        (op.outputs, roles[1], inputs),
    ):
        claimed = {role.position for role in found if role and "grad" in role.kind}
        free = [arg for at, arg in enumerate(sources) if at not in claimed]
        for arg in (arg for arg, role in zip(own, found) if role is None):
            message = (
                f"the name '{arg.name}' does not say what that tensor of '{op.name}' is"
            )
            cures = [_as_gradient(arg, free)] if free else []
            if own is tensors:
                saved = ", ".join(a.name for a in (*inputs, *op.forward.outputs))
                cures.append(f"a saved tensor keeps its name in 'forward' ({saved})")
            cures.append("for anything else, the body's notation needs as_is=True")
            yield Diagnostic("warning", arg.place, f"{message}: {'; '.join(cures)}")


def _as_gradient(arg: Argument, sources: Sequence[Argument]) -> str:
    """``dw`` most likely goes with ``w`` or ``weight``."""
    stem = arg.name.lower().replace("grad", "").strip("_").removeprefix("d").strip("_")
    names = [source.name for source in sources]
    alike = [name for name in names if stem and name.startswith(stem)]
    close = nearest(stem, alike or names, cutoff=0 if alike else 0.8)
    names = [close] if close else names
    choices = " or ".join(f"'{name}_grad'" for name in names)
    return f"call it {choices} if it is the gradient of {' or '.join(names)}"
