"""Discover a fused kernel's body in memory, and judge it."""

from spmd.discover import Request, discover
from spmd.discover.body.emitter import load
from spmd.discover.body.function import rule_with
from spmd.discover.shipped import offered
from spmd.op import op_of
from spmd.simulator.runner import Workers
from spmd.simulator.sample import Samples
from spmd.simulator.workers import Worker
from spmd.variations import read_examples
from spmd.verify import verify
from spmd.verify.declarations import Declarations
from spmd.verify.driver import Settings
from tests.adhoc import make_rule


def discovered(signature, kernel, examples, **options):
    rule = make_rule(signature, lambda *tensors: None)
    declared = Declarations({op_of(rule).name: [Samples(examples.copy, kernel)]})
    with Worker() as judge, Worker() as prober:
        found = discover(
            Request(rule, "body", **options),
            declared,
            Settings(),
            Workers(judge, prober),
        )
    return found, found.source and rule_with(op_of(rule), load(found.source, "body"))


def lost(rule, fused):
    """The reference's strategies that ``rule`` lacks on the unseen calls."""
    reference = op_of(make_rule(fused.signature, fused.reference))
    for call in read_examples(reference, fused.unseen):
        wanted, found = (offered(op, call, 2) for op in (reference, op_of(rule)))
        placements = {inputs for inputs, *_ in found or ()}
        yield from (inputs for inputs, *_ in wanted if inputs not in placements)


def verdict(rule, fused):
    return verify(rule, fused.unseen, kernel=fused.kernel, limit=20)
