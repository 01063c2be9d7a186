#include "passes/stored_matrix.h"

#include <algorithm>

#include "ops/derivation.h"
#include "ops/quantized/ops.h"
#include "ops/standard/ops.h"
#include "ops/standard/transpose.h"

namespace lanewise {
namespace {

/// Smaller matrices are widened at load, since they take no room to speak of.
constexpr int64_t kMinNarrowElements = 16 << 10;

/// Takes the scales and the zero point, if the columns share the latter.
bool undo_dequantizing(const Derivation& step, StoredMatrix& matrix) {
  if (size_of(step.inputs[0]->type()) != 1 || step.node.attributes[attr::block_size] != 0) return false;
  const Tensor scales = step.inputs[1]->load();
  if (scales.count() != 1 && resolve_axis(step.node.attributes[attr::scale_axis], 2) != (matrix.is_by_column ? 0 : 1))
    return false;
  const bool has_zeros = step.inputs.size() > 2 && step.inputs[2];
  const std::vector<int64_t> zeros = has_zeros ? step.inputs[2]->load().to_ints() : std::vector<int64_t>{0};
  if (std::ranges::count(zeros, zeros[0]) != std::ssize(zeros) || zeros[0] < INT8_MIN || zeros[0] > UINT8_MAX)
    return false;
  matrix.scales = scales;
  matrix.zero_point = static_cast<int32_t>(zeros[0]);
  return true;
}

}  // namespace

ConstantPtr halves_behind(const Constant& constant) {
  const Derivation* step = constant.derivation();
  const bool widens = step && step->node.is(ops::Cast) && constant.type() == ElementType::kFloat32 &&
                      step->inputs[0]->type() == ElementType::kFloat16;
  return widens ? step->inputs[0] : nullptr;
}

StoredMatrix StoredMatrix::behind(const ConstantPtr& weights, bool transpose_b, bool may_be_narrow) {
  StoredMatrix matrix{weights, transpose_b};
  may_be_narrow &= weights->shape().count() >= kMinNarrowElements;
  while (const Derivation* step = matrix.elements->derivation()) {
    if (step->node.is(ops::Transpose)) {
      matrix.is_by_column ^= resolve_permutation(step->node.attributes, 2)[0] == 1;
    } else {
      if (!may_be_narrow || matrix.is_narrow()) break;
      if (step->node.is(ops::DequantizeLinear) ? !undo_dequantizing(*step, matrix) : !halves_behind(*matrix.elements))
        break;
    }
    matrix.elements = ConstantPtr(step->inputs[0]);
  }
  return matrix;
}

}  // namespace lanewise
