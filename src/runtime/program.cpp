#include "runtime/program.h"

#include <algorithm>

#include "base/interrupt.h"

namespace lanewise {
namespace {

using Backends = std::span<const std::unique_ptr<Backend>>;

void choose_kernel(Step& step, const Graph& graph, Backends backends) {
  for (const auto& backend : backends) {
    step.kernel = backend->compile(graph, *step.node);
    step.backend = backend.get();
    if (step.kernel) return;
  }
  step.backend = nullptr;
  // The executor itself can run these.
  if (step.node->has(kAllocates)) return;
  fail(ErrorCode::kUnsupportedOperator,
       "none of the chosen backends can run it. Add 'reference' to the option backends.");
}

/// Compiles every node, and lets go of each constant after its last use, so that no weight is held twice for long.
std::vector<Step> compile_steps(Program& program, Graph& graph, Backends backends, size_t& segment_count) {
  std::vector<int> uses_left = count_uses(graph);
  const auto use = [&](ValueId id, bool needs_data) {
    ConstantPtr& constant = graph.values[id].constant;
    if (!constant) return;
    program.is_constant[id] = 1;
    Tensor& tensor = program.values[id];
    if (needs_data) tensor = constant->keep();
    if (!tensor) tensor = {constant->type(), constant->shape()};
    if (--uses_left[id] == 0) constant = nullptr;
  };

  std::vector<Step> steps;
  for (Node& node : graph.nodes) {
    check_interrupt();
    Step& step = steps.emplace_back(&node);
    try {
      for (Graph& subgraph : node.subgraphs) {
        step.subprograms.push_back(compile_program(subgraph, backends, segment_count));
      }
      if (!node.has(kView)) choose_kernel(step, graph, backends);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        const bool packed = step.kernel && i < 32 && (step.kernel->packed_inputs >> i & 1) != 0;
        if (node.inputs[i] != kNoValue) use(node.inputs[i], !packed);
      }
    } catch (Error& error) {
      error.add_context(node.describe());
      throw;
    }
  }
  for (const ValueId id : graph.outputs) use(id, true);
  for (Value& value : graph.values) value.constant = nullptr;
  return steps;
}

/// Starts a new segment around each step that allocates, and before each whose shapes need data that the current
/// segment computes.
std::vector<Segment> split_into_segments(std::vector<Step> steps, const Program& program) {
  std::vector<uint8_t> follows_from_shapes = program.is_constant;
  std::vector<size_t> made_in(program.values.size(), SIZE_MAX);
  std::vector<Segment> segments;
  for (Step& step : steps) {
    const Node& node = *step.node;
    bool starts_segment = segments.empty() || segments.back().allocates() || node.has(kAllocates);
    bool inputs_follow = true;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (id == kNoValue || follows_from_shapes[id]) continue;
      inputs_follow = false;
      starts_segment |= node.op->reads_value_of(i) && made_in[id] == segments.size();
    }
    if (starts_segment) segments.emplace_back();
    for (const ValueId id : node.outputs) {
      follows_from_shapes[id] = (inputs_follow || node.has(kShapeOnly)) && !node.has(kImpure) && !node.has(kAllocates);
      made_in[id] = segments.size();
    }
    segments.back().steps.push_back(std::move(step));
  }
  return segments;
}

/// `slots` maps values to slots. It is all -1 before and after.
void assign_slots(Segment& segment, const Program& program, std::vector<Slot>& slots) {
  for (size_t position = 0; position < segment.steps.size(); ++position) {
    Step& step = segment.steps[position];
    const auto add_operand = [&](ValueId id, bool is_read) {
      if (id == kNoValue) return step.operands.push_back(-1);
      if (slots[id] < 0) {
        slots[id] = static_cast<Slot>(segment.values.size());
        segment.values.push_back({.id = id, .is_input = is_read && !program.is_constant[id]});
        if (segment.values.back().is_input) segment.inputs.push_back(slots[id]);
      }
      segment.values[slots[id]].last_step = static_cast<int32_t>(position);
      step.operands.push_back(slots[id]);
    };
    for (const ValueId id : step.node->inputs) add_operand(id, true);
    for (const ValueId id : step.node->outputs) add_operand(id, false);
  }
  for (const SegmentValue& value : segment.values) slots[value.id] = -1;
}

void mark_what_decides_shapes(Segment& segment) {
  for (auto step = segment.steps.rbegin(); step != segment.steps.rend(); ++step) {
    const OpDef& op = *step->node->op;
    const size_t input_count = step->node->inputs.size();
    step->decides_shapes = std::any_of(step->operands.begin() + static_cast<ptrdiff_t>(input_count),
                                       step->operands.end(), [&](Slot s) { return segment.values[s].decides_shapes; });
    for (size_t i = 0; i < input_count; ++i) {
      const bool decides = op.reads_value_of(i) || (step->decides_shapes && !op.has(kShapeOnly));
      if (decides && step->operands[i] >= 0) segment.values[step->operands[i]].decides_shapes = true;
    }
  }
}

void mark_lifetimes(Program& program) {
  std::vector<uint8_t> needed_later = program.is_constant;
  for (const ValueId id : program.graph->outputs) needed_later[id] = 1;
  for (auto segment = program.segments.rbegin(); segment != program.segments.rend(); ++segment) {
    for (SegmentValue& value : segment->values) {
      if (program.is_constant[value.id]) continue;
      value.is_output = !value.is_input && needed_later[value.id];
      if (!needed_later[value.id] && (value.is_input || segment->allocates())) segment->released.push_back(value.id);
      if (value.is_input) needed_later[value.id] = 1;
    }
  }
}

}  // namespace

Program compile_program(Graph& graph, Backends backends, size_t& segment_count) {
  Program program{.graph = &graph};
  program.values.resize(graph.values.size());
  program.is_constant.resize(graph.values.size());
  program.segments = split_into_segments(compile_steps(program, graph, backends, segment_count), program);
  std::vector<Slot> slots(graph.values.size(), -1);
  for (Segment& segment : program.segments) {
    segment.index = segment_count++;
    assign_slots(segment, program, slots);
    mark_what_decides_shapes(segment);
  }
  mark_lifetimes(program);
  return program;
}

}  // namespace lanewise
