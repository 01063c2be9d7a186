#include "ops/quantized/ops.h"

namespace lanewise {

OpRef quantized_form(OpRef op) {
  using namespace ops;
  for (const OpRef each : std::initializer_list<OpRef>{
           QuantizedAdd, QuantizedSub, QuantizedMul, QuantizedPRelu, QuantizedConv, QuantizedConvTranspose,
           QuantizedMatMul, QuantizedMean, QuantizedSum, QuantizedSoftmax, QuantizedAveragePool, QuantizedResize}) {
    if (op == *each->float_form) return each;
  }
  return {};
}

}  // namespace lanewise
