#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/data_type.h"
#include "formats/onnx/proto.h"
#include "formats/term.h"

namespace lanewise::onnx {

class Scope;

using KeyList = std::initializer_list<std::reference_wrapper<const AttributeKey>>;

/// One node of the file, as its converter sees it. Reading an attribute marks it as understood, and one that no
/// converter reads is an error afterwards. A getter without a fallback fails when the attribute is absent.
class SourceNode {
 public:
  SourceNode(const NodeProto& proto, Scope& scope);

  Scope& scope() const { return scope_; }
  Builder& builder() const;
  /// Without its domain.
  std::string_view type() const { return proto_.op_type; }
  bool is(std::string_view op_type) const { return type() == op_type; }
  /// The one that the converter's row names.
  OpRef graph_op() const { return graph_op_; }
  void set_graph_op(OpRef op) { graph_op_ = op; }
  /// Of the default domain.
  int64_t opset() const;

  /// Up to the last that is present.
  std::span<const Term> inputs() const { return inputs_; }
  /// A MODEL_INVALID error when it is left out.
  const Term& input(size_t index = 0) const;
  Term optional(size_t index) const { return index < inputs_.size() ? inputs_[index] : Term{}; }
  /// For an operator that is another one on other inputs, before that one's converter takes over.
  void replace_inputs(std::vector<Term> inputs) { inputs_ = std::move(inputs); }
  void replace_input(size_t index, const Term& term);
  /// An UNSUPPORTED error when the input is present.
  void refuse_input(size_t index, const char* meaning) const;
  /// What older opsets give as an attribute and newer ones as an input; absent when it is neither.
  Term ints_or_input(const char* name, size_t index);

  /// Up to the last that has a name.
  size_t output_count() const { return outputs_.size(); }
  bool wants_output(size_t index) const { return index < outputs_.size() && !proto_.outputs[index].empty(); }
  /// An output that the node does not have is dropped.
  void set_output(size_t index, const Term& term);
  /// Sets them all, and returns the first.
  Term set_outputs(std::span<const Term> terms);
  std::span<const Term> outputs() const { return outputs_; }

  bool has(std::string_view name) const;
  int64_t integer(std::string_view name);
  int64_t integer(std::string_view name, int64_t fallback);
  bool flag(std::string_view name) { return integer(name, 0) != 0; }
  double real(std::string_view name, double fallback);
  std::string_view text(std::string_view name, std::string_view fallback = {});
  /// The position of a text attribute's value among `names`, the first of which is the default.
  int choice(std::string_view name, std::initializer_list<const char*> names);
  /// Lists are empty when absent.
  std::span<const int64_t> ints(std::string_view name);
  std::vector<float> reals(std::string_view name);
  std::span<const std::string> texts(std::string_view name);
  DataType data_type(std::string_view name, DataType fallback);
  Term tensor(std::string_view name);
  /// With the scope whose names it can see.
  std::pair<const GraphProto*, Scope*> graph(std::string_view name);
  /// Those of the keys' numbers, choices and lists of integers that the node has, by the keys' names.
  Attributes copy(KeyList keys);
  /// For attributes that have no bearing on inference.
  void ignore(std::initializer_list<const char*> names);
  /// An UNSUPPORTED error when the attribute is present with any other value.
  void require_value(std::string_view name, double supported);
  /// An UNSUPPORTED error for an attribute that was never read.
  void check_attributes_read() const;
  /// All the attributes as a JSON object, for a user's operator.
  std::string attributes_as_json();

  /// An attribute after references to a function's call are resolved, and the scope in which it was written.
  struct BoundAttribute {
    std::string_view name;
    const AttributeProto* proto = nullptr;
    Scope* scope = nullptr;
    bool is_read = false;
  };
  /// Null when absent.
  const BoundAttribute* find(std::string_view name) const;

 private:
  const AttributeProto* read(std::string_view name, AttributeProto::Type type);
  const AttributeProto& require(std::string_view name, AttributeProto::Type type);

  const NodeProto& proto_;
  Scope& scope_;
  OpRef graph_op_;
  std::vector<Term> inputs_;
  std::vector<Term> outputs_;
  std::vector<BoundAttribute> attributes_;
};

}  // namespace lanewise::onnx
