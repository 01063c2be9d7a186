#include <algorithm>
#include <cstring>
#include <numeric>

#include "ops/ml/ops.h"
#include "ops/op.h"

namespace lanewise {
namespace {

void sketch_entries(const Sketch& sketch) {
  sketch.output().type = sketch.attributes()[attr::to];
  for (Value* output : sketch.outputs) output->shape = Shape{kUnknownDim};
}

void evaluate_entries(const OpCall& call) {
  const std::vector<Tensor>& parts = call.input(0).items();
  if (parts.size() != 2 || parts[0].rank() != 1 || parts[0].shape != parts[1].shape) {
    fail(ErrorCode::kModelInvalid, "its input must be a map");
  }
  const Tensor& keys = parts[0];
  std::vector<size_t> order(keys.count());
  std::iota(order.begin(), order.end(), 0);
  if (keys.type == ElementType::kInt64) std::ranges::sort(order, {}, [&](size_t i) { return keys.as<int64_t>()[i]; });
  for (size_t part = 0; part < call.outputs.size(); ++part) {
    const Tensor& given = parts[part];
    Tensor& output = call.output(part);
    if (given.type != output.type) {
      fail(ErrorCode::kModelInvalid, "its map holds ", given.type, " where it needs ", output.type);
    }
    output = Tensor::allocate(given.type, given.shape);
    const size_t size = size_of(given.type);
    for (size_t i = 0; i < order.size(); ++i) {
      std::memcpy(output.as<std::byte>() + i * size, given.as<std::byte>() + order[i] * size, size);
    }
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::MapEntries, .max_outputs = 2, .sketch = sketch_entries, .evaluate = evaluate_entries},
};

}  // namespace

std::span<const OpDef> map_ops() { return kOps; }

}  // namespace lanewise
