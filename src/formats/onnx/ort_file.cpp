#include "formats/onnx/ort_file.h"

#include <unordered_map>

#include "base/interrupt.h"
#include "formats/onnx/import.h"
#include "formats/onnx/node_order.h"
#include "formats/tflite/flatbuffer.h"

namespace lanewise::onnx {
namespace {

using tflite::Table;
using tflite::Tables;

void check_depth(int depth) {
  if (depth <= limits::kMaxNesting) return;
  fail(ErrorCode::kLimitExceeded, "subgraphs or types are nested more than ", limits::kMaxNesting, " deep");
}

class OrtReader {
 public:
  explicit OrtReader(const ByteSourcePtr& source) : file_(source, {0, source->size()}) {}

  ModelProto read_model() {
    enum SessionField : uint8_t { kModel = 1 };
    enum Field : uint8_t { kIrVersion, kOpsets, kGraph = 7, kMetadata = 9 };
    enum PairField : uint8_t { kKey, kValue };
    const Table table = file_.root().table(kModel);
    ModelProto model{.ir_version = table.scalar<int64_t>(kIrVersion)};
    if (const Table graph = table.table(kGraph)) read_graph(graph, 0, model.graph.emplace());
    for_each(table, kOpsets, [&](const Table& opset) {
      model.has_opsets = true;
      if (domain_of(opset, kKey).empty()) model.opset = opset.scalar<int64_t>(kValue);
    });
    for_each(table, kMetadata,
             [&](const Table& entry) { model.metadata.emplace_back(entry.string(kKey), entry.string(kValue)); });
    return model;
  }

 private:
  /// Tables may be shared, so a small file can list any number of them, and each costs far more in memory.
  void count_entry() {
    count_steps(1);
    if (++entries_ <= limits::kMaxValues) return;
    fail(ErrorCode::kLimitExceeded, "the model has more than ", limits::kMaxValues, " names, nodes and attributes");
  }

  void for_each(const Table& table, int field, FunctionRef<void(const Table&)> visit) {
    const Tables items = table.tables(field);
    for (int64_t i = 0; i < items.size(); ++i) {
      count_entry();
      visit(items.at(i));
    }
  }

  std::vector<std::string> strings(const Table& table, int field) {
    const tflite::ByteRange offsets = table.range(field, sizeof(uint32_t));
    std::vector<std::string> list;
    for (int64_t at = offsets.offset; at < offsets.offset + offsets.size; at += sizeof(uint32_t)) {
      count_entry();
      const int64_t start = at + file_.read<uint32_t>(at);
      const int64_t length = file_.read<uint32_t>(start);
      file_.check_range(start + 4, length);
      if (length > limits::kMaxTextBytes) {
        fail(ErrorCode::kLimitExceeded, "a name or text has ", length, " bytes, but the limit is ",
             limits::kMaxTextBytes);
      }
      file_.read(start + 4, length, list.emplace_back(static_cast<size_t>(length), '\0').data());
    }
    return list;
  }

  static std::string domain_of(const Table& table, int field) {
    const std::string domain = table.string(field);
    return domain == "ai.onnx" ? std::string() : domain;
  }

  TensorProto read_tensor(const Table& table) {
    enum Field : uint8_t { kName, kDims = 2, kType, kBytes, kStrings };
    const tflite::ByteRange bytes = table.range(kBytes);
    return {.name = table.string(kName),
            .data_type = table.scalar<int32_t>(kType),
            .dims = table.vector<int64_t>(kDims),
            .raw = ByteRange{bytes.offset, bytes.size},
            .strings = strings(table, kStrings)};
  }

  TensorProto read_sparse_tensor(const Table& table) {
    enum Field : uint8_t { kValues, kIndices, kDims };
    const TensorProto values = read_tensor(table.table(kValues));
    return {.name = values.name,
            .data_type = values.data_type,
            .dims = table.vector<int64_t>(kDims),
            .sparse_parts = {values, read_tensor(table.table(kIndices))}};
  }

  void read_shape(const Table& table, ValueInfoProto& info) {
    enum Field : uint8_t { kKind, kSize, kName };
    constexpr int8_t kFixed = 1;
    Shape& shape = info.shape.emplace();
    for_each(table, 0, [&](const Table& dimension) {
      const Table value = dimension.table(0);
      const bool is_fixed = value.scalar<int8_t>(kKind) == kFixed;
      shape.push_back(is_fixed ? std::max(value.scalar<int64_t>(kSize), kUnknownDim) : kUnknownDim);
      info.dim_names.push_back(value.string(kName));
    });
  }

  void read_type(const Table& table, int depth, ValueInfoProto& info) {
    enum Field : uint8_t { kKind = 1, kValue };
    enum Kind : uint8_t { kTensor = 1, kSequence, kMap };
    enum Part : uint8_t { kElementType, kShape, kKeyType = 0, kValueType };
    check_depth(depth);
    const Table value = table.table(kValue);
    const auto kind = table.scalar<uint8_t>(kKind);
    if (kind == kTensor) {
      info.data_type = value.scalar<int32_t>(kElementType);
      if (const Table shape = value.table(kShape)) read_shape(shape, info);
    } else if (kind == kSequence || kind == kMap) {
      info.containers += kind == kMap ? 'm' : 's';
      if (kind == kMap) info.key_type = value.scalar<int32_t>(kKeyType);
      read_type(value.table(kind == kMap ? kValueType : kElementType), depth + 1, info);
    }
  }

  void read_attribute(const Table& table, int depth, AttributeProto& attribute) {
    enum Field : uint8_t { kName, kType = 2, kFloat, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };
    using Type = AttributeProto::Type;
    attribute.name = table.string(kName);
    const auto type = table.scalar<uint32_t>(kType);
    if (type <= static_cast<uint32_t>(Type::kStrings)) attribute.type = static_cast<Type>(type);
    attribute.real = table.scalar<float>(kFloat);
    attribute.integer = table.scalar<int64_t>(kInt);
    if (attribute.type == Type::kString) attribute.strings = {table.string(kString)};
    if (attribute.type == Type::kStrings) attribute.strings = strings(table, kStrings);
    if (attribute.type == Type::kInts) attribute.ints = table.vector<int64_t>(kInts);
    if (attribute.type == Type::kFloats) attribute.ints = table.ints(kFloats);
    if (attribute.type == Type::kTensor) {
      attribute.tensor = std::make_unique<TensorProto>(read_tensor(table.table(kTensor)));
    } else if (attribute.type == Type::kGraph) {
      attribute.graph = std::make_unique<GraphProto>();
      read_graph(table.table(kGraph), depth + 1, *attribute.graph);
    }
  }

  void read_node(const Table& table, int depth, NodeProto& node) {
    enum Field : uint8_t { kName, kDomain = 2, kOpType = 5, kInputs = 8, kOutputs, kAttributes };
    if (++nodes_ > limits::kMaxNodes) {
      fail(ErrorCode::kLimitExceeded, "the graph has more than ", limits::kMaxNodes, " nodes");
    }
    node.name = table.string(kName);
    node.op_type = table.string(kOpType);
    node.domain = domain_of(table, kDomain);
    node.inputs = strings(table, kInputs);
    node.outputs = strings(table, kOutputs);
    for_each(table, kAttributes,
             [&](const Table& each) { read_attribute(each, depth, node.attributes.emplace_back()); });
  }

  void read_graph(const Table& table, int depth, GraphProto& graph) {
    enum Field : uint8_t { kInitializers, kValues, kNodes, kInputs = 5, kOutputs, kSparseInitializers };
    enum ValueField : uint8_t { kName, kType = 2 };
    check_depth(depth);
    for_each(table, kInitializers, [&](const Table& each) { graph.initializers.push_back(read_tensor(each)); });
    for_each(table, kSparseInitializers,
             [&](const Table& each) { graph.initializers.push_back(read_sparse_tensor(each)); });
    for_each(table, kNodes, [&](const Table& each) { read_node(each, depth, graph.nodes.emplace_back()); });
    sort_nodes(graph);

    std::unordered_map<std::string, Table> types;
    for_each(table, kValues, [&](const Table& value) { types[value.string(kName)] = value.table(kType); });
    for (const int field : {kInputs, kOutputs}) {
      for (const std::string& name : strings(table, field)) {
        ValueInfoProto& info = (field == kInputs ? graph.inputs : graph.outputs).emplace_back(name);
        read_type(types[name], 0, info);
      }
    }
  }

  tflite::FlatBuffer file_;
  int64_t entries_ = 0;
  int64_t nodes_ = 0;
};

}  // namespace

Model import_ort_model(const ByteSourcePtr& source, const ImportOptions& options) {
  return import_parsed_model(OrtReader(source).read_model(), source, options);
}

}  // namespace lanewise::onnx
