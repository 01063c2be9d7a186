#include "kernels/f32/nbit_gemm.h"

#include "backends/simd/f32/compilers.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "ops/elements.h"
#include "ops/quantized/block_weights.h"
#include "ops/quantized/ops.h"

namespace lanewise {
namespace {

using enum BlockWeights::Input;

class NbitGemmKernel final : public Kernel {
 public:
  NbitGemmKernel(const Graph& graph, const Node& node, const BlockWeights& weights)
      : columns_(weights.columns), panels_(ceil_div(columns_, kernels::kBlockPanelColumns)) {
    const auto load = [&](size_t input) {
      return node.input(input) == kNoValue ? Tensor() : graph.values[node.input(input)].constant->load();
    };
    const Tensor stored = load(kStored);
    const Tensor scales = load(kScales);
    const Tensor zero_points = load(kZeroPoints);
    const Tensor bias = load(kBias);
    weights.check(stored, scales, zero_points ? &zero_points : nullptr, bias ? &bias : nullptr);
    format_ = {weights.depth, weights.bits, weights.block_size, weights.blocks, static_cast<bool>(zero_points)};
    // Only level 4 allows one scale for a whole block of activations.
    format_.rounds_outliers = node.attributes[attr::accuracy_level] == 4;
    // A panel is at most three times as large as its weights, which keeps `panel_bytes` from overflowing.
    checked_byte_size(ElementType::kUint8,
                      {3, kernels::kBlockPanelColumns, static_cast<int64_t>(weights.column_bytes())});
    packed_ = Buffer::zeroed(static_cast<int64_t>(panels_) * static_cast<int64_t>(format_.panel_bytes()));
    const Scratch<float> offsets(weights.blocks);
    for (size_t column = 0; column < columns_; ++column) {
      for (size_t block = 0; zero_points && block < weights.blocks; ++block) {
        offsets[block] = weights.zero_point(&zero_points, column, block);
      }
      kernels::pack_block_column(
          format_,
          {stored.as<uint8_t>() + column * weights.column_bytes(), scales.as<float>() + column * weights.blocks,
           offsets.data(), bias ? bias.as<float>()[column] : 0},
          column, packed_.as<std::byte>());
    }
    packed_inputs = 1 << kStored | 1 << kScales | 1 << kZeroPoints | 1 << kBias;
  }

  Task plan(const OpCall& call, int threads) const override {
    const size_t rows = call.output().count() / columns_;
    const auto depth = static_cast<double>(format_.depth);
    const WorkSplit rounding = WorkSplit::of(rows, 2 * depth, threads);
    // Two panels fill a cache line of the output.
    const WorkSplit product = WorkSplit::of(panels_, 3 * depth * static_cast<double>(rows), threads, 2);
    return {.name = "block_product_i16",
            .run = [=, this](const RunContext& context) { run(context, rounding, product); },
            .scratch_bytes = static_cast<int64_t>(rows) * static_cast<int64_t>(format_.row_bytes())};
  }

 private:
  void run(const RunContext& context, const WorkSplit& rounding, const WorkSplit& product) const {
    const auto* input = context.call.input(kInput).as<float>();
    rounding.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      for (size_t row = begin; row < end; ++row) {
        kernels::round_block_row(format_, input + row * format_.depth, context.scratch + row * format_.row_bytes());
      }
    });
    product.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      kernels::nbit_gemm(format_, {input, context.scratch, rounding.count, packed_.as<std::byte>(), begin, end,
                                   context.call.output().as<float>(), columns_});
    });
  }

  size_t columns_;
  size_t panels_;
  kernels::BlockFormat format_;
  Buffer packed_;
};

}  // namespace

KernelPtr compile_nbit_gemm(const KernelRequest& request) {
  const Graph& graph = request.graph;
  const Node& node = request.node;
  for (const ValueId id : std::span(node.inputs).subspan(kStored)) {
    if (id != kNoValue && !graph.values[id].constant) return nullptr;
  }
  const BlockWeights weights(node.attributes);
  if (weights.block_size > kernels::kMaxBlockSize) return nullptr;
  return std::make_unique<NbitGemmKernel>(graph, node, weights);
}

}  // namespace lanewise
