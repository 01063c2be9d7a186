#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/onnx/frame.h"
#include "formats/onnx/source_node.h"
#include "formats/onnx/weights.h"

namespace lanewise::onnx {

/// What all the scopes of one model share.
class ModelContext {
 public:
  ModelContext(const ModelProto& model, const ByteSourcePtr& source, const ImportOptions& options);

  Weights& weights() { return weights_; }
  /// The model's own function that the node calls, or null.
  const FunctionProto* function_for(const NodeProto& node) const;
  /// The name under which a user has registered the node's operator, with its domain or without; or empty.
  std::string user_op_name(const NodeProto& node) const;
  const ImportOptions& options() const { return options_; }
  /// Counts a converted node, and refuses one that is nested too deeply or is past the limit.
  void enter_node();
  void leave_node() { --depth_; }

 private:
  const ImportOptions& options_;
  Weights weights_;
  std::map<std::string, const FunctionProto*> functions_;
  int64_t node_count_ = 0;
  int depth_ = 0;
};

/// The names of one ONNX graph or function body, and the walk that converts its nodes into a frame.
class Scope {
 public:
  /// For the main graph.
  Scope(ModelContext& model, Frame& frame, int64_t opset) : model_(model), frame_(frame), opset_(opset) {}
  /// For a subgraph. With the frame of the node that holds it, it is inlined.
  Scope(const Scope& outer, Frame& frame);

  Frame& frame() const { return frame_; }
  Builder& builder() const { return frame_.builder(); }
  int64_t opset() const { return opset_; }

  /// Converts the graph, and returns its outputs. `arguments` stand for the inputs that have no initializer.
  std::vector<Term> convert(const GraphProto& graph, std::span<const Term> arguments);
  /// The value of that name here or in a scope around this one.
  Term find(std::string_view name) const;
  bool defines(std::string_view name) const { return terms_.contains(name); }
  Term constant(const TensorProto& tensor) const;
  /// Inside a function: the call's attribute of that name, or else its default, or else one without a `proto`.
  SourceNode::BoundAttribute call_attribute(std::string_view name);

 private:
  void define(std::string_view name, const Term& term);
  void convert_node(const NodeProto& proto);
  void call_function(const FunctionProto& function, const NodeProto& proto, SourceNode& call);

  ModelContext& model_;
  Frame& frame_;
  int64_t opset_;
  const Scope* outer_ = nullptr;
  const FunctionProto* function_ = nullptr;
  const SourceNode* call_ = nullptr;
  std::unordered_map<std::string_view, Term> terms_;
};

/// The inputs of a graph that have no initializer. Older files list every weight as an input too.
std::vector<const ValueInfoProto*> free_inputs(const GraphProto& graph);

}  // namespace lanewise::onnx
