#include "formats/formulas.h"
#include "formats/onnx/converters.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

/// Exporters read a dimension by picking from a whole Shape. When the picked ones are known at load, this gives them
/// as a constant, so that ranks and branches that depend on them are settled too. Otherwise it returns `picked`.
Term settle_picked_dims(const Term& picked) {
  const Node* pick = picked.builder->producer(picked.id);
  const Node* shape = pick ? picked.builder->producer(pick->input(0)) : nullptr;
  if (!shape || !shape->is(ops::Shape) || shape->attributes.has(attr::start)) return picked;
  const std::optional<Shape>& dims = (*picked.builder)[shape->input(0)].shape;
  if (!dims) return picked;
  std::vector<Term> inputs = {picked.ints(dims->span())};
  for (size_t i = 1; i < pick->inputs.size(); ++i) {
    inputs.push_back(pick->inputs[i] == kNoValue ? Term{} : Term{picked.builder, pick->inputs[i]});
    if (inputs.back() && !inputs.back().value().constant) return picked;
  }
  const Term settled = emit_outputs(pick->type, inputs, 1, pick->attributes)[0];
  if (!settled.value().constant) return picked;
  for (const int64_t dim : settled.value().constant->load().to_ints()) {
    if (dim == kUnknownDim) return picked;
  }
  return settled;
}

Term convert_gather(SourceNode& node) { return settle_picked_dims(convert_with(node, {attr::axis})); }

Term convert_slice(SourceNode& node) {
  return settle_picked_dims(
      emit(ops::Slice, {node.input(), node.ints_or_input("starts", 1), node.ints_or_input("ends", 2),
                        node.ints_or_input("axes", 3), node.optional(4)}));
}

Term convert_with_axis(SourceNode& node) { return convert_with(node, {attr::axis}); }
Term convert_gather_nd(SourceNode& node) { return convert_with(node, {attr::batch_dims}); }
Term convert_scatter_nd(SourceNode& node) { return convert_with(node, {attr::reduction}); }
Term convert_trilu(SourceNode& node) { return convert_with(node, {attr::upper}); }
Term convert_unique(SourceNode& node) { return convert_with(node, {attr::axis, attr::sorted}); }
Term convert_suppression(SourceNode& node) { return convert_with(node, {attr::center_point_box}); }

Term convert_scatter_elements(SourceNode& node) {
  return emit_outputs(ops::ScatterElements, node.inputs(), 1, node.copy({attr::axis, attr::reduction}))[0];
}

Term convert_one_hot(SourceNode& node) {
  Term indices = node.input();
  if (node.opset() < 11) {
    // A negative index does not yet count from the end, and so matches nothing.
    indices = cast(indices, kInt64);
    indices = where(emit(ops::Less, {indices, indices.integer(0)}), indices.integer(INT64_MAX), indices);
  }
  return emit(ops::OneHot, {indices, node.input(1), node.input(2)}, node.copy({attr::line_axis}));
}

Term convert_top_k(SourceNode& node) {
  const Term k = node.has("k") ? node.input().ints({node.integer("k")}) : node.input(1);
  return node.set_outputs(
      emit_outputs(ops::TopK, {node.input(), k}, 2, node.copy({attr::line_axis, attr::largest, attr::sorted})));
}

Term convert_compress(SourceNode& node) {
  const Term x = node.has("axis") ? node.input() : reshape(node.input(), {-1});
  return emit(ops::Gather, {x, squeeze(emit(ops::NonZero, {node.input(1)}), 0)},
              {{attr::axis, node.integer("axis", 0)}});
}

Term convert_reverse_sequence(SourceNode& node) {
  const Term& x = node.input();
  const int64_t time_axis = node.integer("time_axis", 0);
  const Term times = along_axis(count_to(dim_of(x, time_axis)), x, time_axis);
  const Term lengths = along_axis(cast(node.input(1), kInt64), x, node.integer("batch_axis", 1));
  return reverse_sequences(x, time_axis, times, lengths);
}

constexpr Converter kConverters[] = {
    {"Compress", convert_compress},
    {"Gather", convert_gather, ops::Gather},
    {"GatherElements", convert_with_axis, ops::GatherElements},
    {"GatherND", convert_gather_nd, ops::GatherND},
    {"NonMaxSuppression", convert_suppression, ops::NonMaxSuppression},
    {"NonZero", convert_unchanged, ops::NonZero},
    {"OneHot", convert_one_hot},
    {"ReverseSequence", convert_reverse_sequence},
    {"Scatter", convert_scatter_elements},
    {"ScatterElements", convert_scatter_elements},
    {"ScatterND", convert_scatter_nd, ops::ScatterND},
    {"Slice", convert_slice},
    {"TopK", convert_top_k},
    {"Trilu", convert_trilu, ops::Trilu},
    {"Unique", convert_unique, ops::Unique},
    {"com.microsoft.Trilu", convert_trilu, ops::Trilu},
};

}  // namespace

std::span<const Converter> indexing_converters() { return kConverters; }

}  // namespace lanewise::onnx
