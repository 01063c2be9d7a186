#include "backends/simd/lowering/fuse_chains.h"

#include <algorithm>

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/lowering/epilogue.h"
#include "backends/simd/lowering/fused_ops.h"
#include "backends/simd/lowering/links.h"

namespace lanewise {
namespace {

constexpr int32_t kUnread = -1;
constexpr int32_t kReadOutside = -2;

/// Nodes of which only the last one's result is needed elsewhere.
struct Group {
  /// The last comes first.
  std::vector<const Node*> nodes;
  /// A node may take several links.
  size_t link_count = 0;
  const Node* product = nullptr;
  std::vector<ValueId> leaves;

  /// The leaves that there would be if `node` joined.
  std::vector<ValueId> leaves_with(const Node& node) const {
    std::vector<ValueId> result = leaves;
    std::erase(result, node.outputs[0]);
    for (const ValueId input : node.inputs) {
      if (std::find(result.begin(), result.end(), input) == result.end()) result.push_back(input);
    }
    return result;
  }
};

class Grouping {
 public:
  /// Walks backwards, so that all the readers of a value have their groups before its producer is seen.
  explicit Grouping(const Graph& graph)
      : graph_(graph), readers_(graph.values.size(), kUnread), group_of_(graph.nodes.size()) {
    for (const ValueId output : graph.outputs) readers_[output] = kReadOutside;
    for (size_t i = graph.nodes.size(); i-- > 0;) {
      const Node& node = graph.nodes[i];
      group_of_[i] = place(node);
      const bool is_link = group_of_[i] >= 0 && groups_[group_of_[i]].product != &node;
      for (const ValueId input : node.inputs) {
        if (input == kNoValue) continue;
        readers_[input] =
            is_link && (readers_[input] == kUnread || readers_[input] == group_of_[i]) ? group_of_[i] : kReadOutside;
      }
    }
  }

  const Group* group_of(size_t node) const { return group_of_[node] < 0 ? nullptr : &groups_[group_of_[node]]; }

 private:
  /// The group that `node` joins or starts, or a negative number.
  int32_t place(const Node& node) {
    const int32_t reader = readers_[node.outputs[0]];
    // A smaller tensor would be computed again for each element that it is broadcast to.
    const bool may_join = reader >= 0 && shape_of(node) == shape_of(*groups_[reader].nodes[0]);
    const size_t link_count = links_of(graph_, node).links.size();
    if (link_count == 0) {
      if (!may_join || groups_[reader].product || !has_gemm_kernel(graph_, node)) return -1;
      // The chain works in place on the product.
      if (graph_.values[groups_[reader].nodes[0]->outputs[0]].type != ElementType::kFloat32) return -1;
      groups_[reader].product = &node;
      return reader;
    }
    const bool joins = may_join && groups_[reader].link_count + link_count <= Chain::kMaxLinks &&
                       groups_[reader].leaves_with(node).size() <= Chain::kMaxLeaves;
    Group& group = joins ? groups_[reader] : groups_.emplace_back();
    group.leaves = group.leaves_with(node);
    group.nodes.push_back(&node);
    group.link_count += link_count;
    return static_cast<int32_t>(&group - groups_.data());
  }

  const std::optional<Shape>& shape_of(const Node& node) const { return graph_.values[node.outputs[0]].shape; }

  const Graph& graph_;
  /// By value: the one group whose links read it.
  std::vector<int32_t> readers_;
  std::vector<int32_t> group_of_;
  std::vector<Group> groups_;
};

Node fuse(const Graph& graph, const Group& group) {
  std::vector<ValueId> operands = group.leaves;
  Node fused = group.product ? *group.product : *group.nodes.back();
  fused.op = group.product ? &fused_definition(fused.type) : &chain_definition();
  fused.type = fused.op->type;
  fused.outputs = group.nodes[0]->outputs;
  if (group.product) {
    std::erase(operands, group.product->outputs[0]);
    fused.inputs.resize(kGemmInputs, kNoValue);
    fused.inputs.insert(fused.inputs.end(), operands.begin(), operands.end());
    operands.insert(operands.begin(), group.product->outputs[0]);
  } else {
    fused.inputs = operands;
    fused.attributes = {};
  }

  Chain chain{.leaf_count = operands.size()};
  for (size_t i = 0; i < operands.size(); ++i) {
    chain.leaf_sizes[i] = static_cast<uint8_t>(size_of(graph.values[operands[i]].type));
  }
  for (auto node = group.nodes.rbegin(); node != group.nodes.rend(); ++node) {
    const Chain own = links_of(graph, **node);
    const size_t first_result = operands.size();
    for (Chain::Link link : own.links) {
      for (uint32_t* operand : {&link.a, &link.b, &link.c}) {
        *operand = *operand < own.leaf_count ? std::ranges::find(operands, (*node)->inputs[*operand]) - operands.begin()
                                             : first_result + *operand - own.leaf_count;
      }
      chain.links.push_back(link);
      operands.push_back(kNoValue);
    }
    operands.back() = (*node)->outputs[0];
  }
  fused.epilogue = std::make_shared<Epilogue>(std::move(chain));
  return fused;
}

}  // namespace

void fuse_chains(Graph& graph) {
  const Grouping grouping(graph);
  std::deque<Node> nodes;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Group* group = grouping.group_of(i);
    if (!group) {
      nodes.push_back(std::move(graph.nodes[i]));
    } else if (group->nodes[0] == &graph.nodes[i]) {
      nodes.push_back(fuse(graph, *group));
    }
  }
  graph.nodes = std::move(nodes);
}

}  // namespace lanewise
