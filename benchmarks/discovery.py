"""Discover the bodies of catalogue ops, and judge them against the hand-written ones.

``python -m benchmarks.discovery [OP...]`` prints a line for each op, and then the table.
Discovery gets three of an op's samples and its kernel, and never the shipped body. The
unseen calls are the op's other samples and variations of all of them, less any call that
discovery tried.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from spmd import Mesh, get_rule
from spmd.core.operands import leaves
from spmd.discover import Discovery, Request, discover
from spmd.discover.body.emitter import load
from spmd.discover.body.function import rule_with
from spmd.engine import strategies
from spmd.op import Op, Rule, op_of
from spmd.simulator.errors import BrokenSamples
from spmd.simulator.runner import Runner, Workers
from spmd.simulator.sample import Sample
from spmd.simulator.workers import Worker, run_all, usable_cores
from spmd.variations import Variant, Variations, read_examples
from spmd.variations.examples import by_kernel
from spmd.variations.validity import refuses
from spmd.verify.declarations import Declarations
from spmd.verify.driver import Settings
from spmd.verify.exploration import check_variant
from spmd.verify.lookup import samples_of

DRAW = Path(__file__).with_name("discovery_ops.txt")
EXAMPLES, UNSEEN = 3, 40


class Grade(NamedTuple):
    """``refused`` and ``poorer`` count unseen calls. A new string must be refused."""

    op: str
    seconds: float
    unseen: int = 0
    failure: str = ""  # why there is no body
    unsound: str = ""
    poorer: int = 0
    refused: int = 0
    new_strings: int = 0  # refused too, but not counted there

    @property
    def is_right(self) -> bool:
        return not (self.failure or self.unsound or self.poorer or self.refused)


def run() -> list[str]:
    families = {
        op: family for family, op in map(str.split, DRAW.read_text().splitlines())
    }
    outcomes = list(_measure_all(list(families), usable_cores()))
    others = [o for o in outcomes if families[o.op] != "elementwise"]
    return [
        f"| Measure | All {len(outcomes)} ops | The {len(others)} that are not elementwise |",
        "|---|---|---|",
        *(
            f"| {a} | {b} | {c} |"
            for (a, b), (_, c) in zip(_rows(outcomes), _rows(others))
        ),
    ]


def measure(name: str) -> Grade:
    rule = get_rule(name)
    every = samples_of(rule, Declarations())
    samples = max(by_kernel(every), key=len, default=every)
    given = random.Random(name).sample(samples, min(EXAMPLES, len(samples)))
    with Worker("paddle") as judge, Worker("paddle") as prober:
        workers = Workers(judge, prober)
        started = time.process_time()
        found = _discover(op_of(rule), given, workers)
        seconds = time.process_time() - started + sum(map(_seconds, workers))
        if not found.source:
            return Grade(name, seconds, failure=found.reason)
        discovered = rule_with(op_of(rule), load(found.source, "body"))
        calls = (v for v in _calls(samples, workers) if v.source() not in found.calls)
        unseen = list(itertools.islice(calls, UNSEEN))
        judged = _judge(op_of(rule), discovered, given, unseen, workers)
    return judged._replace(seconds=seconds)


def _discover(op: Op, given: Sequence[Sample], workers: Workers) -> Discovery:
    hidden = rule_with(op, lambda *tensors: None)
    calls = [sample.call for sample in given]
    options = replace(given[0].options, calls=calls.copy, kernel=given[0].kernel)
    request = Request(hidden, "body", compare=False, seconds=120)
    try:
        return discover(
            request, Declarations({op.name: [options]}), Settings(), workers
        )
    except BrokenSamples as error:
        return Discovery(reason=str(error))


def _seconds(worker: Worker) -> Any:
    """Its processor time, without that of any forerunner that a kernel crashed."""
    return next(worker.map(lambda _: time.process_time(), [None], 60))


def _calls(samples: Sequence[Sample], workers: Workers) -> Iterator[Variant]:
    own = read_examples(samples[0].op, [sample.call for sample in samples])
    yield from own[: UNSEEN // 2]
    yield from Variations(samples, Runner(workers, Settings.timeout), 1).walked(3)


def _judge(
    shipped: Op,
    rule: Rule,
    given: Sequence[Sample],
    unseen: Sequence[Variant],
    workers: Workers,
) -> Grade:
    op = op_of(rule)
    like = replace(given[0], op=op)
    shown = set().union(
        *map(_strings, read_examples(op, [sample.call for sample in given]))
    )
    offered = functools.partial(_placements, ignored=like.options.ignore)
    unsound, poorer, refused, new_strings = "", 0, 0, 0
    for variant in unseen:
        if refuses(replace(variant, op=op)):
            is_new = not _strings(variant) <= shown
            refused, new_strings = refused + (not is_new), new_strings + is_new
            continue
        report = check_variant(rule, like, variant, Settings(), workers)
        if report and report.status == "unsound":
            # Where the shipped body fails too, the call is random or invalid.
            theirs = check_variant(
                get_rule(op.name), given[0], variant, Settings(), workers
            )
            if theirs is None or theirs.status == "unsound":
                continue
            unsound = unsound or f"{variant.source()}: {report.reason}"
        else:
            poorer += not offered(shipped, variant) <= offered(op, variant)
    return Grade(op.name, 0, len(unseen), "", unsound, poorer, refused, new_strings)


def _strings(variant: Variant) -> set[tuple[int, str]]:
    return {
        (n, value) for n, value in enumerate(variant.values) if isinstance(value, str)
    }


def _placements(op: Op, variant: Variant, ignored: Sequence[str]) -> set[object]:
    """Every strategy on two devices, but for those that split a dimension of size 1."""
    call = op.bind(variant.specs(Mesh((2,))))
    found: set[object] = {"stated"} if call.stated else set()  # no notation equals it
    for answer in strategies(call):
        pairs = zip(op.signature.outputs, answer.outputs)
        specs = leaves(
            [*answer.inputs, *(e for o, e in pairs if o.name not in ignored)]
        )
        if not any(
            axes and 0 <= size < 2 for s in specs for size, axes in zip(s.shape, s.dims)
        ):
            found.add(tuple(spec.placement for spec in specs))
    return found


def _measure_all(names: Sequence[str], jobs: int) -> Iterator[Grade]:
    for outcome in run_all(measure, names, jobs, ["paddle"]):
        faults = {k: v for k, v in list(outcome._asdict().items())[3:] if v}
        print(
            f"{outcome.op}: {outcome.seconds:.1f} s, {outcome.unseen} unseen calls",
            faults or "",
            flush=True,
        )
        yield outcome


def _rows(outcomes: Sequence[Grade]) -> Iterator[tuple[str, str]]:
    counts = {
        "Sound, and keeps every strategy": [o.is_right for o in outcomes],
        "The same, with no new string refused": [
            o.is_right and not o.new_strings for o in outcomes
        ],
        "Sound, but refuses a call or lacks a strategy": [
            not (o.is_right or o.failure or o.unsound) for o in outcomes
        ],
        "No body": [bool(o.failure) for o in outcomes],
        "Unsound": [bool(o.unsound) for o in outcomes],
    }
    for label, flags in counts.items():
        yield label, f"{sum(flags)} ({sum(flags) / len(flags):.0%})"
    yield "Median processor time", f"{statistics.median(o.seconds for o in outcomes):.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="default: the draw")
    if ops := parser.parse_args().ops:
        rows = _rows(list(_measure_all(ops, usable_cores())))
        print(*(f"{label}: {value}" for label, value in rows), sep="\n")
    else:
        print(*run(), sep="\n")


if __name__ == "__main__":
    main()
