#pragma once

#include <vector>

#include "graph/graph.h"

namespace lanewise {

/// The order that turns a cache of [batch, heads, tokens, size] into one of [batch, tokens, heads, size], and back.
Shape cache_order();

/// The positions of a cache's two ends among a graph's inputs and outputs.
struct CacheEnds {
  size_t input = 0;
  size_t output = 0;
  /// Set by `grow_caches` for those that it has rewritten.
  bool grows = false;
};

/// Has a float16 cache enter and leave the graph as the float32 that it is computed in. False for any other.
bool widen_cache(Graph& graph, const CacheEnds& cache);

/// Has float32 caches enter and leave the graph in `cache_order`, where new tokens go at the end, and has GrowCache
/// add them. It leaves a cache as it is if anything but a fused Attention reads its elements.
void grow_caches(Graph& graph, std::vector<CacheEnds>& caches);

/// Those two, as a part that a profile may leave out. A cache is then copied in each run.
struct CacheGrowth {
  decltype(&widen_cache) widen;
  decltype(&grow_caches) grow;
};

/// None or one. Defined in src/profiles.
std::vector<CacheGrowth> linked_cache_growth();

}  // namespace lanewise
