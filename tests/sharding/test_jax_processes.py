"""``spmd.jax`` on two processes of one device each. Run as a program, this file is one of them."""

import functools
import socket
import subprocess
import sys

import numpy as np
import pytest

from spmd import SpmdError, get_rule
from tests.conftest import ROOT, require


def test_arrays_that_differ_between_processes_are_refused():
    require("jax")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    command = [sys.executable, "-m", __name__, address]
    ranks = [
        subprocess.Popen([*command, rank], cwd=ROOT, stderr=subprocess.PIPE, text=True)
        for rank in "01"
    ]
    try:
        for rank in ranks:
            errors = rank.communicate(timeout=200)[1]
            assert rank.returncode == 0, errors
    finally:
        for rank in ranks:
            rank.kill()


def join(address, rank):
    import jax
    from jaxlib import _jax

    # Gloo would listen on the address of the machine's name.
    _jax.make_gloo_tcp_collectives = functools.partial(
        _jax.make_gloo_tcp_collectives, hostname="127.0.0.1"
    )
    jax.distributed.initialize(address, 2, rank, coordinator_bind_address=address)


def work(rank):
    import jax

    from spmd.jax import sharded

    rows = jax.NamedSharding(jax.make_mesh((2,), ("rows",)), jax.P("rows"))
    whole = np.arange(8.0).reshape(4, 2)
    x = jax.make_array_from_callback(whole.shape, rows, whole.__getitem__)
    add = sharded(get_rule("add"), lambda x, y: x + y, check=True)

    def captures(y):
        return jax.jit(lambda x: add(x, y))(x)

    for function in (functools.partial(add, x), captures):
        mine = function(np.ones(2)).addressable_data(0)
        np.testing.assert_array_equal(mine, whole[2 * rank : 2 * rank + 2] + 1)
        for y in (np.full(2, rank), jax.numpy.full(2, rank)):
            with pytest.raises(
                SpmdError, match="add: 'y' .* differs between processes"
            ):
                function(y)
    with pytest.raises(SpmdError, match="sin.* fails its check"):
        sharded(get_rule("sin"), lambda x: x - x[0], check=True)(x)


if __name__ == "__main__":
    join(sys.argv[1], int(sys.argv[2]))
    work(int(sys.argv[2]))
