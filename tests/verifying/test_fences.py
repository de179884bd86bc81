"""A kernel that reads past a tensor's end gets no verdict."""

import ctypes

import numpy as np
import pytest

from spmd.verify import call, floats, verify
from tests.adhoc import described
from tests.conftest import require

torch, paddle = map(require, ("torch", "paddle"))


def unchecked_lookup(table, ids):
    """As a compiled kernel does it."""
    address = table.ctypes.data if isinstance(table, np.ndarray) else table.data_ptr()
    return np.array(
        [ctypes.c_double.from_address(address + 8 * i).value for i in ids.tolist()]
    )


def in_torch(table: "torch.Tensor", ids):
    return unchecked_lookup(table, ids)


def in_paddle(table: "paddle.Tensor", ids):
    return unchecked_lookup(table, ids)


@pytest.mark.parametrize("kernel", [unchecked_lookup, in_torch, in_paddle])
def test_a_read_past_a_tensors_end_is_noticed(kernel):
    rule = described("f(Tensor table, Tensor ids) -> Tensor out", "v,t->t")
    for last, status in (4, "sound"), (5, "unverified"):
        calls = [call(floats(5), np.array([0, 3, 1, last]))]
        report = verify(rule, calls, kernel=kernel, explore=False, limit=4)
        assert report.status == status, report
    assert "reads memory outside its tensors" in report.reason
