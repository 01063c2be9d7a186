// Each run of neighbouring axes is reduced by combining its first half with its second until one slice is left.

#include "backends/simd/folding_reduction.h"

#include "backends/simd/f32/compilers.h"
#include "backends/simd/lowering/elementwise_table.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "kernels/copy.h"
#include "ops/standard/ops.h"
#include "ops/standard/reduce.h"

namespace lanewise {
namespace {

/// Turns blocks of [length, inner] into ones of [inner].
struct Stage {
  size_t length;
  size_t inner;
  WorkSplit blocks;
  /// Where in the scratch its results go, unless it is the last.
  int64_t result_offset;
};

void fold(const kernels::ElementwiseFunction& function, const Stage& stage, size_t size, const std::byte* from,
          std::byte* spare, std::byte* to) {
  const size_t slice = stage.inner * size;
  for (size_t length = stage.length; length > 1; from = spare) {
    const size_t half = length / 2;
    length -= half;
    function.run({from, from + length * slice, length == 1 ? to : spare, half * stage.inner});
    if (length > half && from != spare) kernels::copy_bytes(from + half * slice, spare + half * slice, slice);
  }
}

}  // namespace

Task plan_folding_reduction(const OpCall& call, int threads) {
  const Node& node = call.node;
  const ElementType type = call.input(0).type;
  if (type == ElementType::kFloat32 && !node.is(ops::ReduceProd)) {
    if (Task in_one_pass = plan_reduction(call, threads); in_one_pass.run) return in_one_pass;
  }
  const OpRef op = node.is(ops::ReduceMax)    ? ops::Max
                   : node.is(ops::ReduceMin)  ? ops::Min
                   : node.is(ops::ReduceProd) ? ops::Mul
                                              : ops::Add;
  const kernels::ElementwiseFunction* function = vector_function_of(op, type, type);
  // The reference kernel multiplies floats as doubles, which do not overflow on the way.
  if (!function || (node.is(ops::ReduceMean) && type != ElementType::kFloat32) ||
      (op == ops::Mul && type == ElementType::kFloat32))
    return {};

  const Reduction reduction = resolve_reduction(call);
  const auto size = static_cast<int64_t>(size_of(type));
  Shape shape = call.input(0).shape;
  std::vector<Stage> stages;
  int64_t results_bytes = 0;
  int64_t spare_bytes = 0;
  for (int first = 0, last = 0; first < shape.rank(); first = last + 1) {
    int64_t length = 1;
    for (last = first; last < shape.rank() && reduction.reduces(last); ++last) length *= std::exchange(shape[last], 1);
    if (length == 1) continue;
    const int64_t inner = shape.count(last, shape.rank());
    const WorkSplit blocks = WorkSplit::of(shape.count(0, first), static_cast<double>(length * inner + 100), threads);
    stages.push_back({static_cast<size_t>(length), static_cast<size_t>(inner), blocks, results_bytes});
    results_bytes += round_up<int64_t>(shape.count() * size, Buffer::kAlignment);
    spare_bytes = std::max(spare_bytes, (length + 1) / 2 * inner * size * blocks.threads);
  }
  if (stages.empty()) return {};
  const float scale = static_cast<float>(call.output().count()) / static_cast<float>(call.input(0).count());
  const auto run = [=](const RunContext& context) {
    const Tensor& output = context.call.output();
    const auto* from = context.call.input(0).as<std::byte>();
    for (const Stage& stage : stages) {
      std::byte* to = &stage == &stages.back() ? output.as<std::byte>() : context.scratch + stage.result_offset;
      const size_t slice = stage.inner * size_of(type);
      stage.blocks.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
        std::byte* spare = context.scratch + results_bytes + (stage.length + 1) / 2 * slice * thread.index;
        for (; begin < end; ++begin)
          fold(*function, stage, size_of(type), from + begin * stage.length * slice, spare, to + begin * slice);
      });
      from = to;
    }
    if (!context.call.node.is(ops::ReduceMean)) return;
    for (float& sum : std::span(output.as<float>(), output.count())) sum *= scale;
  };
  return {"reduce", run, results_bytes + spare_bytes};
}

}  // namespace lanewise
