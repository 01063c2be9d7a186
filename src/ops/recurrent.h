#pragma once

#include "ops/op.h"

namespace lanewise {

/// The functions that ONNX allows in a recurrent layer. Importers fill in each one's default alpha and beta.
enum class Activation : uint8_t {
  kSigmoid,
  kTanh,
  kRelu,
  kAffine,
  kLeakyRelu,
  kThresholdedRelu,
  kScaledTanh,
  kHardSigmoid,
  kElu,
  kSoftsign,
  kSoftplus,
};

}  // namespace lanewise
