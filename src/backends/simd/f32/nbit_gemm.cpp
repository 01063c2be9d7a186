#include "kernels/f32/nbit_gemm.h"

#include "backends/simd/f32/compilers.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "base/interrupt.h"
#include "ops/elements.h"
#include "ops/quantized/block_weights.h"
#include "ops/quantized/ops.h"

namespace lanewise {
namespace {

using enum BlockWeights::Input;

kernels::BlockProduct choose_product(const BlockWeights& weights, bool allows_bytes, const CpuModel& cpu) {
  using enum kernels::BlockProduct;
  if (!allows_bytes || weights.bits != 4 || !cpu.relaxed) return kShorts;
  // Without an instruction for the four-way product, the engine makes it of three.
  return cpu.dot == DotProduct::kInexact ? kBytePairs : kByteQuads;
}

class NbitGemmKernel final : public Kernel {
 public:
  NbitGemmKernel(const Graph& graph, const Node& node, const BlockWeights& weights, const CpuModel& cpu)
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
    format_.product = choose_product(weights, format_.rounds_outliers, cpu);
    if (format_.product == kernels::BlockProduct::kBytePairs && format_.block_size > kernels::kMaxPairedBlockSize) {
      format_.block_size = kernels::kMaxPairedBlockSize;
      format_.blocks = ceil_div(format_.depth, format_.block_size);
    }
    // An unpacked panel is at most ten times as large as its weights, which keeps `panel_bytes` from overflowing.
    checked_byte_size(ElementType::kUint8,
                      {10, kernels::kBlockPanelColumns, static_cast<int64_t>(weights.column_bytes())});
    packed_ = Buffer::zeroed(static_cast<int64_t>(panels_) * static_cast<int64_t>(format_.panel_bytes()));
    const Scratch<float> block_scales(format_.blocks);
    const Scratch<float> offsets(format_.blocks);
    const size_t parts = weights.block_size / format_.block_size;
    for (size_t column = 0; column < columns_; ++column) {
      for (size_t block = 0; block < format_.blocks; ++block) {
        block_scales[block] = scales.as<float>()[column * weights.blocks + block / parts];
        if (zero_points) offsets[block] = weights.zero_point(&zero_points, column, block / parts);
      }
      kernels::pack_block_column(format_,
                                 {stored.as<uint8_t>() + column * weights.column_bytes(), block_scales.data(),
                                  offsets.data(), bias ? bias.as<float>()[column] : 0},
                                 column, packed_.as<std::byte>());
      count_steps(format_.depth);
    }
    packed_inputs = 1 << kStored | 1 << kScales | 1 << kZeroPoints | 1 << kBias;
  }

  Task plan(const OpCall& call, int threads) const override {
    const kernels::RoundedRows layout(format_, call.output().count() / columns_);
    const auto depth = static_cast<double>(format_.depth);
    const bool in_bytes = format_.product != kernels::BlockProduct::kShorts;
    // The rows of a tile share their cache lines, as do two panels in the output.
    const WorkSplit rounding = WorkSplit::of(layout.padded(), 2 * depth, threads, layout.tile_rows);
    const double panel_cost = (in_bytes ? 1 : 3) * depth * static_cast<double>(layout.rows + 2);
    const WorkSplit product = WorkSplit::of(panels_, panel_cost, threads, 2);
    const int64_t unpacked = layout.tiled > 0 ? round_up<int64_t>(format_.unpacked_bytes(), Buffer::kAlignment) : 0;
    const auto row_bytes = 4 * static_cast<int64_t>(format_.row_words() + format_.wide_words());
    const auto run = [=, this](const RunContext& context) {
      const auto* input = context.call.input(kInput).as<float>();
      auto* rounded = reinterpret_cast<int32_t*>(context.scratch + product.threads * unpacked);
      rounding.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
        for (size_t row = begin; row < end; ++row) kernels::round_block_row(format_, layout, input, row, rounded);
      });
      product.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
        kernels::nbit_gemm(
            format_, {input, rounded, layout, packed_.as<std::byte>(), begin, end, context.call.output().as<float>(),
                      columns_, context.scratch + thread.index * unpacked});
      });
    };
    return {.name = in_bytes ? "block_product_i8" : "block_product_i16",
            .run = run,
            .scratch_bytes = product.threads * unpacked + static_cast<int64_t>(layout.padded()) * row_bytes};
  }

 private:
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
  return std::make_unique<NbitGemmKernel>(graph, node, weights, request.settings.cpu);
}

}  // namespace lanewise
