#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/byte_source.h"

namespace lanewise::mxnet {

/// One output of a node.
struct Edge {
  size_t node = 0;
  size_t output = 0;
};

struct SymbolNode {
  /// "null" for a variable: an input, a weight or a label.
  std::string op;
  std::string name;
  /// Every value is text, as Python prints it.
  std::map<std::string, std::string, std::less<>> attributes;
  /// All are of earlier nodes.
  std::vector<Edge> inputs;

  bool is_variable() const { return op == "null"; }
};

struct Symbol {
  std::vector<SymbolNode> nodes;
  std::vector<Edge> heads;
};

/// Reads a `-symbol.json` file of any generation.
Symbol read_symbol(const ByteSource& source);

/// A node's attributes as a JSON object, for a user's operator.
std::string attributes_as_json(const SymbolNode& node);

}  // namespace lanewise::mxnet
