"""``new OP --discover``: write an op's body from its samples and their kernel."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from spmd.discover import Discovery, Request, discover
from spmd.op import Rule
from spmd.simulator.runner import Workers
from spmd.simulator.workers import Worker, run_all
from spmd.verify.driver import Settings
from spmd.verify.files import user_declarations

from .... import terminal
from ....config import DEFAULT_RULES, Config
from ....diagnostics import InputError, printable
from ....files import locked, write_all
from ....model import OpDef
from ....project import Project, load_project
from ....targets.python_syntax import function_name
from ...live_rules import load_rules
from ...verify import session
from ..starters import BODY_GLOBALS, find_op, users_of
from .files import BodyFile, with_samples

_ALIKE_SHOWN = 3


def run(name: str, config: Config) -> int:
    folder = config.rules or DEFAULT_RULES
    config = replace(config, rules=folder if folder.exists() else None, catalogue=False)
    project = load_project(config, allow_doubts=True)
    op, rule = find_op(name, project)
    _check_subject(op, rule, project)
    target = BodyFile(op, project, folder)
    target.check()
    gradient = _gradient_to_serve(op, project, folder)

    with load_rules(project) as package, session.supervised():
        served = gradient.name if gradient else None
        work = functools.partial(_discover, package.get_rule, config.rules, served)
        (found,) = run_all(work, [name], 1)

    is_served = gradient is not None and len(found.reports) > 1
    if found.source and gradient and gradient.rule == op.rule and not is_served:
        found = Discovery(
            reason=f"{gradient.name} names the same rule, which does not serve it"
        )
    with locked(Path()):
        target.check()  # it may have been edited meanwhile
        if not found.source:
            write_all({target.path: target.stub(found.notes)})
            terminal.print_styled(_failure(op, found, target.path))
            return 1
        files: dict[Path, bytes | None] = {target.path: target.contents(found.source)}
        samples, added = Path(project.samples[name].file), 0
        if samples.resolve().is_relative_to(folder.resolve()) and samples.is_file():
            data, added = with_samples(samples, name, found.samples)
            files |= {samples: data} if added else {}
        if gradient and is_served and gradient.rule != op.rule:
            stub = BodyFile(gradient, project, folder)
            files |= {stub.path: None} if stub.is_stub() else {}
        write_all(files)
    terminal.print_styled(_success(op, found, target.path, samples, added))
    return 0


def _check_subject(op: OpDef, rule: str, project: Project) -> None:
    others = [
        o for o in users_of(rule, project) if o not in (op, project.gradient_of(op))
    ]
    if op.forward:
        message = (
            f"'{op.name}' is a gradient op: `spmdgen new {op.forward.name} --discover`"
            " writes one body for both"
        )
    elif not op.takes_tensors:
        message = f"'{op.name}' takes no tensor, so there is nothing to shard"
    elif others:
        message = (
            f"'{others[0].name}' names {rule} too, and a body would not be verified for it:"
            f" give '{op.name}' a rule of its own"
        )
    elif op.name not in project.samples:
        message = (
            f"'{op.name}' has no samples to discover from: start them with"
            f" `spmdgen new {op.name} --kernel MODULE:NAME`"
        )
    else:
        return
    raise InputError.at(op.place, message)


def _gradient_to_serve(op: OpDef, project: Project, folder: Path) -> OpDef | None:
    """The gradient op, unless its rule has a body or serves other ops too."""
    gradient = project.gradient_of(op)
    if gradient is None or gradient.rule is None:
        return None
    if gradient.rule == op.rule:
        return gradient
    is_alone = users_of(gradient.rule.text, project) == [gradient]
    is_open = (
        gradient.rule.text not in project.bodies
        or BodyFile(gradient, project, folder).is_stub()
    )
    return gradient if is_alone and is_open else None


def _discover(
    get_rule: Callable[[str], Rule],
    folder: Path | None,
    gradient: str | None,
    name: str,
) -> Discovery:
    """In a process of its own, which alone imports the user's files."""
    function = function_name(name, BODY_GLOBALS)
    request = Request(
        get_rule(name), function, get_rule(gradient) if gradient else None
    )
    with Worker() as judge, Worker() as prober:
        workers = Workers(judge, prober)
        return discover(
            request, user_declarations(folder), Settings(), workers, _show_progress
        )


def _show_progress(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def _success(
    op: OpDef, found: Discovery, body: Path, samples: Path, added: int
) -> Iterator[tuple[str, str | None]]:
    yield f"wrote {body}, after trying {len(found.calls)} calls", "bold"
    yield from ((f"  {sentence}", None) for sentence in found.summary)
    if added:
        yield f"added {added} sample(s) to {samples}", None
    yield from ((str(report).split("\n")[0], "green") for report in found.reports)
    yield from ((f"could not tell: {doubt}", "yellow") for doubt in found.doubts)
    yield from ((f"might split {h}", None) for h in found.hints)
    if found.alike:
        names = " or ".join(found.alike[:_ALIKE_SHOWN])
        yield f"a shipped body fits as well: name {names} instead, and delete {body}", None
    yield f"read the body, then run `spmdgen` and `spmdgen verify {op.name}`", None


def _failure(
    op: OpDef, found: Discovery, body: Path
) -> Iterator[tuple[str, str | None]]:
    yield f"found no body for {op.name}: {found.reason}", "red"
    comments = ", with each sample's notation as a comment" if found.notes else ""
    yield f"started {body}{comments}", None
