#include "kernels/fetch.h"

#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

constexpr size_t kLineBytes = 64;

LANEWISE_INLINE void touch(const void* data, size_t offset) {
  [[maybe_unused]] const uint8_t read = static_cast<const volatile uint8_t*>(data)[offset];
}

}  // namespace

void fetch_runs(const void* data, size_t count, size_t stride, size_t bytes) {
  LANEWISE_ROLLED for (size_t run = 0; run < count; ++run) {
    LANEWISE_ROLLED for (size_t at = 0; at < bytes; at += kLineBytes) touch(data, run * stride + at);
  }
}

void fetch_block(const void* data, size_t bytes) {
  const size_t quarter = bytes / 4;
  LANEWISE_ROLLED for (size_t at = 0; at < quarter; at += kLineBytes) {
    LANEWISE_UNROLLED for (size_t stream = 0; stream < 4; ++stream) touch(data, stream * quarter + at);
  }
}

}  // namespace lanewise::kernels
