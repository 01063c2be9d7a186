#pragma once

#include "ops/standard/recurrent.h"
#include "quant/quantization.h"

namespace lanewise {

/// The scales and zero points of the columns of one of a DynamicQuantizedLSTM's matrices.
QuantizationPtr quantization_of(const Node& node, const RecurrentLayer& layer, const RecurrentMatrix& matrix);

}  // namespace lanewise
