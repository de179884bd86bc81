- op: embed
  args: (Tensor table, Tensor ids, int start = 0)
  output: Tensor(out)
  infer_meta:
    spmd_rule: BlockEmbed

- op: rms_norm
  args: (Tensor x, Tensor scale, float epsilon = 1e-6)
  output: Tensor(out)
  infer_meta:
    spmd_rule: BlockRmsNorm

- op: project_in
  args: (Tensor x, Tensor wq, Tensor wk, Tensor wv)
  output: Tensor(q), Tensor(k), Tensor(v)
  infer_meta:
    spmd_rule: BlockProjectIn

- op: attend
  args: (Tensor q, Tensor k, Tensor v)
  output: Tensor(out)
  infer_meta:
    spmd_rule: BlockAttend

- op: project_out
  args: (Tensor x, Tensor wo)
  output: Tensor(out)
  infer_meta:
    spmd_rule: BlockProjectOut

- op: squared_error
  args: (Tensor x, Tensor target)
  output: Tensor(out)
  infer_meta:
    spmd_rule: BlockSquaredError
