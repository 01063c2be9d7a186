#include "formats/mxnet/import.h"

#include <algorithm>

#include "formats/declared_dims.h"
#include "formats/mxnet/operator.h"
#include "formats/operator_census.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {
namespace {

const std::map<std::string_view, const Mapping*>& mappings_by_name() {
  static const auto by_name = [] {
    std::map<std::string_view, const Mapping*> map;
    for (const std::span<const Mapping> family :
         {detection_mappings(), elementwise_mappings(), indexing_mappings(), layer_mappings(), movement_mappings(),
          normalization_mappings(), recurrent_mappings()}) {
      for (const Mapping& mapping : family) {
        for (size_t start = 0, end = 0; start < mapping.names.size(); start = end + 1) {
          end = std::min(mapping.names.find(' ', start), mapping.names.size());
          map[mapping.names.substr(start, end - start)] = &mapping;
        }
      }
    }
    return map;
  }();
  return by_name;
}

const Mapping* find_mapping(std::string_view name) {
  const auto found = mappings_by_name().find(name);
  return found == mappings_by_name().end() ? nullptr : found->second;
}

/// What the nodes that use a node ask of it.
struct Demand {
  /// 0 for a node that inference does without.
  size_t outputs = 0;
  /// The rank of its first output, and any sizes that weights fix.
  std::optional<Shape> shape;
};

std::span<const Edge> used_inputs(const SymbolNode& node) {
  const Mapping* mapping = find_mapping(node.op);
  const bool is_loss = mapping && mapping->kind == Kind::kLoss && !node.inputs.empty();
  return std::span(node.inputs).first(is_loss ? 1 : node.inputs.size());
}

class Importer {
 public:
  Importer(const ByteSource& source, const ImportOptions& options)
      : symbol_(read_symbol(source)), options_(options), demands_(symbol_.nodes.size()), outputs_(demands_.size()) {}

  Model import() {
    for (const Edge& head : symbol_.heads) demand(head);
    for (size_t index = demands_.size(); index-- > 0;) {
      if (demands_[index].outputs == 0) continue;
      for (const Edge& input : used_inputs(symbol_.nodes[index])) demand(input);
    }
    check_operators();
    if (!options_.params) {
      fail(ErrorCode::kInvalidArgument,
           "the file is an MXNet symbol, which holds no weights. Load it with its .params file: { symbol, params }.");
    }
    params_ = read_params(options_.params);
    for (size_t index = demands_.size(); index-- > 0;) visit(index, &Importer::trace_shape);
    for (size_t index = 0; index < demands_.size(); ++index) visit(index, &Importer::map_node);
    add_outputs();
    return std::move(model_);
  }

 private:
  void demand(const Edge& edge) {
    demands_[edge.node].outputs = std::max(demands_[edge.node].outputs, edge.output + 1);
  }

  void check_operators() const {
    OperatorCensus census(options_);
    for (size_t index = 0; index < demands_.size(); ++index) {
      const SymbolNode& node = symbol_.nodes[index];
      if (demands_[index].outputs > 0 && !node.is_variable()) census.note(node.op, find_mapping(node.op) != nullptr);
    }
    census.check();
  }

  void visit(size_t index, void (Importer::*step)(size_t)) {
    if (demands_[index].outputs == 0) return;
    try {
      (this->*step)(index);
    } catch (Error& error) {
      const SymbolNode& node = symbol_.nodes[index];
      error.add_context(Node{.name = node.name, .origin = node.is_variable() ? "variable" : node.op}.describe());
      throw;
    }
  }

  /// What a convolution asks of its input: its rank, and the channels that its weights take.
  Shape convolved_shape(const SymbolNode& node) const {
    const Settings settings(node);
    Shape shape = Shape::filled(settings.ints("kernel").rank() + 2, kUnknownDim);
    const auto weights = node.inputs.size() > 1 ? params_.find(symbol_.nodes[node.inputs[1].node].name) : params_.end();
    const bool is_plain = node.op.starts_with("Convolution") && !settings.word("layout", "").ends_with('C');
    if (is_plain && weights != params_.end() && weights->second->shape().rank() == shape.rank()) {
      shape[1] = weights->second->shape()[1] * std::max<int64_t>(settings.integer("num_group", 1), 1);
    }
    return shape;
  }

  /// A symbol stores no shapes, but kernels are chosen at load. So the layers' needs are handed back to the inputs.
  void trace_shape(size_t index) {
    const SymbolNode& node = symbol_.nodes[index];
    const Mapping* mapping = find_mapping(node.op);
    if (!mapping || node.inputs.empty()) return;
    const Settings settings(node);
    std::optional<Shape> shape = demands_[index].shape;
    const auto of_rank = [](int rank) { return Shape::filled(rank, kUnknownDim); };
    if (settings.ints("kernel").rank() > 0 && !settings.flag("global_pool")) {
      shape = convolved_shape(node);
    } else if (node.op == "RNN") {
      shape = of_rank(3);
    } else if (node.op == "transpose" && settings.ints("axes").rank() > 0) {
      shape = of_rank(settings.ints("axes").rank());
    } else if (shape && shape->rank() > 0 && (node.op == "Embedding" || node.op == "expand_dims")) {
      shape = of_rank(shape->rank() - 1);
    } else if (!shape || mapping->kind == Kind::kOther) {
      return;
    } else if (mapping->kind == Kind::kKeepsRank && !settings.has("scalar")) {
      shape = of_rank(shape->rank());
    }
    std::optional<Shape>& wanted = demands_[node.inputs[0].node].shape;
    if (!wanted || (wanted->rank() > 1 && (*wanted)[1] == kUnknownDim)) wanted = shape;
  }

  Term map_variable(const SymbolNode& node, std::optional<Shape> shape) {
    const Settings settings(node);
    Shape declared = settings.ints("__shape__");
    for (int64_t& size : declared) size = size > 0 ? size : kUnknownDim;
    if (const auto array = params_.find(node.name); array != params_.end()) {
      const Term value = add_array(builder_, node.name, array->second);
      if (declared.rank() > 0) check_weight(value.value(), declared);
      return value;
    }
    // Gluon gives every parameter a shape and a learning rate.
    if (settings.has("__lr_mult__") && declared.rank() > 0) fail_missing_weight(node.name);
    if (const auto known = inputs_by_name_.find(node.name); known != inputs_by_name_.end()) return known->second;

    if (!shape && declared.rank() > 0) shape = Shape::filled(declared.rank(), kUnknownDim);
    const ElementType type = type_with_flag(std::max<int64_t>(settings.integer("__dtype__", 0), 0));
    Port& port = model_.inputs.emplace_back(node.name, is_float(type) ? ElementType::kFloat32 : type, shape);
    name_dynamic_axes(port);
    override_dims(port, options_);
    const Term value = builder_.input(port.type, port.shape);
    value.name_as(node.name);
    return inputs_by_name_[node.name] = value;
  }

  void map_node(size_t index) {
    const SymbolNode& node = symbol_.nodes[index];
    std::vector<Term>& outputs = outputs_[index];
    builder_.set_origin(node.name, node.op);
    Operator op(node, builder_, params_);
    for (const Edge& input : used_inputs(node)) op.inputs.push_back(outputs_[input.node][input.output]);
    if (node.is_variable()) {
      outputs = {map_variable(node, demands_[index].shape)};
    } else if (const Mapping* mapping = find_mapping(node.op)) {
      outputs = {mapping->map(op, mapping->graph_op)};
      outputs.insert(outputs.end(), op.later_outputs.begin(), op.later_outputs.end());
      op.check_all_read();
    } else {
      outputs = emit_user_op(builder_, *options_.find_user_op(node.op), op.inputs, demands_[index].outputs,
                             attributes_as_json(node));
    }
    if (outputs.size() < demands_[index].outputs) {
      fail(ErrorCode::kModelInvalid, "its output ", demands_[index].outputs - 1, " is used, but it has only ",
           outputs.size(), " in inference");
    }
    for (size_t output = 0; output < outputs.size(); ++output) outputs[output].name_as(name_of_output({index, output}));
  }

  /// As MXNet's `list_outputs` has it.
  std::string name_of_output(const Edge& edge) const {
    const SymbolNode& node = symbol_.nodes[edge.node];
    if (node.is_variable()) return node.name;
    if (node.op == "RNN")
      return node.name + (edge.output == 0 ? "_output" : edge.output == 1 ? "_state_output" : "_statecell_output");
    if (node.op.ends_with("Proposal")) return node.name + (edge.output == 0 ? "_output" : "_score");
    if (node.op == "make_loss") return node.name + "_loss";
    const bool has_several = outputs_[edge.node].size() > 1 || node.op.starts_with("_contrib_box_n");
    return has_several ? text(node.name, "_output", edge.output) : node.name + "_output";
  }

  void add_outputs() {
    std::set<std::string> taken;
    for (const Edge& head : symbol_.heads) {
      std::string name = name_of_output(head);
      // Names need not be unique in the file, but are keys for users.
      while (!taken.insert(name).second) name += text("_", model_.outputs.size());
      const Term& output = outputs_[head.node][head.output];
      model_.graph.outputs.push_back(output.id);
      const Value& value = output.value();
      name_dynamic_axes(model_.outputs.emplace_back(name, value.type, value.shape));
    }
  }

  const Symbol symbol_;
  const ImportOptions& options_;
  Params params_;
  std::vector<Demand> demands_;
  std::vector<std::vector<Term>> outputs_;
  std::map<std::string, Term> inputs_by_name_;
  Model model_{.format = "mxnet"};
  TermBuilder builder_{model_.graph};
};

}  // namespace

Model import_model(const ByteSourcePtr& symbol, const ImportOptions& options) {
  return Importer(*symbol, options).import();
}

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, mapping] : mappings_by_name()) names.push_back(name);
  return names;
}

}  // namespace lanewise::mxnet
