// The example of docs/adding-a-kernel.md.

#include <doctest/doctest.h>

#include <xsimd/xsimd.hpp>

#include "backends/simd/kernel_choice.h"
#include "backends/simd/stateless_kernel.h"
#include "kernels/tester.h"
#include "ops/op_case.h"
#include "ops/standard/ops.h"

namespace lanewise::op_test {
namespace {

using kernels::tester::Guarded;

void complement_words(const int32_t* input, int32_t* output, size_t count) {
  using Words = xsimd::batch<int32_t>;
  size_t i = 0;
  for (; i + Words::size <= count; i += Words::size) (~Words::load_unaligned(input + i)).store_unaligned(output + i);
  for (; i < count; ++i) output[i] = ~input[i];
}

Task plan_complement(const OpCall& call, int /*threads*/) {
  const auto run = [count = call.output().count()](const RunContext& context) {
    complement_words(context.call.input(0).as<int32_t>(), context.call.output().as<int32_t>(), count);
  };
  return {.name = "complement_i32", .run = run, .may_overwrite = 0b1};
}

KernelPtr compile_complement(const KernelRequest& request) {
  return request.input(0).type == ElementType::kInt32 ? make_stateless_kernel(plan_complement) : nullptr;
}

constexpr KernelRow kRow{ops::BitwiseNot, KernelRow::Takes::kAnyType, compile_complement};

TEST_CASE("the guide's inner loop matches a scalar loop at every tail") {
  for (size_t count = 0; count < 20; ++count) {
    Guarded<int32_t> input(count);
    Guarded<int32_t> output(count);
    for (size_t i = 0; i < count; ++i) input[i] = static_cast<int32_t>(i * i) - 50;
    complement_words(input.data(), output.data(), count);
    for (size_t i = 0; i < count; ++i) CHECK(output[i] == -1 - input[i]);
  }
}

TEST_CASE("the guide's row gives a kernel that matches the reference, for int32 only") {
  Tensor input = typed(ElementType::kInt32, {5}, {0, 1, -7, 100, 3});
  Tensor output = Tensor::allocate(input.type, input.shape);
  Graph graph{.values = {{.type = input.type}}};
  const Node node{.type = kRow.op, .inputs = {0}};
  const SimdSettings settings{.tile = TileChoice(CpuModel{}, "narrow")};
  Tensor* const inputs[] = {&input};
  Tensor* const outputs[] = {&output};
  const OpCall call{node, inputs, outputs};
  kRow.compile({graph, node, settings})->plan(call, 1).run({call, nullptr, 1});
  CHECK(shown(output) == shown(run(ops::BitwiseNot, {input})));
  graph.values[0].type = ElementType::kInt64;
  CHECK(kRow.compile({graph, node, settings}) == nullptr);
}

}  // namespace
}  // namespace lanewise::op_test
