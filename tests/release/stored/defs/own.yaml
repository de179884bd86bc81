# Ops with bodies of their own.

- op : dense
  args : (Tensor x, Tensor weight, Tensor bias)
  output : Tensor(out)
  optional : bias
  infer_meta :
    spmd_rule : Dense
  backward : dense_grad

- op : pair_sum
  args : (Tensor[] xs, Tensor like, float lambda = 0.5f)
  output : Tensor(out), Tensor(width), Tensor(saved)
  infer_meta :
    spmd_rule : PairSum

- op : peak
  args : (Tensor x)
  output : Tensor(out)
  infer_meta :
    spmd_rule : Peak
  backward : peak_grad

- op : fold_rows
  args : (Tensor x, IntArray shape)
  output : Tensor(out)
  infer_meta :
    spmd_rule : FoldRows

- op : copy_all
  args : (Tensor[] xs)
  output : Tensor[](outs){xs.size()}
  infer_meta :
    spmd_rule : CopyAll

- op : unwritten
  args : (Tensor x)
  output : Tensor(out)
  infer_meta :
    spmd_rule : Unwritten
