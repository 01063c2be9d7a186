// Linked only into the module that allocation-failures.test.ts loads.
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "api/api.h"
#include "base/heap.h"

namespace lanewise {
namespace {

struct Faults {
  int64_t after = 0;
  int64_t count = 0;
  int64_t failed = 0;
};

constinit thread_local Faults faults;

/// Lets this thread make `after` more allocations, and then fails `count` of them as a full heap would.
/// Returns how many have failed since the last call.
int64_t fail_allocations(int64_t after, int64_t count) { return std::exchange(faults, {after, count}).failed; }

[[gnu::constructor]] void define_function() { api::registry().define("test.failAllocations", fail_allocations); }

}  // namespace

void* allocate_or_null(size_t bytes) {
  if (faults.failed < faults.count && faults.after-- <= 0) {
    ++faults.failed;
    return nullptr;
  }
  return std::malloc(bytes > 0 ? bytes : 1);
}

}  // namespace lanewise
