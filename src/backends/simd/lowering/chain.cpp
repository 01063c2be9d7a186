#include "backends/simd/lowering/chain.h"

#include <algorithm>
#include <cmath>

namespace lanewise {

std::optional<Chain::Link> Chain::link_for(const Graph& graph, const Node& node) {
  const auto functions = kernels::elementwise_functions();
  const auto found = std::find_if(functions.begin(), functions.end(), [&](const auto& f) { return node.is(f.name); });
  const auto is_float32 = [&](ValueId id) { return graph.values[id].type == ElementType::kFloat32; };
  if (found == functions.end() || !std::all_of(node.inputs.begin(), node.inputs.end(), is_float32)) return std::nullopt;

  const auto real = [&](const char* name, double fallback) {
    return static_cast<float>(node.attributes.real(name, fallback));
  };
  Link link{.function = static_cast<uint32_t>(found - functions.begin())};
  if (node.is("Clip")) {
    link.first = real("min", -INFINITY);
    link.second = real("max", INFINITY);
  } else {
    link.first = real("alpha", node.is("Elu") ? 1 : 0.2);
    link.second = real("beta", 0.5);
  }
  return link;
}

Chain Chain::read(const Attributes& attributes) {
  if (!attributes.has("chain")) return {.leaf_count = 1};
  const Tensor& bytes = attributes.tensor("chain");
  const std::span links(bytes.as<Link>(), bytes.count() / sizeof(Link));
  return {static_cast<size_t>(attributes.integer("leaves")), {links.begin(), links.end()}};
}

void Chain::write(Attributes& attributes) const {
  const auto bytes = static_cast<int64_t>(std::span(links).size_bytes());
  attributes.set({"chain", Tensor::copy_of(ElementType::kUint8, {bytes}, links.data())});
  attributes.set({"leaves", leaf_count});
}

bool Chain::reads(uint32_t operand, size_t first_link) const {
  const auto rest = std::span(links).subspan(first_link);
  return std::any_of(rest.begin(), rest.end(),
                     [&](const Link& link) { return link.a == operand || link.b == operand; });
}

void Chain::drop_first_link() {
  links.erase(links.begin());
  for (Link& link : links) {
    for (uint32_t* operand : {&link.a, &link.b}) {
      if (*operand >= leaf_count) *operand = *operand == leaf_count ? 0 : *operand - 1;
    }
  }
}

}  // namespace lanewise
