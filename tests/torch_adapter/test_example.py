import importlib.util
import re
import shutil

from tests.conftest import require
from tests.generating.workspace import python

from .conftest import EXAMPLE

torch = require("torch")


def test_one_command_generates_verifies_and_trains(tmp_path):
    folder = tmp_path / "an example"
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("generated"))
    done = python(folder / "run.py", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "2 sound, 0 unsound, 0 unverified" in done.stdout
    losses = re.findall(r"loss ([0-9.]+); loss and gradients match", done.stdout)
    assert len(losses) == 5 and losses == sorted(losses, key=float, reverse=True)
    assert "collectives in roi_align and its gradient: 0" in done.stdout


def test_the_kernels_are_roi_align_and_its_gradient():
    found = importlib.util.spec_from_file_location("kernels", EXAMPLE / "roi_ops.py")
    kernels = importlib.util.module_from_spec(found)
    found.loader.exec_module(kernels)
    # Bilinear samples of a ramp are exact: each bin gives the value at its centre.
    centres = torch.arange(8).double() + 0.5
    ramp = (10 * centres[:, None] + centres).expand(2, 1, 8, 8)
    x = (ramp * torch.tensor([1, -1]).view(2, 1, 1, 1)).requires_grad_()
    boxes = torch.tensor([[1, 2, 4, 10, 12]]).double()
    out = kernels.forward_kernel(x, boxes, 2, 0.5)
    assert out.tolist() == [[[[-32, -34], [-52, -54]]]]
    weights = torch.tensor([[[[1, 2], [3, 5]]]]).double()
    torch.testing.assert_close(
        kernels.backward_kernel(x, boxes, weights, 2, 0.5),
        torch.autograd.grad(out, x, weights)[0],
    )
