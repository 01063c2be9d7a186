#include "formats/onnx/converters.h"
#include "formats/onnx/loop.h"
#include "formats/onnx/scope.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

Term convert_if(SourceNode& node) {
  Frame& outer = node.scope().frame();
  if (const std::optional<double> known = node.input().known_scalar()) {
    node.ignore({"then_branch", "else_branch"});
    return node.set_outputs(convert_subgraph(node, *known != 0 ? "then_branch" : "else_branch", outer, {}));
  }
  // Both branches must take the same inputs in the same order.
  Frame then_frame(&outer);
  const std::vector<Term> then_outputs = convert_subgraph(node, "then_branch", then_frame, {});
  Frame else_frame(&outer);
  for (const Term& captured : then_frame.captured()) else_frame.reach(captured);
  const std::vector<Term> else_outputs = convert_subgraph(node, "else_branch", else_frame, {});
  std::vector<ValueId> inputs = {node.input().id};
  for (const Term& captured : else_frame.captured()) {
    then_frame.reach(captured);
    inputs.push_back(captured.id);
  }
  std::vector<Graph> branches;
  branches.push_back(then_frame.finish(then_outputs));
  branches.push_back(else_frame.finish(else_outputs));

  Builder& builder = outer.builder();
  const std::vector<ValueId> ids =
      builder.add_with_outputs(ops::If, inputs, then_outputs.size(), {}, std::move(branches));
  for (size_t i = 0; i < ids.size(); ++i) {
    node.set_output(i, {&builder, ids[i], then_outputs[i].narrow, then_outputs[i].container});
  }
  return {};
}

Term convert_loop(SourceNode& node) {
  const std::span<const Term> inputs = node.inputs();
  const Term trips = node.optional(0);
  Term condition = node.optional(1);
  // By the specification such a loop ignores its body's condition, and never ends. Exporters mean it to obey.
  if (!condition && (!trips || trips.known_scalar() >= INT32_MAX)) {
    condition = {&node.builder(), node.builder().scalar(ElementType::kBool, 1)};
  }
  LoopBuilder loop(node.scope().frame(), trips, condition, inputs.subspan(std::min<size_t>(2, inputs.size())));
  std::vector<Term> arguments(loop.arguments().begin(), loop.arguments().end());
  // A body may declare its counter and its condition as vectors of one.
  const std::vector<const ValueInfoProto*> declared = free_inputs(*node.graph("body").first);
  for (size_t i = 0; i < std::min<size_t>(2, declared.size()); ++i) {
    if (declared[i]->shape && declared[i]->shape->rank() == 1) arguments[i] = unsqueeze(arguments[i], {0});
  }
  const std::vector<Term> outputs = convert_subgraph(node, "body", loop.body(), arguments);
  if (outputs.empty()) fail(ErrorCode::kModelInvalid, "its body has no outputs");
  return node.set_outputs(loop.finish(std::span(outputs).subspan(1), outputs[0]));
}

int64_t entry_or_zero(std::span<const int64_t> list, size_t index) { return index < list.size() ? list[index] : 0; }

/// A scan's states keep their shapes, which the body of a Loop would not otherwise know.
Term with_rank_of(const Term& state, const Term& initial) {
  return initial.rank() < 0 ? state : reshape(state, {dims_of(initial)});
}

std::vector<Term> scan(SourceNode& node, Frame& frame, std::span<const Term> inputs) {
  const int64_t scanned_count = node.integer("num_scan_inputs");
  if (scanned_count < 1 || scanned_count > std::ssize(inputs)) {
    fail(ErrorCode::kModelInvalid, "num_scan_inputs is ", scanned_count, ", but it has ", inputs.size(), " inputs");
  }
  const std::span<const Term> states = inputs.first(inputs.size() - scanned_count);
  const std::span<const Term> scanned = inputs.last(scanned_count);
  const std::span<const int64_t> axes = node.ints("scan_input_axes");
  const std::span<const int64_t> directions = node.ints(node.opset() < 9 ? "directions" : "scan_input_directions");

  LoopBuilder loop(frame, to_scalar(dim_of(scanned[0], entry_or_zero(axes, 0))), {}, states);
  std::vector<Term> arguments;
  for (size_t i = 0; i < states.size(); ++i) {
    arguments.push_back(with_rank_of(loop.carried()[i], loop.body().reach(states[i])));
  }
  for (size_t i = 0; i < scanned.size(); ++i) {
    arguments.push_back(loop.pick(scanned[i], entry_or_zero(axes, i), entry_or_zero(directions, i) != 0));
  }
  std::vector<Term> outputs = loop.finish(convert_subgraph(node, "body", loop.body(), arguments));

  const std::span<const int64_t> output_axes = node.ints("scan_output_axes");
  const std::span<const int64_t> output_directions = node.ints("scan_output_directions");
  for (size_t i = 0; states.size() + i < outputs.size(); ++i) {
    Term& stack = outputs[states.size() + i];
    if (entry_or_zero(output_directions, i) != 0) stack = flip(stack, 0);
    stack = move_axis(stack, 0, entry_or_zero(output_axes, i));
  }
  return outputs;
}

Term convert_scan(SourceNode& node) {
  if (node.opset() >= 9) return node.set_outputs(scan(node, node.scope().frame(), node.inputs()));
  // In opset 8 every input and output has a batch axis in front.
  node.refuse_input(0, "sequence_lens");
  LoopBuilder batch(node.scope().frame(), to_scalar(dim_of(node.input(1), 0)), {}, {});
  std::vector<Term> entries;
  for (const Term& input : node.inputs().subspan(1)) entries.push_back(batch.pick(input, 0));
  return node.set_outputs(batch.finish(scan(node, batch.body(), entries)));
}

constexpr Converter kConverters[] = {
    {"If", convert_if},
    {"Loop", convert_loop},
    {"Scan", convert_scan},
};

}  // namespace

std::span<const Converter> control_flow_converters() { return kConverters; }

}  // namespace lanewise::onnx
