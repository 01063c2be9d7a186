#include "ops/quantized/ops.h"
#include "passes/quantized/rules.h"
#include "quant/table.h"

namespace lanewise::quantized {
namespace {

bool is_unary(const Node& node) { return node.is(ops::Lookup) || node.is(ops::Requantize); }

}  // namespace

bool compose_tables(Rewriter& rewriter, const Node& node) {
  if (!is_unary(node) && !(node.has(kElementwise) && node.has(kQuantized) && node.inputs.size() == 2)) return false;
  // Each operand must be a scalar, or one tensor of bytes that all share, perhaps through a unary node.
  ValueId source = kNoValue;
  std::vector<const Node*> steps;
  for (const ValueId input : node.inputs) {
    const Node* step = rewriter.producer(input);
    steps.push_back(step && is_unary(*step) && rewriter.uses(input) == 1 ? step : nullptr);
    if (rewriter[input].constant && rewriter[input].rank() == 0) continue;
    const ValueId origin = steps.back() ? step->inputs[0] : input;
    if (size_of(rewriter[origin].type) != 1 || (source != kNoValue && source != origin)) return false;
    source = origin;
  }
  if (!steps.front() && !steps.back()) return false;

  const ValueId every_value[] = {rewriter.constant(all_stored_values(rewriter[source].type))};
  std::vector<ValueId> inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == source) inputs[i] = every_value[0];
    if (steps[i]) inputs[i] = rewriter.add(steps[i]->type, every_value, steps[i]->attributes);
  }
  const ConstantPtr table = rewriter[rewriter.add(node.type, inputs, node.attributes)].constant;
  return table && rewriter.replace(node, rewriter.add(ops::Lookup, {source}, {{attr::table, table->load()}}));
}

}  // namespace lanewise::quantized
