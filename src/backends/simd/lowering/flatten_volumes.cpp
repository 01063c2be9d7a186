#include "backends/simd/lowering/flatten_volumes.h"

#include <algorithm>

#include "ops/quantized/parameters.h"
#include "passes/rewriter.h"

namespace lanewise {
namespace {

constexpr size_t kAxes = 3;
constexpr size_t kScales = 3;
constexpr size_t kZeroPoints = 4;

/// A window that is wrong is left as it is, to be reported in its own terms.
bool has_three_axes(const Attributes& attributes) {
  for (const Key<Ints>* key : {&attr::strides, &attr::dilations, &attr::kernel, &attr::pads}) {
    const Ints list = attributes[*key];
    const int64_t least = key == &attr::pads ? 0 : 1;
    if (!list.empty() && list.size() != (key == &attr::pads ? 2 : 1) * kAxes) return false;
    if (std::ranges::any_of(list, [&](int64_t entry) { return entry < least || entry > INT32_MAX; })) return false;
  }
  return true;
}

int64_t entry_of(const Attributes& attributes, const Key<Ints>& key, size_t index, int64_t fallback) {
  return attributes[key].empty() ? fallback : attributes[key][index];
}

/// The window along `count` axes from `first` on.
Attributes along(const Attributes& whole, size_t first, size_t count) {
  Attributes attributes = whole;
  for (const Key<Ints>* key : {&attr::strides, &attr::dilations, &attr::kernel, &attr::pads}) {
    const Ints list = whole[*key];
    if (list.empty()) continue;
    Shape part(list.subspan(first, count));
    if (key == &attr::pads) part.append(Shape(list.subspan(kAxes + first, count)));
    attributes.set({*key, part});
  }
  return attributes;
}

class Volumes {
 public:
  Volumes(Rewriter& graph, const Node& node) : graph_(graph), node_(node) {}

  ValueId pool() const {
    const ValueId volume = on_planes(node_.inputs);
    const bool keeps_planes = entry(attr::kernel, 0, 1) == 1 && entry(attr::strides, 0, 1) == 1 &&
                              entry(attr::pads, 0, 0) == 0 && entry(attr::pads, kAxes, 0) == 0;
    if (keeps_planes) return volume;
    const ValueId columns = reshape(volume, dims(volume, 0, 2), product(dims(volume, 2, 5)));
    const ValueId pooled = graph_.add(node_.type, {&columns, 1}, along(node_.attributes, 0, 1));
    return reshape(pooled, dims(pooled, 0, 2), dims(volume, 2, 5));
  }

  ValueId convolve() const {
    std::vector<ValueId> inputs = node_.inputs;
    const Shape weights = *graph_[inputs[1]].shape;
    const int64_t before = entry(attr::pads, 0, 0);
    const int64_t after = entry(attr::pads, kAxes, 0);
    if (before + after > 0) {
      const ValueId zero = node_.input(kZeroPoints) != kNoValue
                               ? inputs[kZeroPoints]
                               : graph_.scalar_like(inputs[0], Affine::of(node_.attributes, attr::input).zero_point);
      inputs[0] = graph_.add(ops::Pad, {inputs[0], graph_.ints({0, before, 0, 0, 0, 0, after, 0, 0, 0}), zero});
    }
    const int64_t dilation = entry(attr::dilations, 0, 1);
    std::vector<ValueId> planes;
    for (int64_t tap = 0; tap < weights[1]; ++tap) {
      const int64_t later = (weights[1] - 1 - tap) * dilation;
      planes.push_back(graph_.add(
          ops::Slice, {inputs[0], graph_.ints({tap * dilation}), graph_.ints({later > 0 ? -later : INT64_MAX}),
                       graph_.ints({1}), graph_.ints({entry(attr::strides, 0, 1)})}));
    }
    inputs[0] = planes.size() == 1 ? planes[0] : graph_.add(ops::Concat, planes, {{attr::axis, -1}});
    inputs[1] = graph_.add(ops::Reshape, {graph_.add(ops::Transpose, {inputs[1]}, {{attr::perm, Shape{0, 2, 3, 1, 4}}}),
                                          graph_.ints({weights[0], weights[2], weights[3], weights[1] * weights[4]})});
    return on_planes(inputs);
  }

 private:
  int64_t entry(const Key<Ints>& key, size_t index, int64_t fallback) const {
    return entry_of(node_.attributes, key, index, fallback);
  }
  ValueId dims(ValueId x, int first, int last) const {
    return graph_.add(ops::Shape, {x}, {{attr::start, first}, {attr::end, last}});
  }
  ValueId product(ValueId list) const { return graph_.add(ops::ReduceProd, {list}); }

  ValueId reshape(ValueId x, ValueId outer, ValueId inner) const {
    return graph_.add(ops::Reshape, {x, graph_.add(ops::Concat, {outer, inner})}, {{attr::allowzero, true}});
  }

  /// Applies the node to each plane of its first input as to an image.
  ValueId on_planes(std::vector<ValueId> inputs) const {
    const ValueId outer = dims(inputs[0], 0, 2);
    inputs[0] = reshape(inputs[0], product(outer), dims(inputs[0], 2, 5));
    const ValueId images = graph_.add(node_.type, inputs, along(node_.attributes, 1, 2));
    return reshape(images, outer, dims(images, 1, 4));
  }

  Rewriter& graph_;
  const Node& node_;
};

bool is_plain_convolution(const Rewriter& graph, const Node& node) {
  constexpr int64_t kMostPlanes = 16;
  const Value& weights = graph[node.inputs[1]];
  if (!weights.constant || weights.rank() != 5 || weights.shape->count() == 0 || (*weights.shape)[1] > kMostPlanes)
    return false;
  // Each plane would need its own image's.
  for (const ValueId id : {node.input(kScales), node.input(kZeroPoints)}) {
    if (id != kNoValue && !(graph[id].is_static() && graph[id].shape->count() == 1)) return false;
  }
  return node.attributes[attr::groups] == 1 && node.attributes[attr::padding] == Padding::kExplicit;
}

bool rewrite(Rewriter& graph, const Node& node) {
  const bool is_pool = (node.is(ops::MaxPool) || node.is(ops::AveragePool)) && node.outputs.size() == 1 &&
                       node.attributes[attr::kernel].size() == kAxes;
  if (!is_pool && !(node.is(ops::QuantizedConv) && is_plain_convolution(graph, node))) return false;
  const Value& input = graph[node.inputs[0]];
  if (input.rank() != 5 || !has_three_axes(node.attributes)) return false;
  // An average of integers would be rounded twice.
  if (node.is(ops::AveragePool) && !is_float(input.type)) return false;
  const Volumes volumes(graph, node);
  return graph.replace(node, is_pool ? volumes.pool() : volumes.convolve());
}

}  // namespace

void flatten_volumes(Graph& graph) { Rewriter::apply(graph, &rewrite); }

}  // namespace lanewise
