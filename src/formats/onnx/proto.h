#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/shape.h"
#include "formats/onnx/wire.h"

/// The parts of an ONNX file that bear on inference. The names are those of the format.
namespace lanewise::onnx {

/// Elements stay in the file; `formats/onnx/weights.h` turns this into a constant.
struct TensorProto {
  std::string name;
  int64_t data_type = 0;
  std::vector<int64_t> dims;
  /// The whole message, for elements that are stored number by number.
  ByteRange message;
  /// Little-endian elements.
  std::optional<ByteRange> raw;
  bool is_external = false;
  std::string location;
  std::string offset;
  std::string length;
  /// For a sparse tensor, its values and their indices.
  std::vector<TensorProto> sparse_parts;
  /// The elements of a string tensor that has no `message`.
  std::vector<std::string> strings;
};

struct ValueInfoProto {
  std::string name;
  /// What holds its tensors, from the outside in: 'o' for an optional, 's' for a sequence, 'm' for a map, and '?' for
  /// any other kind. Empty for a plain tensor.
  std::string containers;
  int64_t data_type = 0;
  /// Of a map's keys.
  int64_t key_type = 0;
  std::optional<Shape> shape;
  std::vector<std::string> dim_names;
};

struct GraphProto;

struct AttributeProto {
  enum class Type : uint8_t { kOther, kFloat, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };

  std::string name;
  /// Inside a function: the attribute of the call that this one stands for.
  std::string reference;
  Type type = Type::kOther;
  float real = 0;
  /// Also the element type of an attribute that holds a type.
  int64_t integer = 0;
  /// Of such a type, as in `ValueInfoProto`.
  std::string containers;
  /// Also the bits of floats.
  std::vector<int64_t> ints;
  std::vector<std::string> strings;
  std::unique_ptr<TensorProto> tensor;
  std::unique_ptr<GraphProto> graph;
};

struct NodeProto {
  std::string name;
  std::string op_type;
  /// Empty for the default domain.
  std::string domain;
  std::string overload;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<AttributeProto> attributes;

  /// Such as "Conv" or "com.microsoft.FastGelu".
  std::string qualified_type() const { return domain.empty() ? op_type : domain + "." + op_type; }
};

struct GraphProto {
  /// In an order in which they can run, whatever the file's order.
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
};

struct FunctionProto {
  /// The domain, type and overload of a call, and the defaults of its attributes.
  NodeProto signature;
  GraphProto body;
  /// Of the default domain; 0 when not given.
  int64_t opset = 0;
};

struct ModelProto {
  std::optional<GraphProto> graph;
  std::vector<FunctionProto> functions;
  /// Of the default domain; 0 when not given.
  int64_t opset = 0;
  int64_t ir_version = 0;
  bool has_opsets = false;
  std::vector<std::pair<std::string, std::string>> metadata;
};

ModelProto parse_model(const ByteSourcePtr& source);

}  // namespace lanewise::onnx
