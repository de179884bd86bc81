"""The drawings and the collectives, against the devices' real pieces."""

import itertools
import re

import numpy as np
import pytest

from spmd import Mesh
from spmd.engine import received
from spmd.generator.tools.explain.collectives import steps
from spmd.generator.tools.explain.picture import grid
from spmd.generator.tools.spec_text import parse_tensors
from tests.specs import spec


def tensor(text, *mesh):
    return parse_tensors(text, Mesh(mesh))


@pytest.mark.parametrize(
    "text",
    ["5:1+0", "5x3:2,0", "5x3:-1,1+2", "3x4x5:0,1,2", "2x3x4x5:-1,2+0,-1,-1", "4x2x2"],
)
def test_each_device_is_drawn_in_the_block_that_it_holds(text):
    drawn = tensor(text, 2, 2, 2)
    (corner, *columns), *rows = grid(drawn)
    dims = [int(dim) for dim in re.findall(r"\d", corner)]
    coordinates, seen = list(drawn.mesh.coordinates()), []
    for label, *cells in rows:
        for column, cell in zip(columns, cells, strict=True):
            spans = [*filter(None, label.split(", ")), column]
            devices = range(8) if "..." in cell else map(int, cell.split())
            for device in devices:
                seen.append(device)
                cuts = [drawn.local_slices(coordinates[device])[dim] for dim in dims]
                assert spans == [
                    f"{c.start}:{c.stop}" if c.stop > c.start else "empty" for c in cuts
                ]
    assert sorted(seen) == list(range(8))


def test_partials_empty_pieces_and_unknown_sizes():
    assert grid(tensor("scalar:max@0", 2, 2))[1] == ["", "max(0,2) max(1,3)"]
    assert grid(tensor("1:0:sum@1,avg@2", 2, 2, 2)) == [
        ["dim 0", "0:1", "empty"],
        ["", "sum(avg(0,1),avg(2,3))", "sum(avg(4,5),avg(6,7))"],
    ]
    assert grid(tensor("?x?:-1,0", 2)) == [
        ["dim 0 \\ 1", "1 of 2", "2 of 2"],
        ["all", "0", "1"],
    ]


def test_a_large_mesh_is_abridged():
    rows = grid(tensor("1000x2000:0,1", 1000, 1000, 1000))
    assert len(rows) == 9 and rows[0][1:] == ["0:2", "2:4", "...", "1998:2000"]
    assert rows[-1][-1] == "999999000 999999001 ... 999999999"


@pytest.mark.parametrize(
    ("given", "wanted", "expected"),
    [
        ("S0,R", "S0,R", []),
        ("S0,R", "R,R", [("all-gather over 0", 32)]),
        ("S0,R", "S1,R", [("all-to-all over 0", 16)]),
        ("S0,S0", "R,S0", [("all-gather over 0 and all-to-all over 1", 24)]),
        ("P,R", "R,R", [("all-reduce over 0", 64)]),
        ("P,P", "S0,R", [("reduce-scatter over 0", 32), ("all-reduce over 1", 32)]),
        ("R,R", "S1,P", [("slice over 0", None), ("make partial over 1", None)]),
        ("S0,R", "P,R", [("all-gather over 0", 32), ("make partial over 0", None)]),
    ],
)
def test_collectives(given, wanted, expected):
    assert steps(spec((8, 8), given), spec((8, 8), wanted)) == expected


def test_a_mesh_dimension_of_one_device_needs_no_collective():
    assert steps(spec((8,), "S0,P", (1, 1)), spec((8,), "R,R", (1, 1))) == []


def test_the_sizes_add_up_to_the_policys_measure():
    uses = itertools.product(("R", "S0", "S1", "P", "P(avg)"), repeat=2)
    tensors = [spec((12, 12), ",".join(use), (2, 3)) for use in uses]
    for given, wanted in itertools.product(tensors, repeat=2):
        sizes = [step.elements for step in steps(given, wanted)]
        assert bool(sizes) == (given != wanted)
        assert all(size is None or size > 0 for size in sizes)
        assert np.isclose(sum(filter(None, sizes)), received(given, wanted))
