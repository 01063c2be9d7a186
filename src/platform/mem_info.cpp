#include "platform/mem_info.h"

#include "base/limits.h"

#ifdef __wasm__
#include <emscripten/heap.h>
#endif
#if defined(__wasm__) || defined(__GLIBC__)
#include <malloc.h>
#endif

namespace lanewise {

MemInfo mem_info(MemoryPolicy policy) {
  MemInfo info{.ceiling = limits::kMaxModelBytes, .policy = policy};
#ifdef __wasm__
  info.in_use = static_cast<uint32_t>(mallinfo().uordblks);
  info.ceiling = static_cast<int64_t>(emscripten_get_heap_max());
#elif defined(__GLIBC__)
  const auto heap = mallinfo2();
  info.in_use = static_cast<int64_t>(heap.uordblks + heap.hblkhd);
#endif
  return info;
}

}  // namespace lanewise
