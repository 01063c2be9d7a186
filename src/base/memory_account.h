#pragma once

#include <cstdint>
#include <memory>
#include <new>

#include "base/error.h"

namespace lanewise {

/// Counts the memory of one session, and refuses what would take it past its limit.
struct MemoryAccount {
  static constexpr int64_t kUnlimited = INT64_MAX;
  /// Bookkeeping up to this size is not held against the limit, so that a full session can still word its error.
  static constexpr int64_t kFreeBookkeeping = int64_t{1} << 20;

  int64_t limit = kUnlimited;
  /// The bytes in buffers.
  int64_t used = 0;
  int64_t peak = 0;
  /// What `new` gave less what `delete` took back under a `MemoryScope`: graphs, plans, the tables of reference
  /// kernels.
  int64_t bookkeeping = 0;
  /// What a load may hold, for files of its size.
  struct Allowance {
    int64_t buffers = kUnlimited;
    int64_t bookkeeping = kUnlimited;
  } allowed{};

  int64_t charged() const { return used + (bookkeeping > kFreeBookkeeping ? bookkeeping - kFreeBookkeeping : 0); }
};

/// While it lives, what this thread allocates is charged to `account`.
class MemoryScope {
 public:
  explicit MemoryScope(std::shared_ptr<MemoryAccount> account);
  ~MemoryScope();
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;

  /// The innermost scope's, or null.
  static const std::shared_ptr<MemoryAccount>* current_account();

 private:
  std::shared_ptr<MemoryAccount> account_;
  MemoryScope* outer_;
};

/// What `new` throws in place of an `Error`, whose message would need memory.
class OutOfMemory final : public std::bad_alloc {
 public:
  enum class Cause : uint8_t { kHeapIsFull, kMemoryLimit, kBookkeepingLimit };

  explicit OutOfMemory(Cause cause = Cause::kHeapIsFull) : cause_(cause) {}
  ErrorCode code() const;
  const char* what() const noexcept override;

 private:
  Cause cause_;
};

}  // namespace lanewise
