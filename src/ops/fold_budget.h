#pragma once

#include <cstdint>

namespace lanewise {

/// What constant folding may still create in one load, over all its graphs and passes.
class FoldBudget {
 public:
  /// While it lives, it is this thread's current one.
  FoldBudget();
  ~FoldBudget();
  FoldBudget(const FoldBudget&) = delete;
  FoldBudget& operator=(const FoldBudget&) = delete;

  /// Null outside a load.
  static FoldBudget* current();

  /// Whether a constant may be made from inputs of these sizes, which then counts against the budget.
  bool take(int64_t input_bytes, int64_t largest_input_bytes, int64_t output_bytes);

  int64_t file_bytes = 0;

 private:
  FoldBudget* outer_;
  int64_t growth_ = 0;
};

}  // namespace lanewise
