#include "formats/onnx/proto.h"

#include "base/error.h"
#include "formats/onnx/node_order.h"

namespace lanewise::onnx {
namespace {

using Encoding = Message::Encoding;

void parse_graph(Message message, int depth, GraphProto& graph);

std::string parse_domain(const Message& field) {
  std::string domain = field.text();
  if (domain == "ai.onnx") domain.clear();
  return domain;
}

void parse_opset(Message message, int64_t& default_opset) {
  enum Field : uint8_t { kDomain = 1, kVersion = 2 };
  bool is_default = true;
  int64_t version = 0;
  while (const uint32_t field = message.next()) {
    if (field == kDomain) is_default = parse_domain(message).empty();
    if (field == kVersion) version = message.integer();
  }
  if (is_default) default_opset = version;
}

std::pair<std::string, std::string> parse_entry(Message message) {
  enum Field : uint8_t { kKey = 1, kValue = 2 };
  std::pair<std::string, std::string> entry;
  while (const uint32_t field = message.next()) {
    if (field == kKey) entry.first = message.text();
    if (field == kValue) entry.second = message.text();
  }
  return entry;
}

void parse_external_entry(Message message, TensorProto& tensor) {
  const auto [key, value] = parse_entry(message);
  if (key == "location") tensor.location = value;
  if (key == "offset") tensor.offset = value;
  if (key == "length") tensor.length = value;
}

void parse_tensor(Message message, TensorProto& tensor) {
  enum Field : uint8_t { kDims = 1, kType, kFloats = 4, kName = 8, kRaw, kDoubles, kExternal = 13, kLocation };
  tensor.message = message.range();
  int float_runs = 0;
  while (const uint32_t field = message.next()) {
    if (field == kDims) message.append_repeated(Encoding::kVarint, tensor.dims);
    if (field == kType) tensor.data_type = message.integer();
    if (field == kName) tensor.name = message.text();
    if (field == kRaw) tensor.raw = message.bytes();
    if (field == kExternal) parse_external_entry(message.message(), tensor);
    if (field == kLocation) tensor.is_external = message.integer() == 1;
    if (field == kFloats || field == kDoubles) {
      // A single packed run of floats is the same bytes as raw data.
      tensor.raw.reset();
      if (float_runs++ == 0 && message.is_packed()) tensor.raw = message.bytes();
    }
  }
}

void parse_sparse_tensor(Message message, TensorProto& tensor) {
  enum Field : uint8_t { kValues = 1, kIndices, kDims };
  tensor.sparse_parts.resize(2);
  while (const uint32_t field = message.next()) {
    if (field == kValues || field == kIndices) parse_tensor(message.message(), tensor.sparse_parts[field - kValues]);
    if (field == kDims) message.append_repeated(Encoding::kVarint, tensor.dims);
  }
  tensor.name = tensor.sparse_parts[0].name;
  tensor.data_type = tensor.sparse_parts[0].data_type;
}

void parse_shape(Message message, ValueInfoProto& info) {
  enum Field : uint8_t { kDim = 1, kDimValue = 1, kDimParam = 2 };
  info.shape.emplace();
  info.dim_names.clear();
  while (const uint32_t field = message.next()) {
    if (field != kDim) continue;
    info.shape->push_back(kUnknownDim);
    info.dim_names.emplace_back();
    for (Message dim = message.message(); const uint32_t part = dim.next();) {
      // Some exporters write -1 for a dynamic size.
      if (part == kDimValue && dim.integer() >= 0) info.shape->back() = dim.integer();
      if (part == kDimParam) info.dim_names.back() = dim.text();
    }
  }
}

void parse_type(Message message, int depth, ValueInfoProto& info) {
  enum Field : uint8_t { kTensor = 1, kSequence = 4, kMap, kOpaque = 7, kSparse, kOptional };
  enum Part : uint8_t { kElementType = 1, kShape, kKeyType = 1, kValueType };
  while (const uint32_t field = message.next()) {
    if (field == kOpaque || field == kSparse) info.containers += '?';
    if (field != kTensor && field != kSequence && field != kMap && field != kOptional) continue;
    if (field != kTensor) info.containers += field == kSequence ? 's' : field == kMap ? 'm' : 'o';
    for (Message inner = message.message(); const uint32_t part = inner.next();) {
      if (field == kTensor) {
        if (part == kElementType) info.data_type = inner.integer();
        if (part == kShape) parse_shape(inner.message(), info);
      } else if (field == kMap && part == kKeyType) {
        info.key_type = inner.integer();
      } else if (part == (field == kMap ? kValueType : kElementType) && depth < limits::kMaxNesting) {
        parse_type(inner.message(), depth + 1, info);
      }
    }
  }
}

void parse_value_info(Message message, ValueInfoProto& info) {
  enum Field : uint8_t { kName = 1, kType };
  while (const uint32_t field = message.next()) {
    if (field == kName) info.name = message.text();
    if (field == kType) parse_type(message.message(), 0, info);
  }
}

void parse_attribute(Message message, int depth, AttributeProto& attribute) {
  // The fields that hold a value are numbered one above their type, up to kStrings.
  enum Field : uint8_t { kName = 1, kFloat, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };
  enum LaterField : uint8_t { kTypeProto = 14, kType = 20, kReference, kSparseTensor };
  using Type = AttributeProto::Type;
  while (const uint32_t field = message.next()) {
    if (field >= kFloat && field <= kStrings) attribute.type = static_cast<Type>(field - 1);
    if (field == kName) attribute.name = message.text();
    if (field == kFloat) attribute.real = message.real();
    if (field == kInt) attribute.integer = message.integer();
    if (field == kString || field == kStrings) attribute.strings.push_back(message.text());
    if (field == kFloats) message.append_repeated(Encoding::kFixed32, attribute.ints);
    if (field == kInts) message.append_repeated(Encoding::kVarint, attribute.ints);
    if (field == kReference) attribute.reference = message.text();
    if (field == kTensor || field == kSparseTensor) {
      attribute.type = Type::kTensor;
      attribute.tensor = std::make_unique<TensorProto>();
      (field == kTensor ? parse_tensor : parse_sparse_tensor)(message.message(), *attribute.tensor);
    } else if (field == kGraph) {
      attribute.graph = std::make_unique<GraphProto>();
      parse_graph(message.message(), depth + 1, *attribute.graph);
    } else if (field == kTypeProto) {
      ValueInfoProto info;
      parse_type(message.message(), 0, info);
      attribute.type = Type::kInt;
      attribute.integer = info.data_type;
      attribute.containers = info.containers;
    } else if (field == kType && attribute.type == Type::kOther) {
      // A writer may leave out a zero or an empty list, but never a tensor or a graph.
      const int64_t type = message.integer();
      if (type > 0 && type < kStrings && type != kTensor - 1 && type != kGraph - 1) {
        attribute.type = static_cast<Type>(type);
      }
    }
  }
}

void parse_node(Message message, int depth, std::vector<NodeProto>& nodes) {
  enum Field : uint8_t { kInput = 1, kOutput, kName, kOpType, kAttribute, kDomain = 7, kOverload };
  if (nodes.size() >= limits::kMaxNodes) {
    fail(ErrorCode::kLimitExceeded, "the graph has more than ", limits::kMaxNodes, " nodes");
  }
  NodeProto& node = nodes.emplace_back();
  while (const uint32_t field = message.next()) {
    if (field == kInput) node.inputs.push_back(message.text());
    if (field == kOutput) node.outputs.push_back(message.text());
    if (field == kName) node.name = message.text();
    if (field == kOpType) node.op_type = message.text();
    if (field == kAttribute) parse_attribute(message.message(), depth, node.attributes.emplace_back());
    if (field == kDomain) node.domain = parse_domain(message);
    if (field == kOverload) node.overload = message.text();
  }
}

void parse_graph(Message message, int depth, GraphProto& graph) {
  enum Field : uint8_t { kNode = 1, kInitializer = 5, kInput = 11, kOutput, kSparseInitializer = 15 };
  if (depth > limits::kMaxNesting) {
    fail(ErrorCode::kLimitExceeded, "subgraphs are nested more than ", limits::kMaxNesting, " deep");
  }
  while (const uint32_t field = message.next()) {
    if (field == kNode) parse_node(message.message(), depth, graph.nodes);
    if (field == kInitializer) parse_tensor(message.message(), graph.initializers.emplace_back());
    if (field == kSparseInitializer) parse_sparse_tensor(message.message(), graph.initializers.emplace_back());
    if (field == kInput) parse_value_info(message.message(), graph.inputs.emplace_back());
    if (field == kOutput) parse_value_info(message.message(), graph.outputs.emplace_back());
  }
  sort_nodes(graph);
}

void parse_function(Message message, FunctionProto& function) {
  enum Field : uint8_t { kName = 1, kInput = 4, kOutput, kNode = 7, kOpset = 9, kDomain, kDefault, kOverload = 13 };
  NodeProto& signature = function.signature;
  while (const uint32_t field = message.next()) {
    if (field == kName) signature.op_type = message.text();
    if (field == kDomain) signature.domain = parse_domain(message);
    if (field == kOverload) signature.overload = message.text();
    if (field == kDefault) parse_attribute(message.message(), 1, signature.attributes.emplace_back());
    if (field == kInput) function.body.inputs.emplace_back().name = message.text();
    if (field == kOutput) function.body.outputs.emplace_back().name = message.text();
    if (field == kNode) parse_node(message.message(), 1, function.body.nodes);
    if (field == kOpset) parse_opset(message.message(), function.opset);
  }
  sort_nodes(function.body);
}

}  // namespace

ModelProto parse_model(const ByteSourcePtr& source) {
  enum Field : uint8_t { kIrVersion = 1, kGraph = 7, kOpset, kMetadata = 14, kFunction = 25 };
  WireFile file(source);
  ModelProto model;
  for (Message message(file, {0, source->size()}); const uint32_t field = message.next();) {
    if (field == kIrVersion) model.ir_version = message.integer();
    if (field == kGraph) parse_graph(message.message(), 0, model.graph.emplace());
    if (field == kFunction) parse_function(message.message(), model.functions.emplace_back());
    if (field == kOpset) parse_opset(message.message(), model.opset);
    if (field == kMetadata) model.metadata.push_back(parse_entry(message.message()));
    model.has_opsets |= field == kOpset;
  }
  return model;
}

}  // namespace lanewise::onnx
