// Convolutions whose weights or bias are known only in the run.

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/lowering/fused_ops.h"

namespace lanewise {
namespace {

/// With fewer output pixels, transforming the weights in every run costs more than Winograd's algorithm saves.
constexpr int64_t kLeastWinogradPixels = 512;
constexpr int64_t kMostWinogradBytes = 32 << 20;

/// Each run chooses, packs and plans as a load would, and then lets go of it all. That memory is not the arena's, since
/// the choice depends on the weights' values.
class ComputedWeights final : public GemmAlgorithm {
 public:
  explicit ComputedWeights(bool allows_winograd) : allows_winograd_(allows_winograd) { packs_weights = false; }

  GemmTask plan(const OpCall& call, size_t tile_rows, int /*threads*/) const override {
    if (call.input(1).count() == 0 || call.input(1).rank() > 5) return {};
    const Value output{.shape = call.output().shape};
    const bool pays = allows_winograd_ && output.shape->count() / output.shape->back() >= kLeastWinogradPixels;
    const auto run = [=](const RunContext& context, kernels::GemmTile tile, const EpilogueRun& epilogue) {
      Tensor product{ElementType::kFloat32, *output.shape};
      Tensor* const result = &product;
      const OpCall unfused = unfused_call(context.call, result);
      int64_t spare_bytes = kMostWinogradBytes;
      const GemmAlgorithmPtr algorithm =
          choose_convolution({unfused.input(1), unfused.optional(2) ? unfused.input(2) : Tensor{}}, unfused.node,
                             output, pays ? &spare_bytes : nullptr);
      const GemmTask task = algorithm->plan(unfused, tile_rows, context.threads);
      const Buffer scratch(task.scratch_bytes);
      task.run({context.call, scratch.as<std::byte>(), context.threads}, tile, epilogue);
    };
    return {.name = "conv_f32_computed_weights", .run = run, .takes_residual = false};
  }

 private:
  bool allows_winograd_;
};

}  // namespace

GemmAlgorithmPtr make_computed_weights(bool allows_winograd) {
  return std::make_shared<ComputedWeights>(allows_winograd);
}

}  // namespace lanewise
