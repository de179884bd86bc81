"""``audit paddle``: put the installed Paddle's own C++ rules through the verifier."""

from __future__ import annotations

import argparse
import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

import spmd
from spmd.core.errors import MissingBodyError
from spmd.generated import REGISTRY
from spmd.op import Rule
from spmd.paddle import contains_spmd_rule
from spmd.simulator.backends.paddle import is_installed
from spmd.simulator.errors import BrokenSamples
from spmd.simulator.workers import Death, Worker, run_all
from spmd.verify.check import selected
from spmd.verify.declarations import Declarations
from spmd.verify.driver import Settings
from spmd.verify.files import user_declarations
from spmd.verify.lookup import samples_of
from spmd.verify.report import Report

from ... import catalogue
from ...config import Config, names_ops
from ...diagnostics import Diagnostic, InputError, suggest
from ...model import Location, Name
from ...project import Project, load_project
from ..live_rules import load_rules
from ..verify import session
from .driver import Audit
from .library import BadLibrary, holds_stubs
from .subjects import AuditedRule, find_subjects, names_to_look_for
from .wheel import Wheel

_SECONDS_TO_LOAD = 600


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "examples:\n"
        "  spmdgen audit paddle                     every rule that Paddle registers\n"
        "  spmdgen audit paddle p_norm bmm_grad\n"
        "  spmdgen audit paddle --library rules.so  the rules that you have just built"
    )
    add = parser.add_argument
    add("framework", choices=["paddle"], help="whose rules to audit")
    add(
        "names",
        nargs="*",
        default=[],
        metavar="OP",
        help="default: all, or all of the library's",
    )
    add(
        "--library",
        type=Path,
        metavar="FILE",
        help="load this shared library first; its rules replace Paddle's of the same name",
    )
    session.add_flags(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    if not is_installed():
        message = "there is no Paddle to audit: pip install paddlepaddle"
        raise InputError([Diagnostic("error", None, message)])
    has_project = names_ops(args, config)
    if not has_project and args.library and holds_stubs(args.library):
        # They take what the catalogue's YAML says, and not what Paddle's rules take.
        has_project, config = True, catalogue.as_project(config)
    project = load_project(config) if has_project else None
    wheel = Wheel(names_to_look_for(project), args.library)
    with session.supervised():
        subjects = _selected(args.names, wheel, project)
        with _own_rules(project, subjects.values()) as package:
            settings = session.settings_of(args)
            auditor = _Auditor(
                subjects, wheel, package.get_rule, config.rules, settings
            )
            finished = run_all(auditor, list(subjects), args.jobs, ["paddle"])
            reports = session.gather(finished, len(subjects))

    library = [f"--library={args.library}"] if args.library else []
    session.show(reports, args, "audit", "paddle", *library)
    if broken := [report for report in reports if report.broken]:
        raise InputError(dict.fromkeys(map(_broken, broken)))
    return int(any(report.status == "unsound" for report in reports))


def _selected(
    names: Sequence[str], wheel: Wheel, project: Project | None
) -> dict[str, AuditedRule]:
    registered = _registered(wheel)
    subjects = find_subjects(registered, project)
    if wheel.library and not any(registered.values()):
        message = (
            "it registers no rule for an op of the project or the catalogue;"
            " name your op's YAML with --ops"
        )
        raise InputError.at(Location(str(wheel.library)), message)
    if wheel.library and holds_stubs(wheel.library):
        subjects = {
            name: replace(subject, keeps_attributes=registered[subject.registered])
            for name, subject in subjects.items()
        }
    if not names:
        return {
            name: subject
            for name, subject in subjects.items()
            if registered[subject.registered] or not wheel.library
        }
    # An op may be registered under another name, as flash_attn is.
    known = {subject.op: subject for subject in subjects.values()} | subjects
    if unknown := [name for name in names if name not in known]:
        causes = (_why_not(name, known, project) for name in unknown)
        raise InputError(Diagnostic("error", None, cause) for cause in causes)
    return {name: known[name] for name in names}


def _own_rules(
    project: Project | None, subjects: Iterable[AuditedRule]
) -> contextlib.AbstractContextManager[ModuleType]:
    """Samples are found through an op's stub, so one is made even if it names no rule."""
    names = {subject.op for subject in subjects if subject.is_own}
    if project is None or not names:
        return contextlib.nullcontext(spmd)
    ops = dict(project.ops)
    for op in map(project.ops.__getitem__, names):
        ops[op.name] = replace(op, rule=op.rule or Name(op.name, op.place))
    return load_rules(replace(project, ops=ops))


def _registered(wheel: Wheel) -> dict[str, bool]:
    place = Location(str(wheel.library)) if wheel.library else None
    try:
        with Worker("paddle") as worker:
            (found,) = worker.map(Wheel.registered, [wheel], _SECONDS_TO_LOAD)
    except BadLibrary as error:
        cause = str(error)
    except (ImportError, OSError) as error:
        place, cause = None, f"Paddle fails to import: {error}"
    else:
        if not isinstance(found, Death):
            return found
        cause = f"it {found.what}"
    raise InputError([Diagnostic("error", place, f"cannot load the rules: {cause}")])


def _why_not(
    name: str, known: Mapping[str, AuditedRule], project: Project | None
) -> str:
    if name.removesuffix("_grad") in known:
        return (
            f"Paddle's table has no gradient rule for '{name.removesuffix('_grad')}':"
            " its infer_backward is reverse inference, or is missing"
        )
    if project and name in project.ops or name in REGISTRY.entries:
        return f"Paddle registers no rule for '{name}'; load one with --library"
    if contains_spmd_rule(name):
        return f"'{name}' is the rule of no one op, so no kernel can judge it"
    return f"there is no op '{name}'{suggest(name, known)}"


def _broken(report: Report) -> Diagnostic:
    if report.place is not None:
        return Diagnostic("error", Location(*report.place), report.reason)
    return Diagnostic("error", None, f"cannot audit '{report.op}': {report.reason}")


@dataclass
class _Auditor:
    """Each job has a copy, which keeps its worker for kernels from one rule to the next."""

    subjects: Mapping[str, AuditedRule]
    wheel: Wheel
    get_own_rule: Callable[[str], Rule]
    folder: Path | None
    settings: Settings

    def __call__(self, name: str) -> Report:
        subject, declared = self.subjects[name], self._declared
        lacking = Report(
            name,
            "unverified",
            reason=subject.misfit or "it has no samples",
            excused=True,
        )
        rule = (self.get_own_rule if subject.is_own else spmd.get_rule)(subject.op)
        try:
            samples = selected(samples_of(rule, declared), self.settings)
            if subject.misfit or not samples:
                return lacking
            # A rule that spoils memory is at fault, even if a later call crashes.
            with Worker("paddle", retries=False) as asker:
                workers = asker, self._kernels
                return Audit(
                    name, subject, samples, self.settings, self.wheel, *workers
                ).run()
        except MissingBodyError as error:  # asked for the shapes that no kernel gives
            return replace(lacking, reason=str(error))
        except BrokenSamples as error:
            return replace(lacking, reason=str(error), broken=True, place=error.place)

    @functools.cached_property
    def _declared(self) -> Declarations:
        return user_declarations(self.folder)

    @functools.cached_property
    def _kernels(self) -> Worker:
        return Worker("paddle")
