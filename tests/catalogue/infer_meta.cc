// Calls the InferMeta functions of Paddle's wheel, for infer_meta.py.
//
// Python cannot reach them itself: its bindings refuse an op that has no CPU kernel.
#include <deque>
#include <iomanip>
#include <sstream>

#include "paddle/fluid/pir/dialect/operator/utils/op_yaml_info_util.h"
#include "paddle/phi/core/dense_tensor.h"
#include "paddle/phi/core/infermeta_utils.h"

namespace {

using namespace paddle::dialect;
using OpInfo = std::tuple<std::vector<OpInputInfo>, std::vector<OpAttributeInfo>,
                          std::vector<OpOutputInfo>, OpRunTimeInfo, std::string>;

std::string reply;

template <typename T>
T One(std::istream& words) {
  T value;
  words >> value;
  return value;
}

template <typename T>
std::vector<T> Several(std::istream& words) {
  std::vector<T> values(One<size_t>(words));
  for (T& value : values) words >> value;
  return values;
}

phi::DataType Type(std::istream& words) {
  return static_cast<phi::DataType>(One<int>(words));
}

phi::Attribute Attribute(const std::string& type, std::istream& words) {
  if (type == "Bool") return One<bool>(words);
  if (type == "Int32") return One<int>(words);
  if (type == "Int64") return One<int64_t>(words);
  if (type == "Float") return One<float>(words);
  if (type == "Double") return One<double>(words);
  if (std::string text; type == "Str" && words >> std::quoted(text)) return text;
  if (type == "Int32[]") return Several<int>(words);
  if (type == "Int64[]") return Several<int64_t>(words);
  if (type == "Float[]") return Several<float>(words);
  if (type == "Double[]") return Several<double>(words);
  if (type == "Scalar(int)") return phi::Scalar(One<int64_t>(words));
  if (type == "Scalar(float)") return phi::Scalar(One<double>(words));
  if (type == "IntArray") return phi::IntArray(Several<int64_t>(words));
  if (type == "DataType") return Type(words);
  throw std::invalid_argument("infer_meta.cc cannot pass a " + type);
}

}  // namespace

// A line for each argument, each output, and each parameter of the InferMeta function.
extern "C" const char* describe(OpInfo (*get_op_info)()) {
  const auto [inputs, attributes, outputs, runtime, name] = get_op_info();
  std::ostringstream lines;
  for (const auto& a : inputs) lines << "argument " << a.name << ' ' << a.type_name << '\n';
  for (const auto& a : attributes) lines << "argument " << a.name << ' ' << a.type_name << '\n';
  for (const auto& o : outputs) lines << "output " << o.name << ' ' << o.type_name << '\n';
  for (const auto& p : runtime.infer_meta_param) lines << "parameter " << p << " -\n";
  return (reply = lines.str()).c_str();
}

// A line for each output tensor, with its rank (-1 if unset) and sizes; or "!" and an error.
extern "C" const char* infer(void (*infer_meta)(phi::InferMetaContext*), const char* call) try {
  std::istringstream words(call);
  std::deque<phi::DenseTensor> inputs, outputs;
  phi::InferMetaContext context;
  for (std::string kind; words >> kind;) {
    if (kind == "inputs") {
      paddle::small_vector<phi::MetaTensor, phi::kInputSmallVectorSize> tensors;
      for (int count = One<int>(words); count > 0; --count) {
        phi::MetaTensor& tensor = tensors.emplace_back(&inputs.emplace_back());
        tensor.set_dtype(Type(words));
        tensor.set_dims(common::make_ddim(Several<int64_t>(words)));
      }
      if (tensors.empty()) tensors.emplace_back();  // an absent optional
      context.EmplaceBackInputs(tensors);
    } else if (kind == "outputs") {
      paddle::small_vector<phi::MetaTensor, phi::kOutputSmallVectorSize> tensors;
      for (int count = One<int>(words); count > 0; --count) {
        tensors.emplace_back(&outputs.emplace_back());
      }
      if (tensors.empty()) tensors.emplace_back();
      context.EmplaceBackOutputs(tensors);
    } else {
      context.EmplaceBackAttr(Attribute(kind, words));
    }
  }
  infer_meta(&context);
  std::ostringstream lines;
  for (const auto& output : outputs) {
    lines << output.dims().size();
    for (int i = 0; i < output.dims().size(); ++i) lines << ' ' << output.dims()[i];
    lines << '\n';
  }
  return (reply = lines.str()).c_str();
} catch (const std::exception& error) {
  return (reply = std::string("!") + error.what()).c_str();
}
