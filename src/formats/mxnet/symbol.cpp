#include "formats/mxnet/symbol.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/limits.h"

namespace lanewise::mxnet {
namespace {

using nlohmann::json;

/// Windows programs save "Unicode" text as UTF-16. Outside ASCII, JSON can only be within a string: an escape does.
std::string from_utf16(std::string_view bytes) {
  std::string ascii;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    const unsigned unit = static_cast<uint8_t>(bytes[at]) | static_cast<uint8_t>(bytes[at + 1]) << 8;
    if (unit < 0x80) {
      ascii += static_cast<char>(unit);
      continue;
    }
    ascii += "\\u";
    for (int shift = 12; shift >= 0; shift -= 4) ascii += "0123456789abcdef"[unit >> shift & 15];
  }
  return ascii;
}

void check_nesting(std::string_view content) {
  int depth = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < content.size(); ++at) {
    const char letter = content[at];
    if (letter == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      at += letter == '\\';
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > limits::kMaxNesting) {
      fail(ErrorCode::kLimitExceeded, "the JSON is nested more than ", limits::kMaxNesting, " deep");
    }
  }
}

json parse(const ByteSource& source) {
  if (source.size() > limits::kMaxJsonBytes) {
    fail(ErrorCode::kLimitExceeded, "the JSON file has ", source.size(), " bytes, but an MXNet symbol may have only ",
         limits::kMaxJsonBytes);
  }
  std::string content(static_cast<size_t>(source.size()), '\0');
  source.read(0, source.size(), content.data());
  if (content.starts_with("\xff\xfe")) content = from_utf16(content);
  check_nesting(content);
  json root = json::parse(content, nullptr, false);
  if (root.is_discarded()) {
    fail(ErrorCode::kModelInvalid,
         "the symbol file is not valid JSON. It is cut off or damaged: download or export it again.");
  }
  return root;
}

const json& member(const json& object, const char* name, json::value_t type) {
  const auto found = object.find(name);
  if (found == object.end() || found->type() != type) {
    fail(ErrorCode::kModelInvalid, "its \"", name, "\" is missing or of the wrong kind");
  }
  return *found;
}

/// Each is [node, output], followed in later generations by a version.
std::vector<Edge> read_edges(const json& owner, const char* name, size_t node_count) {
  std::vector<Edge> edges;
  for (const json& entry : member(owner, name, json::value_t::array)) {
    const auto is_below = [&](size_t index, uint64_t limit) {
      return entry[index].is_number_unsigned() && entry[index].get<uint64_t>() < limit;
    };
    if (!entry.is_array() || entry.size() < 2 || !is_below(0, node_count) || !is_below(1, limits::kMaxNodes)) {
      fail(ErrorCode::kModelInvalid, "entry ", edges.size(), " of its \"", name, "\" is no output of an earlier node");
    }
    edges.push_back({entry[0].get<size_t>(), entry[1].get<size_t>()});
  }
  return edges;
}

SymbolNode read_node(const json& entry, size_t index) {
  SymbolNode node{member(entry, "op", json::value_t::string).get<std::string>(),
                  member(entry, "name", json::value_t::string).get<std::string>(),
                  {},
                  read_edges(entry, "inputs", index)};
  // Where there is a "param", "attr" holds only notes for training.
  for (const char* generation : {"attrs", "param", "attr"}) {
    if (!entry.contains(generation)) continue;
    const json& attributes = member(entry, generation, json::value_t::object);
    for (auto item = attributes.begin(); item != attributes.end(); ++item) {
      if (!item->is_string()) fail(ErrorCode::kModelInvalid, "its attribute ", Quoted{item.key()}, " is not a string");
      node.attributes[item.key()] = item->get<std::string>();
    }
    break;
  }
  // An operator written in Python goes by the name that it was registered under.
  if (const auto type = node.attributes.find("op_type"); node.op == "Custom" && type != node.attributes.end()) {
    node.op = type->second;
  }
  return node;
}

}  // namespace

Symbol read_symbol(const ByteSource& source) {
  const json root = parse(source);
  if (!root.contains("nodes") || !root.contains("heads")) {
    fail(
        ErrorCode::kModelFormat,
        "the file is not an ONNX, TFLite or MXNet model: it is JSON, but lacks the \"nodes\" and \"heads\" of an MXNet "
        "symbol. Load the model file itself, not its configuration.");
  }
  Symbol symbol;
  std::string place = "the symbol file";
  try {
    const json& nodes = member(root, "nodes", json::value_t::array);
    symbol.heads = read_edges(root, "heads", nodes.size());
    if (symbol.heads.empty()) fail(ErrorCode::kModelInvalid, "it has no outputs");
    for (const json& entry : nodes) {
      place = text("node ", symbol.nodes.size(), " of the symbol file");
      symbol.nodes.push_back(read_node(entry, symbol.nodes.size()));
    }
  } catch (Error& error) {
    error.add_context(place);
    throw;
  }
  return symbol;
}

std::string attributes_as_json(const SymbolNode& node) {
  json object = json::object();
  for (const auto& [name, value] : node.attributes) object[name] = value;
  return object.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace lanewise::mxnet
