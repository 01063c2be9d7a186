#pragma once

#include <random>
#include <string>
#include <vector>

#include "backends/simd/settings.h"
#include "ops/builder.h"
#include "quant/requantize.h"

namespace lanewise::testing {

/// Every CpuModel with kernels of its own that this build can run. A native build emulates them all.
std::vector<CpuModel> runnable_int8_models();

/// "dot16", "sdot" or "udot", as in the names of that model's kernels.
std::string dot_name(const CpuModel& model);

/// A seeded graph of integer operators, and the comparison of the int8 kernels with the reference ones on it.
class ByteGraph : public Builder {
 public:
  explicit ByteGraph(unsigned seed);

  /// From `low` to `high`, both included.
  int pick(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool flip() { return pick(0, 1) == 1; }
  float between(float low, float high) { return low + (high - low) * static_cast<float>(pick(0, 1 << 20)) / (1 << 20); }
  ElementType byte_type() { return flip() ? ElementType::kInt8 : ElementType::kUint8; }
  /// Any bytes, int32s within 5,000 of zero, or floats within 1.
  Tensor noise(ElementType type, const Shape& shape);
  /// Scales around `scale`, with any zero points.
  QuantizationPtr scaling(ElementType type, float scale, int64_t count = 1);
  static QuantizationPtr affine(float scale, int32_t zero_point);

  ValueId feed(const Tensor& tensor);
  ValueId feed(ElementType type, const Shape& shape) { return feed(noise(type, shape)); }
  /// Sets `to`, `output` and `rounding`, and sometimes `min` and `max`.
  void set_result(Attributes& attributes, ElementType type, float scale);
  /// Adds a product with random quantization and bias, whose results mostly do not saturate.
  ValueId product(OpRef op, ValueId x, ValueId weights, int64_t outputs, int64_t depth, Attributes attributes,
                  ElementType to);

  /// Runs the kernels for every CpuModel, with one thread and three. With exact rounding they must give the reference's
  /// bytes. Without, they must agree with each other, and with the reference within `steps`, or exactly when the graph
  /// rounds as ONNX does.
  void check(ValueId output, int steps = 1) { check(std::vector{output}, steps); }
  void check(const std::vector<ValueId>& outputs, int steps = 1);
  /// The kernels that run, in order, with spaces between. The reference kernels go by their operator's name.
  std::string kernels(const CpuModel& model = {}, bool exact_rounding = false) const;

  Rounding rounding;

 private:
  std::vector<Tensor> run(const SimdSettings* settings, int threads, std::string* names = nullptr) const;

  Graph graph_;
  std::mt19937 random_;
  std::vector<Tensor> feeds_;
};

}  // namespace lanewise::testing
