#include "backends/simd/conversion.h"

#include "backends/simd/parallel.h"
#include "backends/simd/stateless_kernel.h"
#include "kernels/convert.h"
#include "ops/standard/ops.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

using enum ElementType;

kernels::Conversion conversion_from(ElementType type) {
  if (type == kUint8 || type == kBool) return kernels::floats_from_uint8;
  return type == kInt8 ? kernels::floats_from_int8 : type == kInt32 ? kernels::floats_from_int32 : nullptr;
}

Task plan_cast(const OpCall& call, int threads) {
  const ElementType type = call.input(0).type;
  const WorkSplit split = WorkSplit::of(call.output().count(), 1, threads, 64);
  return {"cast_f32", [=](const RunContext& context) {
            split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
              conversion_from(type)(context.call.input(0).as<std::byte>() + begin * size_of(type),
                                    context.call.output().as<float>() + begin, end - begin);
            });
          }};
}

void run_comparison(const RunContext& context) {
  const OpCall& call = context.call;
  const Node& node = call.node;
  const bool is_reversed = node.is(ops::Greater) || node.is(ops::GreaterOrEqual);
  const bool is_strict = node.is(ops::Greater) || node.is(ops::Less);
  const kernels::Relation relation = node.is(ops::Equal) ? kernels::Relation::kEqual
                                     : is_strict         ? kernels::Relation::kLess
                                                         : kernels::Relation::kLessOrEqual;
  const Tensor& a = call.input(is_reversed ? 1 : 0);
  const Tensor& b = call.input(is_reversed ? 0 : 1);
  const Shape& shape = call.output().shape;
  for_each_run(shape, {broadcast_strides(a.shape, shape), broadcast_strides(b.shape, shape), shape.strides()},
               [&](const ElementRun* runs) {
                 const auto compare = [&]<class T>(T /*type*/) {
                   kernels::compare(relation, a.as<T>() + runs[0].first, runs[0].step, b.as<T>() + runs[1].first,
                                    runs[1].step, call.output().as<uint8_t>() + runs[2].first, runs[0].count);
                 };
                 a.type == kFloat32 ? compare(float{}) : compare(int32_t{});
               });
}

Task plan_comparison(const OpCall& /*call*/, int /*threads*/) { return {"compare", run_comparison}; }

}  // namespace

KernelPtr compile_cast(const KernelRequest& request) {
  const bool is_covered = request.output().type == kFloat32 && conversion_from(request.input(0).type);
  return is_covered ? make_stateless_kernel(plan_cast) : nullptr;
}

KernelPtr compile_comparison(const KernelRequest& request) {
  const ElementType type = request.input(0).type;
  return type == kFloat32 || type == kInt32 ? make_stateless_kernel(plan_comparison) : nullptr;
}

}  // namespace lanewise
