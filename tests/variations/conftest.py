import pytest

import spmd.verify
from spmd.op import op_of
from spmd.simulator.runner import Workers
from spmd.simulator.sample import Samples
from spmd.simulator.workers import Worker
from spmd.verify.check import check
from spmd.verify.declarations import Declarations
from spmd.verify.driver import Settings


@pytest.fixture(scope="package")
def explored():
    """Verify a rule on its calls."""
    with Worker() as worker:

        def run(rule, kernel, *calls, **options):
            samples = {op_of(rule).name: [Samples(calls.__iter__, kernel)]}
            settings = Settings(**{"misses": False, "explore": True, **options})
            return check(rule, Declarations(samples), settings, Workers(worker, worker))

        yield run


def pasted(line):
    return eval(line.removeprefix("yield "), dict(vars(spmd.verify)))
