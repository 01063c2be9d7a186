#pragma once

#include <cstddef>

// Wasm has no prefetch. But a loop that only loads from each cache line has many lines on their way at once, where a
// product that meets them waits for each few.

namespace lanewise::kernels {

/// Brings `count` runs of `bytes`, `stride` bytes apart, into the cache.
void fetch_runs(const void* data, size_t count, size_t stride, size_t bytes);

/// The same for one long run, which memory delivers faster as four streams.
void fetch_block(const void* data, size_t bytes);

/// Whether a layer with this many bytes of weights should fetch each block of them before `rows` rows meet it. Fewer
/// rows read the weights as densely as a fetch would.
constexpr bool pays_to_fetch(size_t rows, size_t layer_bytes, bool is_first_use) {
  constexpr size_t kFewestRows = 8;
  constexpr size_t kSmallLayer = 128 << 10;
  constexpr size_t kCachedLayer = 1 << 20;
  return rows >= kFewestRows && layer_bytes > (is_first_use ? kSmallLayer : kCachedLayer);
}

}  // namespace lanewise::kernels
