// An ordinary custom op. Only the two SetInferSpmdFn lines know about sharding.
#include <cmath>
#include <vector>

#include "cpp/rules.h"
#include "paddle/phi/api/ext/op_meta_info.h"
#include "paddle/phi/api/ext/spmd_infer.h"
#include "paddle/phi/api/include/api.h"

using paddle::Tensor;
using paddle::experimental::full_like;

static float InverseRms(const float* row, int64_t width, float epsilon) {
  float squares = 0;
  for (int64_t h = 0; h < width; ++h) squares += row[h] * row[h];
  return 1 / std::sqrt(squares / width + epsilon);
}

std::vector<Tensor> Forward(const Tensor& x, const Tensor& weight, float epsilon) {
  Tensor out = full_like(x, 0);
  const int64_t width = weight.numel();
  const float* w = weight.data<float>();
  for (int64_t start = 0; start < x.numel(); start += width) {
    const float* row = x.data<float>() + start;
    const float scale = InverseRms(row, width, epsilon);
    for (int64_t h = 0; h < width; ++h) out.data<float>()[start + h] = row[h] * scale * w[h];
  }
  return {out};
}

std::vector<Tensor> Backward(const Tensor& x, const Tensor& weight,
                             const Tensor& out_grad, float epsilon) {
  Tensor x_grad = full_like(x, 0), weight_grad = full_like(weight, 0);
  const int64_t width = weight.numel();
  const float* w = weight.data<float>();
  for (int64_t start = 0; start < x.numel(); start += width) {
    const float* row = x.data<float>() + start;
    const float* grad = out_grad.data<float>() + start;
    const float scale = InverseRms(row, width, epsilon);
    float mean = 0;
    for (int64_t h = 0; h < width; ++h) mean += grad[h] * w[h] * row[h] / width;
    for (int64_t h = 0; h < width; ++h) {
      x_grad.data<float>()[start + h] = scale * (grad[h] * w[h] - row[h] * mean * scale * scale);
      weight_grad.data<float>()[h] += grad[h] * row[h] * scale;
    }
  }
  return {x_grad, weight_grad};
}

using Shape = std::vector<int64_t>;
std::vector<Shape> OutShape(const Shape& x, const Shape&) { return {x}; }
std::vector<phi::DataType> OutType(phi::DataType x, phi::DataType) { return {x}; }

PD_BUILD_OP(my_rms_norm)
    .Inputs({"x", "weight"})
    .Outputs({"out"})
    .Attrs({"epsilon: float"})
    .SetKernelFn(PD_KERNEL(Forward))
    .SetInferShapeFn(PD_INFER_SHAPE(OutShape))
    .SetInferDtypeFn(PD_INFER_DTYPE(OutType))
    .SetInferSpmdFn(PD_INFER_SPMD_RULE(phi::distributed::MyRmsNormInferSpmd));

PD_BUILD_GRAD_OP(my_rms_norm)
    .Inputs({"x", "weight", paddle::Grad("out")})
    .Outputs({paddle::Grad("x"), paddle::Grad("weight")})
    .Attrs({"epsilon: float"})
    .SetKernelFn(PD_KERNEL(Backward))
    .SetInferSpmdFn(PD_INFER_SPMD_RULE(phi::distributed::MyRmsNormGradInferSpmd));
