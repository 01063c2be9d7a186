#include "passes/generation/token_limits.h"

#include <algorithm>

#include "ops/quantized/ops.h"
#include "ops/standard/ops.h"
#include "ops/transformer/positions.h"

namespace lanewise {
namespace {

/// What a value's integers are. `kCounts` follow from lengths by sums alone, so they grow with the conversation.
enum class Meaning : uint8_t { kOther, kTokens, kCounts };
using enum Meaning;

void lower(int64_t& limit, const Value& table) {
  if (!table.constant || table.constant->shape().rank() != 2) return;
  const int64_t rows = table.constant->shape()[0];
  limit = limit == 0 ? rows : std::min(limit, rows);
}

bool slices_rows(const Graph& graph, const Node& slice) {
  if (slice.input(3) == kNoValue) return true;
  const ConstantPtr& axes = graph.values[slice.input(3)].constant;
  return axes && axes->shape().count() == 1 && axes->load().int_at(0) == 0;
}

bool keeps_counts(const Node& node) {
  static constexpr OpRef kOps[] = {ops::Cast, ops::Add, ops::Sub, ops::Range, ops::Concat, ops::CumSum};
  return node.has(kMovesElements) || std::ranges::count(kOps, node.type) > 0;
}

/// `meanings` has those of the graph's inputs.
void search(const Graph& graph, std::vector<Meaning> meanings, TokenLimits& limits) {
  for (const Node& node : graph.nodes) {
    if (node.input(0) == kNoValue) continue;
    const auto meaning_of = [&](size_t i) { return node.input(i) == kNoValue ? kOther : meanings[node.input(i)]; };
    const Value& first = graph.values[node.inputs[0]];
    if ((node.is(ops::Gather) && node.attributes[attr::axis] == 0) ||
        (node.is(ops::GatherBlockQuantized) && node.attributes[attr::gather_axis] == 0)) {
      if (meaning_of(1) != kOther) lower(meaning_of(1) == kTokens ? limits.vocabulary : limits.positions, first);
    } else if (node.is(ops::Slice) && meaning_of(2) == kCounts && slices_rows(graph, node)) {
      lower(limits.positions, first);
    } else if (node.is(ops::RotaryEmbedding) && node.input(Rotation::kPositions) != kNoValue) {
      lower(limits.positions, graph.values[node.inputs[Rotation::kCosines]]);
    } else if (node.is(ops::If)) {
      for (const Graph& branch : node.subgraphs) {
        std::vector<Meaning> inner(branch.values.size());
        for (size_t i = 0; i < branch.inputs.size(); ++i) inner[branch.inputs[i]] = meaning_of(i + 1);
        search(branch, std::move(inner), limits);
      }
    }
    const auto is_count = [&](ValueId id) {
      return id == kNoValue || meanings[id] == kCounts || graph.values[id].constant;
    };
    Meaning& result = meanings[node.outputs[0]];
    if (node.is(ops::Shape) || (keeps_counts(node) && std::ranges::all_of(node.inputs, is_count))) result = kCounts;
    if ((node.has(kView) || node.is(ops::Cast)) && meaning_of(0) == kTokens) result = kTokens;
  }
}

}  // namespace

TokenLimits find_token_limits(const Model& model) {
  std::vector<Meaning> meanings(model.graph.values.size());
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const std::string& name = model.inputs[i].name;
    if (name.ends_with("input_ids")) meanings[model.graph.inputs[i]] = kTokens;
    if (name == "position_ids" || name == "cache_position") meanings[model.graph.inputs[i]] = kCounts;
  }
  TokenLimits limits;
  search(model.graph, std::move(meanings), limits);
  return limits;
}

}  // namespace lanewise
