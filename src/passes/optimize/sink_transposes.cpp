#include "passes/optimize/sink_transposes.h"

#include <algorithm>
#include <map>

#include "ops/quantized/ops.h"
#include "ops/shape_rules.h"
#include "passes/optimize/permutation.h"
#include "passes/rewriter.h"

namespace lanewise {
namespace {

/// A value that is `source` with its axes in `order`.
struct Transposed {
  ValueId source = kNoValue;
  Shape order;
};

class Sinker {
 public:
  bool rewrite(Rewriter& rewriter, const Node& node) {
    rewriter_ = &rewriter;
    if (node.inputs.empty() || node.inputs[0] == kNoValue) return false;
    // A node that is wrong is left as it is, to be reported by the run that reaches it.
    try {
      if (node.has(kElementwise) || node.is(ops::Concat)) return through_all_inputs(node);
      if (node.is(ops::Transpose)) return compose(node);
      const std::optional<Transposed> input = transposed(node.inputs[0]);
      return input && through_first_input(node, *input);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kShapeMismatch) throw;
      return false;
    }
  }

 private:
  const Value& value(ValueId id) const { return (*rewriter_)[id]; }

  std::optional<Transposed> transposed(ValueId id) const {
    const Node* node = id == kNoValue ? nullptr : rewriter_->producer_of(id, ops::Transpose);
    if (!node) return std::nullopt;
    const Shape order(node->attributes[attr::perm]);
    if (order.rank() == 0 || value(node->inputs[0]).rank() != order.rank()) return std::nullopt;
    return Transposed{node->inputs[0], resolve_axes(order, order.rank())};
  }

  /// `id` with its axes in `order`, made only once, and from the value before any Transpose that made `id`.
  ValueId transpose(ValueId id, Shape order) {
    if (const std::optional<Transposed> inner = transposed(id)) {
      id = inner->source;
      order = inner->order.permuted(order);
    }
    if (order == first_axes(order.rank())) return id;
    int64_t key = id;
    for (const int64_t axis : order) key = key * limits::kMaxRank + axis;
    const auto [made, is_new] = transposes_.try_emplace({order.rank(), key});
    if (is_new) made->second = rewriter_->add(ops::Transpose, {id}, {{attr::perm, order}});
    return made->second;
  }

  /// Replaces `old` with `fresh` in `order`.
  bool replace(ValueId old, ValueId fresh, const Shape& order) {
    Value& moved = rewriter_->graph().values[fresh];
    if (moved.name.empty() && value(old).named_order.rank() == 0) {
      moved.name = value(old).name;
      moved.named_order = order;
    }
    return rewriter_->replace(old, transpose(fresh, order));
  }

  bool compose(const Node& node) {
    const Shape order(node.attributes[attr::perm]);
    if (order.rank() == 0 || value(node.inputs[0]).rank() != order.rank()) return false;
    return replace(node.outputs[0], node.inputs[0], resolve_axes(order, order.rank()));
  }

  /// Adds `node` again on other inputs, and transposes its outputs.
  bool redo(const Node& node, std::span<const ValueId> inputs, const Attributes& attributes, const Shape& order) {
    const std::vector<ValueId> outputs = rewriter_->add_with_outputs(*node.op, inputs, node.outputs.size(), attributes);
    for (size_t i = 0; i < outputs.size(); ++i) replace(node.outputs[i], outputs[i], order);
    return true;
  }

  /// Whether transposing `id` costs about as much as the node that reads it.
  bool is_large(ValueId id, int rank) const {
    const Value& operand = value(id);
    if (operand.constant || !operand.shape) return !operand.constant;
    return operand.rank() == rank && std::count(operand.shape->begin(), operand.shape->end(), 1) < rank - 1;
  }

  /// A graph input of any length that a Concat extends. It dwarfs what is added, and must leave in its own layout.
  bool is_growing_cache(const Node& concat, ValueId id) const {
    const Shape& shape = *value(id).shape;
    return !rewriter_->producer(id) && shape[resolve_axis(concat.attributes[attr::axis], shape.rank())] == kUnknownDim;
  }

  bool through_all_inputs(const Node& node) {
    std::optional<Transposed> chosen;
    int rank = 0;
    for (const ValueId id : node.inputs) {
      if (id == kNoValue || value(id).rank() < 0) return false;
      rank = std::max(rank, value(id).rank());
    }
    for (const ValueId id : node.inputs) {
      const bool is_better = !chosen || (!is_large(chosen->source, rank) && is_large(id, rank));
      if (value(id).rank() == rank && is_better && transposed(id)) chosen = transposed(id);
    }
    if (!chosen) return false;
    int saved = 0;
    for (const ValueId id : node.inputs) {
      const std::optional<Transposed> input = transposed(id);
      if (is_large(id, rank)) saved += !input ? -1 : input->order == chosen->order ? 1 : 0;
      if (node.is(ops::Concat) && (value(id).rank() != rank || is_growing_cache(node, id))) return false;
    }
    if (saved < 0) return false;

    std::vector<ValueId> inputs;
    for (ValueId id : node.inputs) {
      const bool is_scalar = value(id).is_static() && value(id).shape->count() == 1 && value(id).rank() < rank;
      if (!is_scalar && value(id).rank() < rank) {
        id = rewriter_->add(ops::Unsqueeze, {id, rewriter_->ints(first_axes(rank - value(id).rank()).span())});
      }
      inputs.push_back(is_scalar ? id : transpose(id, inverse(chosen->order)));
    }
    return redo(node, inputs, node.is(ops::Concat) ? with_moved_axis(node, chosen->order, attr::axis) : node.attributes,
                chosen->order);
  }

  static Attributes with_moved_axis(const Node& node, const Shape& order, const Key<int64_t>& axis) {
    Attributes attributes = node.attributes;
    attributes.set({axis, order[resolve_axis(attributes[axis], order.rank())]});
    return attributes;
  }

  /// The axes that input `index` lists; `fallback` if it is left out, and nothing if it is not constant.
  std::optional<Shape> listed_axes(const Node& node, size_t index, const std::optional<Shape>& fallback,
                                   int rank) const {
    if (node.input(index) == kNoValue) return fallback;
    const ConstantPtr& axes = value(node.inputs[index]).constant;
    if (!axes || axes->shape().count() > rank) return std::nullopt;
    return resolve_axes(list_of(axes->load()), rank);
  }

  bool through_first_input(const Node& node, const Transposed& input) {
    const Shape& order = input.order;
    const int rank = order.rank();
    std::vector<ValueId> inputs = node.inputs;
    inputs[0] = input.source;

    if (node.is(ops::Split)) return redo(node, inputs, with_moved_axis(node, order, attr::axis), order);
    if (node.has(kMapsLines)) {
      const Attributes attributes = with_moved_axis(node, order, attr::line_axis);
      return attributes[attr::line_axis] == rank - 1 && redo(node, inputs, attributes, order);
    }
    if (node.is(ops::Slice) || node.is(ops::Pad)) {
      const Value& amounts = value(node.inputs[1]);
      if (!amounts.is_static() || amounts.shape->count() > int64_t{2} * rank) return false;
      const int64_t count = node.is(ops::Pad) ? rank : std::min<int64_t>(amounts.shape->count(), rank);
      const std::optional<Shape> axes = listed_axes(node, 3, first_axes(count), rank);
      if (!axes) return false;
      inputs.resize(std::max<size_t>(inputs.size(), 4), kNoValue);
      inputs[3] = rewriter_->ints(picked(order, *axes).span());
      return redo(node, inputs, node.attributes, order);
    }
    if (node.is(ops::Resize)) {
      const Shape listed(node.attributes[attr::axes]);
      Attributes attributes = node.attributes;
      attributes.set({attr::axes, listed.rank() > 0 ? picked(order, resolve_axes(listed, rank)) : order});
      return redo(node, inputs, attributes, order);
    }
    if (node.has(kReduces) || node.is(ops::Squeeze)) {
      const std::optional<Shape> axes = listed_axes(node, 1, std::nullopt, rank);
      if (!axes || axes->rank() == 0) return false;
      inputs[1] = rewriter_->ints(picked(order, *axes).span());
      const bool keeps = !node.is(ops::Squeeze) && node.attributes[attr::keepdims];
      return redo(node, inputs, node.attributes, keeps ? order : without_axes(order, *axes));
    }
    if (node.is(ops::ArgMax) || node.is(ops::ArgMin)) {
      const Shape axis{resolve_axis(node.attributes[attr::axis], rank)};
      const bool keeps = node.attributes[attr::keepdims];
      return redo(node, inputs, with_moved_axis(node, order, attr::axis), keeps ? order : without_axes(order, axis));
    }
    if (node.is(ops::DynamicQuantize) && node.attributes[attr::axis] == 0) {
      const std::vector<ValueId> outputs =
          rewriter_->add_with_outputs(*node.op, inputs, node.outputs.size(), node.attributes);
      for (size_t i = 1; i < outputs.size(); ++i) rewriter_->replace(node.outputs[i], outputs[i]);
      return replace(node.outputs[0], outputs[0], order);
    }
    if (node.is(ops::Shape)) {
      const auto bound = [&](const Key<int64_t>& key) {
        const int64_t axis = node.attributes[key];
        return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
      };
      const ValueId axes =
          rewriter_->ints(order.slice(bound(attr::start), std::max(bound(attr::start), bound(attr::end))).span());
      return rewriter_->replace(node, rewriter_->add(ops::Gather, {rewriter_->add(ops::Shape, {input.source}), axes}));
    }
    return node.has(kView) && node.inputs.size() <= 2 && through_view(node, input);
  }

  bool through_view(const Node& node, const Transposed& input) {
    const Value& from = value(node.inputs[0]);
    const Value& to = value(node.outputs[0]);
    if (!from.is_static() || !to.is_static() || from.shape->count() == 0 || to.rank() == 0 || node.is(ops::Bitcast))
      return false;
    if (from.shape->count() != to.shape->count()) return false;
    const ReshapedLayout layout = reshape_layout(*from.shape, input.order, *to.shape);
    // Moving data here is worth it only if that leaves an image channels-last, as a channel shuffle does.
    if (layout.moves_data && layout.order != Shape{0, 3, 1, 2}) return false;
    const ValueId gathered = layout.moves_data ? transpose(input.source, layout.gathering) : input.source;
    const ValueId reshaped = rewriter_->add(ops::Reshape, {gathered, rewriter_->ints(layout.shape.span())});
    return replace(node.outputs[0], reshaped, layout.order);
  }

  Rewriter* rewriter_ = nullptr;
  std::map<std::pair<int, int64_t>, ValueId> transposes_;
};

}  // namespace

void sink_transposes(Graph& graph) {
  Sinker sinker;
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) { return sinker.rewrite(rewriter, node); });
}

}  // namespace lanewise
