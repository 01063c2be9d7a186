#include "base/allocation_faults.h"

#include <cstdlib>
#include <utility>

namespace lanewise {
namespace {

struct Faults {
  int64_t after = 0;
  int64_t count = 0;
  int64_t failed = 0;
};

constinit thread_local Faults faults;

}  // namespace

int64_t fail_allocations(int64_t after, int64_t count) { return std::exchange(faults, {after, count}).failed; }

void* allocate_or_null(size_t bytes) {
  if (faults.failed < faults.count && faults.after-- <= 0) {
    ++faults.failed;
    return nullptr;
  }
  return std::malloc(bytes > 0 ? bytes : 1);
}

}  // namespace lanewise
