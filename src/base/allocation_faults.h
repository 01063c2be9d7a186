#pragma once

#include <cstddef>
#include <cstdint>

namespace lanewise {

/// For tests: lets this thread make `after` more allocations, and then fails `count` of them as a full heap would.
/// Returns how many have failed since the last call.
int64_t fail_allocations(int64_t after, int64_t count);

/// `malloc`, but for those failures.
void* allocate_or_null(size_t bytes);

}  // namespace lanewise
