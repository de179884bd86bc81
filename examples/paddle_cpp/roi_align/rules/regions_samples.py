"""The answers from which cpp/test_roi_align_rule.py is written."""

from collections.abc import Iterator

from spmd.verify import answer, answers

BINS = "pooled_height=7, pooled_width=7"


@answers("roi_align")
def forward() -> Iterator[object]:
    yield answer(f"x=[1,8,32,32] S1, boxes=[5,4] R, {BINS}", outputs="out=[5,8,7,7] S1")
    yield answer(
        f"x=[2,8,32,32] S1,S2, boxes=[5,4] R,R, boxes_num=[2] R,S0, {BINS}",
        inputs="x=S1,R, boxes_num=R,R",
        outputs="out=[5,8,7,7] S1,R",
    )


@answers("roi_align_grad")
def backward() -> Iterator[object]:
    yield answer(
        f"x=[1,8,32,32] S1, boxes=[5,4] R, out_grad=[5,8,7,7] R, {BINS},"
        " spatial_scale=0.25, sampling_ratio=2, aligned=True",
        inputs="out_grad=S1",
        outputs="x_grad=[1,8,32,32] S1",
    )
