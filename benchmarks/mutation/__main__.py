"""Edit the shipped bodies wrongly, and count the edits that the catalogue's samples catch.

A mutant is harmful if, on a sample or on a valid call near one, a kernel shows one of its
answers to be wrong, or it lacks a strategy. A wrong answer is caught if `verify` finds it on
the samples. A lost strategy is caught if a sample shows it, as `diff --strategies` would.
"""

from __future__ import annotations

import argparse
import ast
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

from spmd import get_rule
from spmd.generated import REGISTRY
from spmd.op import op_of
from spmd.simulator.runner import Workers
from spmd.simulator.workers import Worker

from .fates import CAUGHT, HARMLESS, SURVIVED, Fate, Referee
from .mutants import RULES, Mutant, Setting, definitions, module_of, mutants

_LEAST_CAUGHT = 0.97  # under this share, the run fails
_VALUES = 3  # of each attribute, that a body is made to assume
_WORD = re.compile(r'"([A-Z]{4,}|AnyLayout|[a-z]{3,10}|r)"')


def _bodies_in(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir())
    return [p for p in paths if not p.name.endswith(("_samples.py", "__pycache__"))]


class Family:
    """One file of ``spmd/rules`` with its helpers, or one folder."""

    def __init__(self, path: Path, worker: Worker) -> None:
        self.files = _bodies_in(path) if path.is_dir() else [path]
        helpers = re.findall(r"^from \.(\w+)", self.files[0].read_text(), re.MULTILINE)
        self.files += [RULES / f"{name}.py" for name in helpers if path.is_file()]
        text = "".join(file.read_text() for file in self.files)
        layouts = ["NCHW", "NHWC", "NCDHW", "NDHWC", "AnyLayout"] * ("_format" in text)
        words = sorted({*_WORD.findall(text), *layouts})
        self.referee = Referee(Workers(worker, worker), words)

        modules = set(map(module_of, self.files))
        self.ops: dict[str, list[str]] = defaultdict(list)  # of each body
        for name in REGISTRY.entries:
            if (body := op_of(get_rule(name)).bound[0]).__module__ in modules:
                self.ops[body.__name__].append(name)
        self.users: dict[str, set[str]] = defaultdict(set)  # of each definition
        for file in self.files:
            for name, statement in definitions(file).items():
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name):
                        self.users[node.id].add(name)

    def mutants(self) -> list[Mutant]:
        settings = {body: self._settings(ops) for body, ops in self.ops.items()}
        return [mutant for file in self.files for mutant in mutants(file, settings)]

    def fate(self, mutant: Mutant) -> Fate:
        reached = [mutant.name]
        for name in reached:
            reached += sorted(self.users[name].difference(reached))
        ops = [op for name in reached for op in self.ops.get(name, ())]
        return self.referee.fate(mutant, ops)

    def _settings(self, ops: list[str]) -> list[Setting]:
        seen: dict[str, Counter[object]] = defaultdict(Counter)
        for probe in (probe for op in ops for probe in self.referee.own(op)):
            for name, position in probe.sample.op.bound[1].attributes:
                seen[name][probe.values[position]] += 1
        return [(name, v) for name in seen for v, _ in seen[name].most_common(_VALUES)]


def main() -> int:
    paths = {p.stem: p for p in _bodies_in(RULES) if not p.name.startswith("_")}
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.mutation", description=__doc__
    )
    parser.add_argument("families", nargs="*", help=f"of {', '.join(paths)}")
    parser.add_argument(
        "--share", type=float, default=1.0, help="of the mutants to draw"
    )
    parser.add_argument("--seed", type=int, default=0, help="of that draw")
    parser.add_argument(
        "--match", default="", help="only mutants with this in their label"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="print every fate")
    args = parser.parse_args()
    for name in sorted(set(args.families) - set(paths)):
        parser.error(f"there is no family {name!r}")

    fates: Counter[tuple[str, str]] = Counter()
    with Worker("paddle") as worker:
        for name in args.families or paths:
            family, rng = Family(paths[name], worker), random.Random(
                f"{args.seed}{name}"
            )
            for mutant in family.mutants():
                if rng.random() >= args.share or args.match not in mutant.label:
                    continue
                fate = family.fate(mutant)
                fates[fate.verdict, fate.harm] += 1
                if args.verbose or fate.witness:
                    print(f"{fate}: {mutant.label}", flush=True)
                if fate.witness:
                    print(f"    {fate.call()}")
            for report in family.referee.doubts.values():
                print(f"left out, as the unchanged rule fails there: {report}")

    print("\n| Mutants that | Number | Caught |\n|---|---|---|")
    rates = {}
    for harm, label in ("wrong", "give a wrong answer"), (
        "lost",
        "only lose a strategy",
    ):
        count = fates[CAUGHT, harm] + fates[SURVIVED, harm]
        rates[harm] = fates[CAUGHT, harm] / count if count else 1.0
        print(f"| {label} | {count} | {fates[CAUGHT, harm]} ({rates[harm]:.1%}) |")
    print(f"| do no harm on any call tried | {fates[HARMLESS, '']} | |")
    return int(min(rates.values()) < _LEAST_CAUGHT)


if __name__ == "__main__":
    raise SystemExit(main())
