# Ops on shipped rules, which name their tensors unlike the catalogue.

- op : product
  args : (Tensor left, Tensor right, bool transpose_x = false, bool transpose_y = false)
  output : Tensor(result)
  infer_meta :
    spmd_rule : MatmulInferSpmd
  backward : product_grad

- op : normalize
  args : (Tensor h, Tensor gamma, Tensor beta, float epsilon = 1e-5, int begin_norm_axis = 1)
  output : Tensor(y), Tensor(mu), Tensor(sigma)
  optional : gamma, beta
  infer_meta :
    spmd_rule : LayerNormInferSpmd
  backward : normalize_grad

- op : step_
  args : (Tensor w, Tensor g, Tensor v, Tensor lr, Tensor w32, float mu = 0.9f)
  output : Tensor(w_new), Tensor(v_new), Tensor(w32_new)
  optional : w32, w32_new
  infer_meta :
    spmd_rule : MomentumInferSpmd

- op : pick
  args : (Tensor x, Tensor y, Tensor condition)
  output : Tensor(picked)
  infer_meta :
    spmd_rule : WhereInferSpmd

- op : join
  args : (Tensor[] parts, Scalar axis = 0)
  output : Tensor(whole)
  infer_meta :
    spmd_rule : ConcatInferSpmdDynamic

- op : thin
  args : (Tensor h, Tensor key, Scalar p = 0.5, bool is_test = false, str mode = "upscale_in_train", int seed = 0, bool fix_seed = false)
  output : Tensor(kept), Tensor(bits)
  optional : key
  infer_meta :
    spmd_rule : DropoutFwdInferSpmd

- op : look_up
  args : (Tensor ids, Tensor table, int64_t padding_idx = -1, bool sparse = false)
  output : Tensor(rows)
  infer_meta :
    spmd_rule : EmbeddingInferSpmdUnsupportVocabParallel
  backward : look_up_grad

- op : view
  args : (Tensor data, IntArray shape)
  output : Tensor(viewed)
  infer_meta :
    spmd_rule : ReshapeInferSpmd

- op : count
  args : (Tensor data)
  output : Tensor(n)
  infer_meta :
    spmd_rule : NumelInferSpmd
