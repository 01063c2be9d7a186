#include "ops/transformer/positions.h"

#include <algorithm>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/parallel.h"
#include "backends/simd/stateless_kernel.h"
#include "kernels/copy.h"
#include "kernels/f32/attention.h"
#include "ops/transformer/ops.h"

namespace lanewise {
namespace {

void rotate_token(const Rotation& rotation, const OpCall& call, size_t batch, size_t token) {
  const Heads& heads = rotation.heads;
  const auto pairs = static_cast<size_t>(rotation.pairs);
  const size_t angles = rotation.angles_of(call, batch, token);
  for (size_t head = 0; head < static_cast<size_t>(heads.heads); ++head) {
    const float* input = call.input(0).as<float>() + heads.offset(batch, head, token);
    float* output = call.output().as<float>() + heads.offset(batch, head, token);
    kernels::rotate_pairs(input, call.input(Rotation::kCosines).as<float>() + angles,
                          call.input(Rotation::kSines).as<float>() + angles, pairs, rotation.interleaved, output);
    if (input != output) std::copy(input + 2 * pairs, input + heads.size, output + 2 * pairs);
  }
}

/// It copies a few tokens, so the operator's own code serves.
class CacheGrowthKernel final : public Kernel {
  Task plan(const OpCall& /*call*/, int /*threads*/) const override {
    return {.name = "grow_cache",
            .run = [](const RunContext& context) { context.call.node.op->evaluate(context.call); }};
  }
};

}  // namespace

KernelPtr compile_cache_growth(const KernelRequest& /*request*/) { return std::make_unique<CacheGrowthKernel>(); }

Task plan_rotation(const OpCall& call, int threads) {
  const Rotation rotation(call);
  if (rotation.pairs % 4 != 0) return {};
  const Heads& heads = rotation.heads;
  const auto tokens = static_cast<size_t>(heads.tokens);
  const WorkSplit split =
      WorkSplit::of(static_cast<size_t>(heads.batch) * tokens, static_cast<double>(heads.heads * heads.size), threads);
  const auto run = [rotation, tokens, split](const RunContext& context) {
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      for (size_t item = begin; item < end; ++item) rotate_token(rotation, context.call, item / tokens, item % tokens);
    });
  };
  return {.name = "rotate_f32", .run = run, .may_overwrite = 1};
}

Task plan_cache_write(const OpCall& call, int threads) {
  const CacheWrite write(call);
  const double cost = static_cast<double>(write.room) * static_cast<double>(write.entry_bytes) / 4;
  const auto run = [write, split = WorkSplit::of(write.lines, cost, threads)](const RunContext& context) {
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      for (size_t line = begin; line < end; ++line) write.copy_line(context.call, line, kernels::copy_bytes);
    });
  };
  return {.name = "write_cache", .run = run};
}

}  // namespace lanewise
