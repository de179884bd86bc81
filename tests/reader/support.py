from spmd.generator.diagnostics import Diagnostics
from spmd.generator.reader import Source, read_ops

CLEAN = """\
- op : pool
  args : (Tensor x, Tensor mask, float scale = 0.5f, str mode = "avg")
  output : Tensor(out), Tensor[](rest){x.size()}
  infer_meta :
    func : PoolInferMeta
    spmd_rule : PoolInferSpmd
  optional : mask, rest
  backward : pool_grad

- op : abs
  args : (Tensor x)
  output : Tensor
  infer_meta :
    spmd_rule : Unary
"""


def read(content):
    """The ops and the diagnostics of one file."""
    data = content.encode() if isinstance(content, str) else content
    diagnostics = Diagnostics()
    return (
        read_ops([Source("ops.yaml", data, "forward")], diagnostics),
        diagnostics.items,
    )


def read_clean(content):
    ops, problems = read(content)
    assert problems == []
    return ops


def entry(name="f", args="(Tensor x)", output="Tensor"):
    return f"- op : {name}\n  args : {args}\n  output : {output}\n"


def edited(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new, 1)
