#include "formats/mxnet/symbol.h"

#include "base/error.h"
#include "base/limits.h"
#include "formats/json.h"

namespace lanewise::mxnet {
namespace {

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

Json parse(const ByteSource& source) {
  if (source.size() > limits::kMaxJsonBytes) {
    fail(ErrorCode::kLimitExceeded, "the JSON file has ", source.size(), " bytes, but an MXNet symbol may have only ",
         limits::kMaxJsonBytes);
  }
  std::string content(static_cast<size_t>(source.size()), '\0');
  source.read(0, source.size(), content.data());
  if (content.starts_with("\xff\xfe")) content = from_utf16(content);
  std::optional<Json> root = Json::parse(content);
  if (!root) {
    fail(ErrorCode::kModelInvalid,
         "the symbol file is not valid JSON. It is cut off or damaged: download or export it again.");
  }
  return std::move(*root);
}

template <class T>
const T& member(const Json& object, const char* name) {
  const Json* found = object.find(name);
  const T* value = found ? found->get_if<T>() : nullptr;
  if (!value) fail(ErrorCode::kModelInvalid, "its \"", name, "\" is missing or of the wrong kind");
  return *value;
}

/// Each is [node, output], followed in later generations by a version.
std::vector<Edge> read_edges(const Json& owner, const char* name, size_t node_count) {
  std::vector<Edge> edges;
  for (const Json& entry : member<Json::Array>(owner, name)) {
    const auto* pair = entry.get_if<Json::Array>();
    const auto index_below = [&](size_t position, uint64_t limit) {
      const auto* index = pair && pair->size() >= 2 ? (*pair)[position].get_if<uint64_t>() : nullptr;
      if (index && *index < limit) return static_cast<size_t>(*index);
      fail(ErrorCode::kModelInvalid, "entry ", edges.size(), " of its \"", name, "\" is no output of an earlier node");
    };
    edges.push_back({index_below(0, node_count), index_below(1, limits::kMaxNodes)});
  }
  return edges;
}

SymbolNode read_node(const Json& entry, size_t index) {
  SymbolNode node{
      member<std::string>(entry, "op"), member<std::string>(entry, "name"), {}, read_edges(entry, "inputs", index)};
  // Where there is a "param", "attr" holds only notes for training.
  for (const char* generation : {"attrs", "param", "attr"}) {
    if (!entry.find(generation)) continue;
    for (const auto& [name, json] : member<Json::Object>(entry, generation)) {
      const auto* value = json.get_if<std::string>();
      if (!value) fail(ErrorCode::kModelInvalid, "its attribute ", Quoted{name}, " is not a string");
      node.attributes[name] = *value;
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
  const Json root = parse(source);
  if (!root.find("nodes") || !root.find("heads")) {
    fail(
        ErrorCode::kModelFormat,
        "the file is not an ONNX, TFLite or MXNet model: it is JSON, but lacks the \"nodes\" and \"heads\" of an MXNet "
        "symbol. Load the model file itself, not its configuration.");
  }
  Symbol symbol;
  std::string place = "the symbol file";
  try {
    const auto& nodes = member<Json::Array>(root, "nodes");
    symbol.heads = read_edges(root, "heads", nodes.size());
    if (symbol.heads.empty()) fail(ErrorCode::kModelInvalid, "it has no outputs");
    for (const Json& entry : nodes) {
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
  Json::Object members;
  for (const auto& [name, value] : node.attributes) members.push_back({name, {value}});
  return Json{std::move(members)}.to_text();
}

}  // namespace lanewise::mxnet
