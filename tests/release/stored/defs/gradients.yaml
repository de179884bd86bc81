- backward_op : dense_grad
  forward : dense(Tensor x, Tensor weight, Tensor bias) -> Tensor(out)
  args : (Tensor x, Tensor weight, Tensor bias, Tensor out_grad)
  output : Tensor(x_grad), Tensor(weight_grad), Tensor(bias_grad)
  optional : bias
  infer_meta :
    spmd_rule : DenseGrad

- backward_op : peak_grad
  forward : peak(Tensor x) -> Tensor(out)
  args : (Tensor x, Tensor out_grad)
  output : Tensor(x_grad)

- backward_op : product_grad
  forward : product(Tensor left, Tensor right, bool transpose_x, bool transpose_y) -> Tensor(result)
  args : (Tensor left, Tensor right, Tensor result_grad, bool transpose_x = false, bool transpose_y = false)
  output : Tensor(left_grad), Tensor(right_grad)
  infer_meta :
    spmd_rule : MatmulGradInferSpmd

- backward_op : normalize_grad
  forward : normalize(Tensor h, Tensor gamma, Tensor beta, float epsilon, int begin_norm_axis) -> Tensor(y), Tensor(mu), Tensor(sigma)
  args : (Tensor h, Tensor gamma, Tensor beta, Tensor mu, Tensor sigma, Tensor y_grad, float epsilon = 1e-5, int begin_norm_axis = 1)
  output : Tensor(h_grad), Tensor(gamma_grad), Tensor(beta_grad)
  optional : gamma, beta
  infer_meta :
    spmd_rule : LayerNormGradInferSpmd

- backward_op : look_up_grad
  forward : look_up(Tensor ids, Tensor table, int64_t padding_idx, bool sparse) -> Tensor(rows)
  args : (Tensor ids, Tensor table, Tensor rows_grad, int64_t padding_idx = -1, bool sparse = false)
  output : Tensor(table_grad)
  infer_meta :
    spmd_rule : EmbeddingGradInferSpmd
