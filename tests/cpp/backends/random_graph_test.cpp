// Random graphs of the operators that the layout pass moves through and the planner shares memory between.

#include <doctest/doctest.h>

#include <algorithm>

#include "backends/both_backends.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/window.h"

using namespace lanewise;
using namespace lanewise::op_test;

namespace {

class RandomGraph {
 public:
  RandomGraph(FedGraph& graph, int seed) : graph_(graph), shadow_(shapes_), dice_(seed) {}

  std::vector<ValueId> build(ElementType type) {
    type_ = type;
    Shape shape;
    for (int64_t rank = dice_.pick({1, 2, 3, 4, 4, 4}); rank > 0; --rank)
      shape.push_back(dice_.pick({1, 2, 3, 4, 6, 9}));
    if (dice_.one_in(25)) shape[0] = 0;
    values_.push_back(fresh(shape));
    for (int64_t steps = dice_.between(2, 14); steps > 0; --steps) grow();
    std::vector<ValueId> outputs{values_.back().id};
    for (const Known& value : values_) {
      if (dice_.one_in(8)) outputs.push_back(value.id);
    }
    return outputs;
  }

 private:
  /// A value with its true shape, which the graph itself may not know.
  struct Known {
    ValueId id;
    Shape shape;
  };

  Tensor elements(const Shape& shape) {
    return is_float(type_) ? dice_.reals(shape) : dice_.integers(type_, shape, 0, 100);
  }
  Known fresh(const Shape& shape) { return {graph_.feed(elements(shape)), shape}; }

  void add(OpRef op, std::initializer_list<Known> data, const Inputs& constants, const Attributes& attributes = {},
           size_t count = 1) {
    std::vector<ValueId> inputs;
    std::vector<ValueId> twins;
    for (const Known& value : data) {
      inputs.push_back(value.id);
      twins.push_back(shadow_.input(type_, value.shape));
    }
    for (const Tensor& constant : constants) {
      inputs.push_back(graph_.weights(constant));
      twins.push_back(constant ? shadow_.constant(constant) : kNoValue);
    }
    const std::vector<ValueId> outputs = graph_.add_with_outputs(op, inputs, count, attributes);
    twins = shadow_.add_with_outputs(op, twins, count, attributes);
    for (size_t i = 0; i < count; ++i) values_.push_back({outputs[i], shadow_[twins[i]].shape.value_or(Shape{})});
  }

  /// An earlier value of that shape, or else a new input.
  Known like(const Shape& shape) {
    for (const Known& value : values_) {
      if (value.shape == shape && dice_.one_in(2)) return value;
    }
    return fresh(shape);
  }

  void grow() {
    const Known x = values_[dice_.one_in(4) ? dice_.between(0, std::ssize(values_) - 1) : values_.size() - 1];
    if (x.shape.rank() == 0 || x.shape.count() > 4000) return;
    const int axis = static_cast<int>(dice_.between(0, x.shape.rank() - 1));
    if (is_float(type_) && x.shape.count() > 0 && dice_.one_in(2)) return compute(x, axis);
    move(x, axis);
  }

  void move(const Known& x, int axis) {
    const int64_t size = x.shape[axis];
    Shape shape = x.shape;
    switch (dice_.between(0, 9)) {
      case 0:
      case 1:
        shape = first_axes(shape.rank());
        for (int i = 1; i < shape.rank(); ++i) std::swap(shape[i], shape[static_cast<int>(dice_.between(0, i))]);
        return add(ops::Transpose, {x}, {}, {{attr::perm, shape}});
      case 2:
        return add(ops::Concat, {like(shape), x, like(shape)}, {}, {{attr::axis, axis - shape.rank()}});
      case 3:
        return add(ops::Split, {x}, {i64({size / 2, size - size / 2})}, {{attr::axis, axis}}, 2);
      case 4:
        return add(ops::Slice, {x},
                   {i64({dice_.between(-2, 2)}), i64({dice_.pick({-100, -1, 100})}), i64({axis}),
                    i64({dice_.pick({1, 1, 1, 2, -1})})});
      case 5:
        return add(ops::Pad, {x},
                   {dice_.integers(ElementType::kInt64, {int64_t{2} * shape.rank()}, 0, 1),
                    dice_.one_in(2) ? elements({}) : Tensor{}});
      case 6:
        if (shape.rank() < 5) add(ops::Unsqueeze, {x}, {i64({axis})});
        return;
      case 7:
        shape[axis] = size == 1 ? 3 : size;
        return size == 1 && dice_.one_in(2) ? add(ops::Squeeze, {x}, {i64({axis})})
                                            : add(ops::Expand, {x}, {Tensor::from_ints(shape.span())});
      default:
        if (axis > 0 && dice_.one_in(2)) {
          shape[axis - 1] *= size;
          shape.erase(axis);
        } else if (size % 2 == 0 && shape.rank() < 5) {
          shape[axis] /= 2;
          shape.insert(axis, 2);
        }
        return add(ops::Reshape, {x}, {Tensor::from_ints(shape.span())}, {{attr::allowzero, 1}});
    }
  }

  void compute(const Known& x, int axis) {
    Shape along_axis = Shape::filled(x.shape.rank() - axis, 1);
    along_axis[0] = x.shape[axis];
    switch (dice_.between(0, 7)) {
      case 0:
        return add(ops::Add, {like(x.shape), x}, {});
      case 1:
        return add(dice_.one_in(2) ? ops::Mul : ops::Sub, {x}, {elements(along_axis)});
      case 2:
        return dice_.one_in(2) ? add(ops::Tanh, {x}, {}) : add(ops::Clip, {x}, {}, {{attr::min, 0.0}});
      case 3:
        return add(dice_.one_in(2) ? ops::ReduceMean : ops::ReduceMax, {x}, {i64({axis})},
                   {{attr::keepdims, dice_.one_in(2)}});
      case 4:
        return add(ops::Softmax, {x}, {}, {{attr::line_axis, axis}});
      case 5:
        return add(ops::MatMul, {x}, {elements({x.shape.back(), dice_.one_in(2) ? x.shape.back() : 5})});
      default:
        if (x.shape.rank() == 4) window(x);
    }
  }

  /// As a channels-first importer writes it.
  void window(const Known& x) {
    add(ops::Transpose, {x}, {}, {{attr::perm, Shape{0, 2, 3, 1}}});
    const int64_t channels = x.shape[1];
    const int64_t size = dice_.pick({1, 3});
    if (dice_.one_in(2)) add(ops::Pad, {values_.back()}, {i64({0, 1, 2, 0, 0, 1, 0, 0})});
    const Known image = values_.back();
    Attributes attributes{{attr::pads, Shape::filled(4, size / 2)}};
    if (dice_.one_in(4)) {
      attributes.set({attr::kernel, Shape{size, size}});
      add(ops::MaxPool, {image}, {}, attributes);
    } else {
      add(ops::Conv, {image},
          {elements({channels, size, size, channels}), dice_.one_in(2) ? elements({channels}) : Tensor{}}, attributes);
    }
    add(ops::Transpose, {values_.back()}, {}, {{attr::perm, Shape{0, 3, 1, 2}}});
  }

  FedGraph& graph_;
  Graph shapes_;
  Builder shadow_;
  Dice dice_;
  ElementType type_ = ElementType::kFloat32;
  std::vector<Known> values_;
};

#ifndef LANEWISE_RANDOM_GRAPHS
#define LANEWISE_RANDOM_GRAPHS 1500
#endif

}  // namespace

TEST_CASE("random graphs give the reference's results under every option") {
  using enum ElementType;
  constexpr ElementType kTypes[] = {kFloat32, kFloat32, kFloat32, kFloat32, kUint8, kInt16, kInt64};
  for (int seed = 0; seed < LANEWISE_RANDOM_GRAPHS; ++seed) {
    INFO("seed ", seed);
    Dice dice(seed);
    SessionOptions options = dice.options();
    options.memory_policy = dice.one_in(4) ? MemoryPolicy::kMinimize : MemoryPolicy::kNormal;
    const auto recipe = [&](FedGraph& graph) { return RandomGraph(graph, seed).build(kTypes[seed % 7]); };
    const Comparison result = compare_backends(recipe, !dice.one_in(3), options);
    CHECK_MESSAGE(result.difference < 1e-4, result.kernels);
  }
}
