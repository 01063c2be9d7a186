#include "base/heap.h"

#include <cstdlib>

namespace lanewise {

[[gnu::weak]] void* allocate_or_null(size_t bytes) { return std::malloc(bytes > 0 ? bytes : 1); }

}  // namespace lanewise
