#pragma once

#include <cstdint>

namespace lanewise {

enum class MemoryPolicy : uint8_t {
  kNormal,    ///< Spends memory for speed: enlarged weights, several cached plans.
  kMinimize,  ///< Keeps neither.
};

struct MemInfo {
  /// Bytes that the whole runtime has allocated.
  int64_t in_use = 0;
  /// The most that it can allocate.
  int64_t ceiling = 0;
  MemoryPolicy policy = MemoryPolicy::kNormal;
};

MemInfo mem_info(MemoryPolicy policy);

}  // namespace lanewise
