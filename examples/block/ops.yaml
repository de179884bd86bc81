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
  args: (Tensor q, Tensor k, Tensor v, int window)
  output: Tensor(out)
  infer_meta:
    spmd_rule: BlockAttend

- op: project_out
  args: (Tensor x, Tensor wo)
  output: Tensor(out)
  infer_meta:
    spmd_rule: BlockProjectOut

- op: causal_conv
  args: (Tensor x, Tensor taps)
  output: Tensor(out)
  infer_meta:
    spmd_rule: BlockCausalConv

- op: dropout
  args: (Tensor x, Tensor key, float rate)
  output: Tensor(out), Tensor(kept)
  optional: key
  infer_meta:
    spmd_rule: BlockDropout

- op: unembed
  args: (Tensor x, Tensor table)
  output: Tensor(logits)
  infer_meta:
    spmd_rule: BlockUnembed

- op: score
  args: (Tensor logits, Tensor labels, int start = 0)
  output: Tensor(lse), Tensor(picked)
  infer_meta:
    spmd_rule: BlockScore

- op: mean_loss
  args: (Tensor lse, Tensor picked, Tensor labels, int padding = -1)
  output: Tensor(mean), Tensor(count)
  infer_meta:
    spmd_rule: BlockMeanLoss

- op: momentum
  args: (Tensor weight, Tensor velocity, Tensor gradient, float rate)
  output:
  infer_meta:
    spmd_rule: BlockMomentum
