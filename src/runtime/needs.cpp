#include "runtime/needs.h"

#include <algorithm>

#include "ops/standard/ops.h"

namespace lanewise {
namespace {

void raise(Need& need, Need least) { need = std::max(need, least); }

/// An If passes on just what its branches need. `needs` is by value.
void mark_branches(Step& step, std::vector<Need>& needs) {
  const Node& node = *step.node;
  std::vector<Need> outputs;
  for (const ValueId id : node.outputs) outputs.push_back(needs[id]);
  raise(needs[node.inputs[0]], Need::kData);
  for (Program& branch : step.subprograms) {
    const std::vector<Need> inputs = mark_needs(branch, outputs);
    for (size_t i = 0; i < inputs.size(); ++i) raise(needs[node.inputs[i + 1]], inputs[i]);
  }
}

void mark_inputs(Step& step, std::vector<Need>& needs) {
  const Node& node = *step.node;
  Need need = Need::kNothing;
  for (const ValueId id : node.outputs) raise(need, needs[id]);
  if (need == Need::kNothing) return;
  if (node.is(ops::If)) return mark_branches(step, needs);
  for (Program& body : step.subprograms) mark_needs(body, std::vector(body.graph->outputs.size(), Need::kData));
  const bool reads_all = node.has(kAllocates) || (need == Need::kData && !node.has(kShapeOnly));
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoValue) continue;
    raise(needs[node.inputs[i]], reads_all || node.op->reads_value_of(i) ? Need::kData : Need::kShape);
  }
}

}  // namespace

std::vector<Need> mark_needs(Program& program, std::span<const Need> outputs) {
  std::vector<Need> needs(program.values.size());
  for (size_t i = 0; i < outputs.size(); ++i) raise(needs[program.graph->outputs[i]], outputs[i]);
  for (auto segment = program.segments.rbegin(); segment != program.segments.rend(); ++segment) {
    for (auto step = segment->steps.rbegin(); step != segment->steps.rend(); ++step) mark_inputs(*step, needs);
    segment->needs.resize(segment->values.size());
    for (size_t slot = 0; slot < segment->values.size(); ++slot) segment->needs[slot] = needs[segment->values[slot].id];
  }
  std::vector<Need> inputs;
  for (const ValueId id : program.graph->inputs) inputs.push_back(needs[id]);
  return inputs;
}

Need need_of(const Segment& segment, const Step& step) {
  Need need = Need::kNothing;
  for (const Slot slot : std::span(step.operands).subspan(step.node->inputs.size())) raise(need, segment.needs[slot]);
  return need;
}

}  // namespace lanewise
