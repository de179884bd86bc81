- op: linear
  args: (Tensor x, Tensor weight, Tensor bias)
  output: Tensor(out)
  optional: bias
  infer_meta:
    spmd_rule: Linear
  backward: linear_grad

- op: fold
  args: (Tensor x, str how, str along = "rows")
  output: Tensor(out)
  infer_meta:
    spmd_rule: Fold

- op: twice
  args: (Tensor x)
  output: Tensor(out)
  infer_meta:
    spmd_rule: Twice

- op: halves
  args: (Tensor x)
  output: Tensor[](both){2}, Tensor(total)
  infer_meta:
    spmd_rule: Halves
