import pytest

from spmd.simulator.runner import Workers
from spmd.simulator.sample import Samples
from spmd.simulator.workers import Worker
from spmd.verify.check import check
from spmd.verify.declarations import Declarations
from spmd.verify.driver import Settings


@pytest.fixture(scope="module")
def verdict():
    """Verify an op named ``f`` on its samples alone, in a worker that the module shares."""
    worker = Worker()

    def verdict(rule, kernel, *calls, settings=None, **options):
        nonlocal worker
        if worker.is_near:  # it stays so once a kernel could not be sent to it
            worker.close()
            worker = Worker()
        declared = Declarations({"f": [Samples(list(calls).copy, kernel, **options)]})
        chosen = Settings(**{"limit": 8, "explore": False, **(settings or {})})
        return check(rule, declared, chosen, Workers(worker, worker))

    yield verdict
    worker.close()
