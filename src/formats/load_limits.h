#pragma once

#include <cstdint>
#include <memory>

#include "base/interrupt.h"
#include "base/memory_account.h"
#include "formats/import.h"
#include "ops/fold_budget.h"

namespace lanewise {

/// While it lives, a load is charged to `account`, and fails with LIMIT_EXCEEDED once its work or its bookkeeping is
/// out of all proportion to the size of its files. It counts steps, not time, so slow machines load the same models.
class LoadLimits {
 public:
  /// Has `options` tell it of each file of external weights, so it must outlive their use.
  LoadLimits(const ByteSource& source, ImportOptions& options, const std::shared_ptr<MemoryAccount>& account);
  ~LoadLimits() { account_.allowed = {}; }
  LoadLimits(const LoadLimits&) = delete;
  LoadLimits& operator=(const LoadLimits&) = delete;

  /// The check of its watch, where the load may also pause.
  void operator()(int64_t steps) const;

 private:
  void allow_for(const ByteSource* file);
  int64_t allowance() const;

  MemoryAccount& account_;
  MemoryScope scope_;
  InterruptWatch watch_{*this};
  FoldBudget folding_;
};

}  // namespace lanewise
