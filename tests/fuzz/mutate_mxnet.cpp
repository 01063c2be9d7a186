#include "formats/mxnet/import.h"
#include "formats/mxnet/symbol.h"
#include "mutations.h"

namespace lanewise::fuzz {
namespace {

using mxnet::Edge;
using mxnet::SymbolNode;
using Attribute = std::pair<std::string, std::string>;

std::string to_json(const std::vector<Edge>& edges) {
  std::string json;
  for (const Edge& edge : edges) {
    json += (json.empty() ? "[" : ",[") + std::to_string(edge.node) + "," + std::to_string(edge.output) + "]";
  }
  return "[" + json + "]";
}

std::string to_json(const mxnet::Symbol& symbol) {
  std::string json;
  for (const SymbolNode& node : symbol.nodes) {
    json += (json.empty() ? R"({"op":")" : R"(,{"op":")") + node.op + R"(","name":")" + node.name + R"(","attrs":)" +
            attributes_as_json(node) + R"(,"inputs":)" + to_json(node.inputs) + "}";
  }
  return R"({"nodes":[)" + json + R"(],"heads":)" + to_json(symbol.heads) + "}";
}

/// Changes, repeats or drops one item of a value such as "(1, -2)".
void mutate_value(std::string& value, Dice& dice) {
  constexpr const char* kPunctuation = "()[], ";
  const size_t start =
      value.find_first_not_of(kPunctuation, value.find_last_of(kPunctuation, dice.below(value.size() + 1)) + 1);
  if (start == std::string::npos) return;
  const size_t length = std::min(value.find_first_of(kPunctuation, start), value.size()) - start;
  const std::string item = value.substr(start, length);
  const size_t kind = dice.below(10);
  if (item == "True" || item == "False") {
    value.replace(start, length, item == "True" ? "False" : "True");
  } else if (kind == 0) {
    value.insert(start, item + ",");
  } else if (kind == 1) {
    value.erase(start, length + (value[start + length] == ','));
  } else if (kind == 2 || item.find('.') != std::string::npos) {
    value.replace(start, length, dice.one_in(6) ? "None" : std::to_string(dice.real()));
  } else {
    value.replace(start, length, std::to_string(dice.integer(std::strtoll(item.c_str(), nullptr, 10))));
  }
}

void mutate_edges(std::vector<Edge>& edges, size_t node_count, Dice& dice) {
  const Edge edge{dice.below(node_count), dice.one_in(3) ? dice.below(4) : 0};
  if (edges.empty() || dice.one_in(3)) {
    edges.push_back(edge);
  } else if (dice.one_in(2)) {
    edges.pop_back();
  } else {
    dice.pick(edges) = edge;
  }
}

void mutate_symbol(mxnet::Symbol& symbol, Dice& dice) {
  static const auto kOperators = mxnet::operator_names();
  static Scrapbook<Attribute> scrapbook;
  size_t index = dice.below(symbol.nodes.size());
  if (symbol.nodes[index].is_variable() && !dice.one_in(6)) index = dice.pick(symbol.heads).node;
  SymbolNode& node = symbol.nodes[index];
  for (const Attribute attribute : node.attributes) {
    for (const std::string& role : {node.op, std::string()}) scrapbook.note(role, attribute, dice);
  }

  const size_t kind = dice.below(16);
  if (kind < 9 && !node.attributes.empty()) {
    const auto attribute =
        std::next(node.attributes.begin(), static_cast<ptrdiff_t>(dice.below(node.attributes.size())));
    if (kind > 0) return mutate_value(attribute->second, dice);
    node.attributes.erase(attribute);
  } else if (kind < 12 && node.is_variable()) {
    node.attributes["__dtype__"] = std::to_string(dice.below(8));
  } else if (kind < 12) {
    const Attribute* other = scrapbook.pick(dice.one_in(5) ? "" : node.op, dice);
    if (other) node.attributes[other->first] = other->second;
  } else if (kind < 13) {
    node.op = dice.pick(kOperators);
  } else if (kind < 15 && index > 0) {
    mutate_edges(node.inputs, index, dice);
  } else {
    mutate_edges(symbol.heads, symbol.nodes.size(), dice);
  }
}

}  // namespace

void mutate_mxnet(std::string& files, Dice& dice) {
  const size_t end = std::min(files.find('\0'), files.size());
  if (end < files.size() && dice.one_in(10)) return mutate_number(files, end + 1, files.size() - end - 1, dice);
  const std::string json = files.substr(0, end);
  mxnet::Symbol symbol = mxnet::read_symbol(*memory_source({json.begin(), json.end()}));
  mutate_symbol(symbol, dice);
  files.replace(0, end, to_json(symbol));
}

}  // namespace lanewise::fuzz
