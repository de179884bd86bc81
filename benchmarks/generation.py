"""Time the generator on Paddle's main op files, against a plain load of the same YAML."""

from __future__ import annotations

import argparse
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import yaml

ROOT = Path(__file__).resolve().parent.parent
PADDLE_YAML = ROOT.parent / "shared/paddle/yaml"
FILES = ("ops.yaml", "backward.yaml")

GENERATE = ("-m", "generator")
BASELINE = (
    "-c",
    f"import yaml\nfor name in {FILES}: yaml.load(open(name, 'rb'), yaml.SafeLoader)",
)
# A child's peak memory starts at its parent's, so a small process must be the parent.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""
BODY = 'from spmd import rule\n\n@rule("AnyOp")\ndef any_op(*tensors): return None\n'


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(source: Path = PADDLE_YAML, repeats: int = 9, scale: int = 10) -> list[str]:
    """A Markdown table of whole-process CPU time, the median of ``repeats`` runs."""
    with tempfile.TemporaryDirectory() as scratch:
        rows = [*_real_input(source, Path(scratch), repeats)]
        if scale > 1:
            rows += _scaled_input(source, Path(scratch), scale)
    heading = "| Run | CPU time | Ratio | Peak memory |"
    return [heading, "|---|---|---|---|", *rows]


def _real_input(source: Path, scratch: Path, repeats: int) -> Iterator[str]:
    folder = scratch / "real"
    folder.mkdir()
    for name in FILES:
        shutil.copyfile(source / name, folder / name)
    original, edits = (folder / "ops.yaml").read_bytes(), itertools.count()

    def remove_output() -> None:
        shutil.rmtree(folder / "generated")

    def edit_one_op() -> None:
        edit = rb"\1, int edit = %d" % next(edits)
        text, count = re.subn(rb"(op : relu\s+args : \(Tensor x)", edit, original)
        assert count == 1
        (folder / "ops.yaml").write_bytes(text)

    cases: list[tuple[str, tuple[str, ...], Callable[[], None] | None]] = [
        ("Baseline: load both files with `SafeLoader`", BASELINE, None),
        ("Cold", GENERATE, remove_output),
        ("After editing one op", GENERATE, edit_one_op),
        ("No change", GENERATE, None),
        ("`--check`, which redoes all the work", (*GENERATE, "--check"), None),
    ]
    _measure(folder, GENERATE)  # fills Python's bytecode cache
    costs: list[list[Cost]] = [[] for _ in cases]
    # Taking turns spreads a busy spell of the machine over all the cases.
    for _ in range(repeats):
        for (_, args, prepare), measured in zip(cases, costs, strict=True):
            if prepare:
                prepare()
            measured.append(_measure(folder, args))
    for (label, _, _), measured in zip(cases, costs, strict=True):
        yield _row(label, measured, costs[0])


def _scaled_input(source: Path, scratch: Path, scale: int) -> Iterator[str]:
    """Copies of every op, all with a rule; the ratios compare with a single copy."""
    costs = {}
    for copies in (1, scale):
        folder = scratch / f"copies{copies}"
        (folder / "rules").mkdir(parents=True)
        (folder / "rules/any_op.py").write_text(BODY)
        count = 0
        for name in FILES:
            entries = yaml.safe_load((source / name).read_bytes())
            copied = [_copy(entry, n) for n in range(copies) for entry in entries]
            # An alias would let the generator read less than the whole input.
            dumper = type("Plain", (yaml.SafeDumper,), {"ignore_aliases": lambda *_: 1})
            (folder / name).write_text(yaml.dump(copied, None, dumper, sort_keys=False))
            count += len(copied)
        for label in ("cold", "no change"):
            cost = costs[label, copies] = _measure(folder, GENERATE)
            title = f"{count:,} ops, all with rules: {label}"
            yield _row(title, [cost], [costs[label, 1]])


def _copy(entry: dict[str, Any], number: int) -> dict[str, Any]:
    renamed: dict[str, str] = {
        key: f"c{number}_{entry[key]}"
        for key in ("op", "backward_op", "backward", "forward", "invoke")
        if key in entry
    }
    infer_meta = {**entry.get("infer_meta", {}), "spmd_rule": "AnyOp"}
    return {**entry, **renamed, "infer_meta": infer_meta}


def _measure(folder: Path, args: tuple[str, ...]) -> Cost:
    variables = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": ""}
    variables["SPMDGEN_CACHE"] = str(folder / "cache")
    done = subprocess.run(
        [sys.executable, "-c", LAUNCHER, sys.executable, *args],
        cwd=folder,
        env=variables,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def _row(label: str, costs: list[Cost], bases: list[Cost]) -> str:
    """Each run is compared with the base of its own round."""
    seconds = median(cost.seconds for cost in costs)
    ratio = median(a.seconds / b.seconds for a, b in zip(costs, bases, strict=True))
    peak = max(cost.megabytes for cost in costs)
    return f"| {label} | {seconds:.2f} s | {ratio:.2f} x | {peak:.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yaml", type=Path, default=PADDLE_YAML, metavar="DIR")
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--scale", type=int, default=10, help="1 leaves out scaling")
    args = parser.parse_args()
    print(*run(args.yaml, args.repeats, args.scale), sep="\n")


if __name__ == "__main__":
    main()
