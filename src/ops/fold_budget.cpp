#include "ops/fold_budget.h"

#include <utility>

#include "base/limits.h"
#include "graph/constant.h"

namespace lanewise {
namespace {

constinit thread_local FoldBudget* current_budget = nullptr;

}  // namespace

FoldBudget::FoldBudget() : outer_(std::exchange(current_budget, this)) {}

FoldBudget::~FoldBudget() { current_budget = outer_; }

FoldBudget* FoldBudget::current() { return current_budget; }

bool FoldBudget::take(int64_t input_bytes, int64_t largest_input_bytes, int64_t output_bytes) {
  if (output_bytes <= largest_input_bytes + Constant::kSmallBytes) return true;
  // Widening or joining weights is no growth that the file's size did not announce: 2-bit ones grow 16 times.
  if (output_bytes <= 4 * input_bytes && output_bytes <= 16 * file_bytes) return true;
  const int64_t growth = output_bytes - largest_input_bytes;
  if (growth > limits::kMaxFoldedBytes || growth_ + growth > limits::kMaxFoldedBytesPerLoad) return false;
  growth_ += growth;
  return true;
}

}  // namespace lanewise
