#pragma once

#include <random>
#include <string>
#include <vector>

#include "ops/builder.h"

namespace lanewise::testing {

/// A graph with seeded inputs, constants and quantizations, which the reference kernels run just as it stands.
class QuantizedGraph : public Builder {
 public:
  explicit QuantizedGraph(unsigned seed) : Builder(graph_), random_(seed) {}

  int pick(int count) { return static_cast<int>(random_() % count); }
  float between(float low, float high) { return low + (high - low) * static_cast<float>(pick(1 << 20)) / (1 << 20); }
  ElementType byte_type() { return pick(2) == 0 ? ElementType::kInt8 : ElementType::kUint8; }
  /// Floats in [-1, 1], or any bytes.
  Tensor noise(ElementType type, const Shape& shape);
  /// Scales that span about -reach to reach.
  QuantizationPtr scaling(ElementType type, float reach, int64_t count = 1, int axis = 0);

  ValueId feed(const Tensor& tensor);
  /// Dequantized inputs and constants. A negative axis gives one scale.
  ValueId activation(const Shape& shape);
  ValueId weights(const Shape& shape, int axis);
  ValueId quantize(ValueId real, float reach);

  std::vector<Tensor> run() const;
  /// The operators in order, with spaces between.
  std::string operators() const;

 private:
  Graph graph_;
  std::mt19937 random_;
  std::vector<Tensor> feeds_;
};

}  // namespace lanewise::testing
