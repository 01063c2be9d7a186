#include "backends/simd/int8/compilers.h"

#include "backends/simd/int8/stored_bytes.h"
#include "backends/simd/lowering/lower_int8.h"

namespace lanewise {
namespace simd_int8 {
namespace {

class PlanningKernel final : public Kernel {
 public:
  explicit PlanningKernel(std::function<Task(const OpCall&, int)> plan) : plan_(std::move(plan)) {}
  Task plan(const OpCall& call, int threads) const override { return plan_(call, threads); }

 private:
  std::function<Task(const OpCall&, int)> plan_;
};

struct Compiler {
  std::string_view op;
  KernelPtr (*compile)(const Request&);
  bool takes_reals = false;
};

constexpr Compiler kCompilers[] = {
    {"QuantizedConv", compile_gemm},
    {"QuantizedConvTranspose", compile_gemm},
    {"QuantizedMatMul", compile_gemm},
    {"QuantizedAdd", compile_binary},
    {"QuantizedSub", compile_binary},
    {"QuantizedMul", compile_binary},
    {"Lookup", compile_lookup},
    {"Quantize", compile_quantize, true},
    {"Dequantize", compile_dequantize},
    {"DynamicQuantize", compile_dynamic_quantize, true},
    {"MaxPool", compile_pool},
    {"QuantizedAveragePool", compile_pool},
    {"QuantizedMean", compile_reduction},
    {"QuantizedSum", compile_reduction},
    {"ArgMax", compile_argmax},
    {"ArgMin", compile_argmax},
    {"QuantizedSoftmax", compile_softmax},
    {"QuantizedResize", compile_resize},
};

}  // namespace

KernelPtr kernel_of(std::function<Task(const OpCall&, int)> plan) {
  return std::make_unique<PlanningKernel>(std::move(plan));
}

}  // namespace simd_int8

KernelPtr compile_int8(const Graph& graph, const Node& node, const SimdSettings& settings) {
  const simd_int8::Request request{graph, node, settings};
  for (const simd_int8::Compiler& compiler : simd_int8::kCompilers) {
    if (!node.is(compiler.op)) continue;
    return compiler.takes_reals || simd_int8::is_byte(request.input(0).type) ? compiler.compile(request) : nullptr;
  }
  return nullptr;
}

}  // namespace lanewise
