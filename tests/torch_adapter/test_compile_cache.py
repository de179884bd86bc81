"""The disk cache of torch.compile, when an op is registered with another body."""

from tests.conftest import ROOT, require
from tests.generating.workspace import python

PROGRAM = """
import sys

import torch
from torch._dynamo.utils import counters
from torch.distributed.tensor import DTensor, Shard, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore

import spmd.torch
from tests.adhoc import described


@torch.library.custom_op("cached::width", mutates_args=())
def width(x: torch.Tensor) -> torch.Tensor:
    return torch.full_like(x, x.shape[0])


width.register_fake(torch.empty_like)
torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
x = DTensor.from_local(torch.zeros(4), init_device_mesh("cpu", (2,)), [Shard(0)])
for whole in sys.argv[1:]:
    rule = described("width(Tensor x) -> Tensor out", "a->a", whole=whole)
    spmd.torch.register(rule, width)
    out = torch.compile(lambda x: width(x))(x)
    print(out.to_local()[0].item(), counters["aot_autograd"]["autograd_cache_hit"])
"""


def test_a_mended_body_is_compiled_anew_and_an_unchanged_one_is_not(tmp_path):
    require("torch")
    program = tmp_path / "program.py"
    program.write_text(PROGRAM)
    done = python(
        program,
        *("", "a", ""),
        PYTHONPATH=str(ROOT),
        TORCHINDUCTOR_CACHE_DIR=str(tmp_path / "cache"),
        TORCHINDUCTOR_COMPILE_THREADS="1",
    )
    assert done.stdout.splitlines() == ["4.0 0", "8.0 0", "4.0 1"], done.stderr
