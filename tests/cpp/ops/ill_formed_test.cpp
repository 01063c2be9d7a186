// A model may give any operator any operands. Under the address sanitizer this also looks for stray accesses.

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>

#include "backends/both_backends.h"
#include "ops/ml/ops.h"
#include "ops/quantized/minifloats.h"
#include "ops/quantized/ops.h"
#include "ops/registry.h"
#include "ops/standard/ops.h"
#include "ops/transformer/ops.h"

namespace lanewise::op_test {
namespace {

using enum ElementType;

/// Operands that are close enough to right to get past the first checks often.
class Trial {
 public:
  Trial(const OpDef& op, int seed)
      : op_(op), dice_(seed), rank_(dice_.between(0, 4)), usual_dim_(dice_.between(1, 4)) {}

  void run() {
    Graph graph;
    Builder builder(graph);
    std::vector<Tensor> tensors(dice_.between(op_.min_inputs, std::min(op_.max_inputs, 8)));
    const size_t input_count = tensors.size();
    std::vector<ValueId> ids;
    for (size_t i = 0; i < input_count; ++i) {
      if (i < static_cast<size_t>(op_.min_inputs) || dice_.one_in(2)) tensors[i] = operand(i);
      ids.push_back(tensors[i] ? builder.input(tensors[i].type, partly_hidden(tensors[i].shape)) : kNoValue);
    }
    const size_t output_count = dice_.between(1, std::min(op_.max_outputs, 4));
    for (const ValueId id : builder.add_with_outputs(op_, ids, output_count, attributes())) {
      tensors.push_back({builder[id].type});
    }
    if (graph.nodes.empty()) return;
    std::vector<Tensor*> pointers;
    for (Tensor& tensor : tensors) pointers.push_back(tensor ? &tensor : nullptr);
    const std::span<Tensor* const> all(pointers);
    const OpCall call{graph.nodes.back(), all.first(input_count), all.subspan(input_count)};
    if (op_.has(kAllocates)) return op_.evaluate(call);
    infer_checked(call);
    for (Tensor* output : call.outputs) {
      if (output->count() > 10'000) return;
      output->data = exact_memory(output->bytes());
    }
    evaluate_reference(call);
  }

 private:
  /// A `Buffer` has slack after it, which would hide a short overrun.
  void* exact_memory(size_t bytes) { return memory_.emplace_back(new std::byte[bytes]).get(); }

  Tensor operand(size_t index) {
    const bool is_parameter = op_.reads_value_of(index) || (index > 0 && dice_.one_in(4));
    Shape shape = Shape::filled(dice_.one_in(3) ? dice_.between(0, 4) : rank_, usual_dim_);
    for (int64_t& dim : shape) dim = dice_.one_in(5) ? dice_.between(0, 4) : dim;
    if (op_.reads_value_of(index)) shape = {dice_.pick({1, 1, rank_, rank_, 2 * rank_, 0, 2})};
    auto type = is_parameter ? kInt64 : kFloat32;
    if (dice_.one_in(10)) type = static_cast<ElementType>(dice_.between(1, static_cast<int64_t>(kBool)));
    Tensor tensor{type, shape};
    tensor.data = exact_memory(tensor.bytes());
    const bool is_wild = dice_.one_in(5);
    for (size_t i = 0; i < tensor.count(); ++i) {
      tensor.set_int(i, is_wild ? integer() : dice_.between(0, 2));
      if (is_wild && is_float(type) && dice_.one_in(4)) tensor.set_real(i, dice_.one_in(2) ? NAN : INFINITY);
    }
    return tensor;
  }

  int64_t integer() {
    return dice_.one_in(4) ? dice_.pick({INT64_MIN, INT64_MAX, INT32_MAX, int64_t{1} << 32}) : dice_.between(-4, 4);
  }

  std::optional<Shape> partly_hidden(Shape shape) {
    for (int64_t& dim : shape) dim = dice_.one_in(4) ? kUnknownDim : dim;
    return dice_.one_in(8) ? std::nullopt : std::optional(shape);
  }

  Attributes attributes() {
    Attributes attributes;
    for (const AttributeKey* key : op_.type->keys) {
      if (key == &attr::to) {
        attributes.set({attr::to, static_cast<ElementType>(dice_.between(1, static_cast<int64_t>(kBool)))});
      } else if (key->kind == AttributeKey::Kind::kInts) {
        const int64_t spatial = std::max<int64_t>(rank_ - 2, 0);
        Shape list = Shape::filled(key == &attr::pads ? 2 * spatial : spatial, 0);
        for (int64_t& entry : list) entry = dice_.one_in(8) ? integer() : dice_.between(1, 2);
        const bool is_kernel = key == &attr::kernel || key == &attr::kernel_shape;
        if (is_kernel || dice_.one_in(3)) attributes.set({static_cast<const Key<Ints>&>(*key), list});
      } else if (key->choices) {
        const int64_t last = std::ranges::count(std::string_view(key->choices), ',');
        attributes.set(Attribute::of_integer(*key, dice_.between(0, last)));
      } else if (key->kind == AttributeKey::Kind::kInt && !is_set_by_code(key) && dice_.one_in(4)) {
        attributes.set(Attribute::of_integer(*key, dice_.one_in(3) ? integer() : 1));
      } else if (key == &attr::sampling_ratio && dice_.one_in(4)) {
        attributes.set({attr::sampling_ratio, integer()});
      }
    }
    if (op_.type == ops::GridSample)
      attributes.set({attr::grid_filter, static_cast<ResizeFilter>(dice_.between(0, 2))});
    return attributes;
  }

  /// Enums that no file's number reaches.
  static bool is_set_by_code(const AttributeKey* key) {
    return key == &attr::padding || key == &attr::grid_filter || key == &attr::scores || key == &attr::form ||
           key == &attr::rounding || key == &attr::rule || key == &attr::minifloat;
  }

  const OpDef& op_;
  Dice dice_;
  int64_t rank_;
  int64_t usual_dim_;
  std::vector<std::unique_ptr<std::byte[]>> memory_;
};

TEST_CASE("every operator answers any operands with a result or a typed error") {
  constexpr int kTrials = 150;
  int trials = 0;
  int results = 0;
  for (const OpDef* op : all_definitions()) {
    if (op->has(kQuantized) && op->type->takes(attr::input) && op->type->takes(attr::output) &&
        op->type != ops::Requantize)
      continue;
    // No model gives it operands: the importer checks the trees and builds its tables.
    if (op->type == ops::Forest) continue;
    for (int seed = 0; seed < kTrials; ++seed, ++trials) {
      INFO(op->type->name, " with seed ", seed);
      try {
        Trial(*op, seed).run();
        ++results;
      } catch (const Error& error) {
        if (error.code() == ErrorCode::kInternal) FAIL_CHECK(error.what());
      }
    }
  }
  CHECK(results > trials / 4);
}

}  // namespace
}  // namespace lanewise::op_test
