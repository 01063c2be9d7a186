#include "formats/onnx/import.h"

#include <algorithm>
#include <map>

#include "formats/onnx/converters.h"
#include "formats/onnx/ports.h"
#include "formats/onnx/quantized_ports.h"
#include "formats/onnx/scope.h"
#include "formats/operator_census.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

/// Walks each graph and each called function once, to find what is missing and how large the model would grow.
class Survey {
 public:
  explicit Survey(const ModelContext& model) : model_(model), census_(model.options()) {}

  void check(const GraphProto& graph) {
    count_nodes(graph, 0);
    if (has_native_layout_) {
      fail(ErrorCode::kUnsupportedOperator,
           "the model was laid out for one CPU by ONNX Runtime's optimiser, and runs only there. Load the file that it "
           "was made from, or save it again with graph_optimization_level set to ORT_ENABLE_EXTENDED.");
    }
    census_.check();
  }

 private:
  static constexpr int64_t kInProgress = -1;

  int64_t count_nodes(const GraphProto& graph, int depth) {
    if (depth > limits::kMaxNesting) {
      fail(ErrorCode::kLimitExceeded, "functions and subgraphs are nested more than ", limits::kMaxNesting, " deep");
    }
    int64_t count = 0;
    for (const NodeProto& node : graph.nodes) {
      count += 1 + count_subgraph_nodes(node, depth);
      if (const FunctionProto* function = model_.function_for(node)) {
        count += count_function_nodes(*function, depth);
      } else {
        note(node);
      }
      if (count > limits::kMaxNodes) {
        fail(ErrorCode::kLimitExceeded, "the model has more than ", limits::kMaxNodes,
             " nodes once its functions are expanded");
      }
    }
    return count;
  }

  int64_t count_subgraph_nodes(const NodeProto& node, int depth) {
    int64_t count = 0;
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) count += count_nodes(*attribute.graph, depth + 1);
    }
    return count;
  }

  int64_t count_function_nodes(const FunctionProto& function, int depth) {
    const auto [entry, is_new] = function_sizes_.emplace(&function, kInProgress);
    if (is_new) entry->second = count_subgraph_nodes(function.signature, depth) + count_nodes(function.body, depth + 1);
    if (entry->second == kInProgress) {
      fail(ErrorCode::kModelInvalid, "the function ", Quoted{function.signature.qualified_type()}, " calls itself");
    }
    return entry->second;
  }

  void note(const NodeProto& node) {
    const std::string name = node.qualified_type();
    const bool built_in = find_converter(name) != nullptr;
    const std::string user_name = built_in ? std::string() : model_.user_op_name(node);
    has_native_layout_ |=
        user_name.empty() && (node.domain == "com.microsoft.nchwc" || node.domain == "com.ms.internal.nhwc");
    census_.note(user_name.empty() ? name : user_name, built_in);
  }

  const ModelContext& model_;
  OperatorCensus census_;
  bool has_native_layout_ = false;
  std::map<const FunctionProto*, int64_t> function_sizes_;
};

}  // namespace

Model import_model(const ByteSourcePtr& source, const ImportOptions& options) {
  return import_parsed_model(parse_model(source), source, options);
}

Model import_parsed_model(const ModelProto& proto, const ByteSourcePtr& source, const ImportOptions& options) {
  // The list of opsets ends the file, and is required from version 3 of the format on.
  if (!proto.graph || (!proto.has_opsets && proto.ir_version >= 3)) {
    fail(ErrorCode::kModelInvalid, "the ONNX file has no ", proto.graph ? "list of opsets" : "graph",
         ". It is cut off or damaged: download or export it again.");
  }
  const GraphProto& graph = *proto.graph;
  if (graph.outputs.empty()) fail(ErrorCode::kModelInvalid, "the graph has no outputs");
  ModelContext context(proto, source, options);
  Survey(context).check(graph);

  Model model{.format = "onnx", .metadata = proto.metadata};
  Frame frame;
  std::vector<Term> inputs;
  for (const ValueInfoProto* info : free_inputs(graph)) {
    model.inputs.push_back(input_port(*info, options));
    frame.builder().set_origin(info->name, ops::Cast.name);
    inputs.push_back(add_input(frame, model.inputs.back(), data_type_of(info->data_type)));
  }
  for (const ValueInfoProto& info : graph.outputs) model.outputs.push_back(output_port(info, options));

  Scope scope(context, frame, std::max<int64_t>(proto.opset, 1));
  std::vector<Term> outputs = scope.convert(graph, inputs);
  // Only the scope knows all of a value's names, and whether it stands for float16.
  for (const std::string& name : options.outputs) {
    if (!scope.defines(name) || std::ranges::count(model.outputs, name, &Port::name) > 0) continue;
    model.outputs.push_back({.name = name});
    outputs.push_back(scope.find(name));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    frame.builder().set_origin(model.outputs[i].name, ops::Cast.name);
    outputs[i] = finish_output(outputs[i], model.outputs[i]);
  }
  model.graph = frame.finish(outputs);
  describe_quantized_ports(model);
  return model;
}

}  // namespace lanewise::onnx
