#pragma once

#include <cmath>
#include <functional>
#include <memory>

#include "backends/kernel.h"
#include "backends/simd/f32/chain_plan.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// Where a product goes, and what is done to it on the way: out = rest(clamp(product + residual, min, max)).
struct EpilogueRun {
  float* out = nullptr;
  /// Null, or laid out as `out`, which it may be.
  const float* residual = nullptr;
  float min = -INFINITY;
  float max = INFINITY;
  /// May be null. The producer runs it over each part of `out` while that is still in the cache.
  const ChainPlan* rest = nullptr;
  LeafData leaves;

  ChainRun rest_run() const { return {rest, leaves, out}; }
};

struct GemmTask {
  std::string_view name;
  /// Null for shapes that it cannot handle, which only a producer that packs no input may have.
  std::function<void(const RunContext&, kernels::GemmTile, const EpilogueRun&)> run;
  int64_t scratch_bytes = 0;
  bool takes_residual = true;
};

/// A kernel for Conv, ConvTranspose or MatMul, which knows nothing of what is fused into it.
class GemmAlgorithm {
 public:
  virtual ~GemmAlgorithm() = default;
  /// `call` is that of the unfused operator.
  virtual GemmTask plan(const OpCall& call, size_t tile_rows, int threads) const = 0;

  /// Whether it holds the weights and the bias itself.
  bool packs_weights = true;
};

using GemmAlgorithmPtr = std::shared_ptr<const GemmAlgorithm>;

/// The constant operands of a product.
struct Weights {
  Tensor weights;
  /// Of no type when there is none.
  Tensor bias;

  static bool are_constant(const Graph& graph, const Node& node);
  static Weights load(const Graph& graph, const Node& node);
};

/// The kernel for a product, with its epilogue if it has one.
KernelPtr make_fused_gemm_kernel(GemmAlgorithmPtr producer, const Node& node, const TileChoice& tile);

}  // namespace lanewise
