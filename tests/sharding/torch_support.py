"""What the checks of DTensor share."""

import contextlib

import torch
from torch.distributed.tensor import (
    Replicate,
    distribute_tensor,
)
from torch.distributed.tensor.debug import CommDebugMode
from torch.testing import assert_close

from spmd.torch import sharded

from .cases import DENSE, dense
from .in_torch import device_mesh

R = Replicate()


def pair(shape, *placements):
    """A tensor that needs a gradient: whole, and distributed."""
    torch.manual_seed(sum(shape))
    whole = torch.randn(shape, dtype=torch.float64)
    mesh = device_mesh((2,) * len(placements))
    placed = distribute_tensor(whole.clone(), mesh, placements, src_data_rank=None)
    return whole.requires_grad_(), placed.requires_grad_()


def agree(function, reference, *pairs):
    """Compare the output and the gradients, and return them as they are placed."""
    found = []
    for run, tensors in zip((reference, function), zip(*pairs)):
        out = run(*tensors)
        found.append([out, *torch.autograd.grad(out.sin().sum(), tensors)])
    assert_close([tensor.full_tensor() for tensor in found[1]], found[0])
    return found[1]


@contextlib.contextmanager
def collectives(count):
    with CommDebugMode() as mode:
        yield
    assert mode.get_total_counts() == count, mode.get_comm_counts()


def linear(**options):
    return sharded(DENSE, lambda *tensors: dense(torch, *tensors), **options)
