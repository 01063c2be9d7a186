#include "formats/tflite/import.h"

#include <algorithm>

#include "formats/declared_dims.h"
#include "formats/operator_census.h"
#include "formats/tflite/labels.h"
#include "formats/tflite/mappings.h"
#include "formats/tflite/metadata.h"
#include "formats/tflite/subgraph.h"

namespace lanewise::tflite {
namespace {

struct NamedTensor {
  std::string name;
  int64_t tensor = 0;
};

/// The subgraph to run, and its inputs and outputs as users name them.
struct Entry {
  int64_t subgraph = 0;
  std::vector<NamedTensor> inputs;
  std::vector<NamedTensor> outputs;
};

std::vector<const Mapping*> linked_mappings() {
  std::vector<const Mapping*> mappings;
  for (const MappingFamily family : linked_mapping_families()) {
    for (const Mapping& mapping : family()) mappings.push_back(&mapping);
  }
  return mappings;
}

std::vector<NamedTensor> own_names(const ModelFile& file, int list_field, const char* stem) {
  std::vector<NamedTensor> named;
  std::set<std::string> taken;
  for (const int64_t tensor : file.subgraph(0).ints(list_field)) {
    std::string name = file.tensor(0, tensor).name;
    if (name.empty()) name = text(stem, "_", named.size());
    // Names need not be unique in the file, but are keys for users.
    while (!taken.insert(name).second) name += text("_", named.size());
    named.push_back({name, tensor});
  }
  return named;
}

std::vector<NamedTensor> signature_names(const Tables& map) {
  enum : uint8_t { kName, kTensor };
  std::vector<NamedTensor> named;
  for (int64_t i = 0; i < map.size(); ++i)
    named.push_back({map.at(i).string(kName), map.at(i).scalar<uint32_t>(kTensor)});
  return named;
}

/// Also lists the names of all signatures.
Entry find_entry(const ModelFile& file, const std::string& wanted, std::vector<std::string>& names) {
  enum : uint8_t { kInputs, kOutputs, kKey, kSubgraph = 4 };
  const Tables signatures = file.root().tables(field::kSignatures);
  for (int64_t i = 0; i < signatures.size(); ++i) names.push_back(signatures.at(i).string(kKey));
  if (wanted.empty()) {
    return {0, own_names(file, field::kSubgraphInputs, "input"), own_names(file, field::kSubgraphOutputs, "output")};
  }
  const auto found = std::ranges::find(names, wanted);
  if (found == names.end()) {
    std::string list;
    for (const std::string& name : names) append_listed(list, text(Quoted{name}));
    fail(ErrorCode::kInvalidOption, "the model has no signature ", Quoted{wanted}, ". It has ",
         list.empty() ? "none: leave the option out" : list.c_str(), ".");
  }
  const Table signature = signatures.at(found - names.begin());
  return {signature.scalar<uint32_t>(kSubgraph), signature_names(signature.tables(kInputs)),
          signature_names(signature.tables(kOutputs))};
}

std::vector<int64_t> called_subgraphs(const OperatorCode& code, const Table& op) {
  if (code.is_custom) return {};
  const auto at = [&](int field) { return code.options_of(op).scalar<int32_t>(field); };
  if (code.name == "IF" || code.name == "WHILE") return {at(0), at(1)};
  if (code.name == "CALL_ONCE") return {at(0)};
  if (code.name == "STABLEHLO_COMPOSITE") return {at(1)};
  if (code.name == "STABLEHLO_REDUCE_WINDOW") return {at(5)};
  if (code.name == "STABLEHLO_SCATTER") return {at(6)};
  return {};
}

/// Looks at every operator that the entry can reach, so that one error names all that are missing.
void check_operators(const ModelFile& file, int64_t entry, const ImportOptions& options) {
  OperatorCensus census(options);
  bool has_flex = false;
  bool has_edge_tpu = false;
  std::set<int64_t> seen{entry};
  for (std::vector<int64_t> waiting{entry}; !waiting.empty();) {
    const Tables operators = file.subgraph(waiting.back()).tables(field::kOperators);
    waiting.pop_back();
    for (int64_t i = 0; i < operators.size(); ++i) {
      const Table op = operators.at(i);
      const OperatorCode& code = file.code_of(op);
      census.note(code.name, find_mapping(code) != nullptr);
      has_flex |= code.name.starts_with("Flex") && !find_mapping(code);
      has_edge_tpu |= code.name == "edgetpu-custom-op";
      for (const int64_t called : called_subgraphs(code, op)) {
        if (seen.insert(called).second) waiting.push_back(called);
      }
    }
  }
  if (has_edge_tpu) {
    fail(
        ErrorCode::kUnsupportedOperator,
        "the model was compiled for the Edge TPU (\"edgetpu-custom-op\"), and runs only on that chip. Load the .tflite "
        "file that was given to edgetpu_compiler, whose name usually lacks \"_edgetpu\".");
  }
  try {
    census.check();
  } catch (const Error& error) {
    if (!has_flex) throw;
    fail(error.code(), error.what(),
         " Those named Flex are TensorFlow operators, which need TensorFlow's own runtime: convert the model again "
         "with only TFLITE_BUILTINS in target_spec.supported_ops, or export it to ONNX.");
  }
}

Port port_of(const NamedTensor& named, const TensorInfo& info) {
  if (info.is_list) {
    fail(ErrorCode::kUnsupported, Quoted{named.name},
         " is a tensor list, which cannot enter or leave a model. Stack it.");
  }
  Port port{.name = named.name, .type = info.type, .quantization = info.quantization};
  if (info.has_rank) port.shape = info.signature;
  return port;
}

Port output_port(const NamedTensor& named, const TensorInfo& info, const Value& value) {
  Port port = port_of(named, info);
  // Files leave sizes that depend on data at 1, so the declared ones count only if the converter marked the others.
  if (value.is_static() || (value.shape && info.signature.is_static())) port.shape = value.shape;
  name_dynamic_axes(port);
  return port;
}

/// Builds the graph with the variables that are known to change as its states, and returns whether that was all of
/// them and, with `fixed_states`, whether each keeps its shape.
bool build(ImportContext& context, const Entry& entry, bool fixed_states, Model& model) {
  TermBuilder builder(model.graph);
  Variables variables;
  Subgraph subgraph(context, entry.subgraph, builder, variables);
  std::map<int64_t, Term> given;
  for (const NamedTensor& input : entry.inputs) {
    name_dynamic_axes(model.inputs.emplace_back(port_of(input, subgraph.info(input.tensor))));
    override_dims(model.inputs.back(), context.options);
    given[input.tensor] = builder.input(model.inputs.back().type, model.inputs.back().shape);
  }
  std::vector<Term> inputs;
  for (const int64_t tensor : context.file.subgraph(entry.subgraph).ints(field::kSubgraphInputs)) {
    inputs.push_back(given.contains(tensor) ? given[tensor] : subgraph.value(tensor));
  }
  for (const int64_t number : context.assigned) {
    const auto initial = context.initial_values.find(number);
    if (initial == context.initial_values.end()) continue;
    const Tensor& state = model.states.emplace_back(initial->second->load());
    variables[number] = builder.input(state.type, fixed_states ? std::optional(state.shape) : std::nullopt);
  }
  const Variables states = variables;

  subgraph.map(inputs);
  if (entry.outputs.empty()) fail(ErrorCode::kModelInvalid, "the model has no outputs");
  for (const NamedTensor& output : entry.outputs) {
    const Term value = subgraph.value(output.tensor);
    model.graph.outputs.push_back(value.id);
    model.outputs.push_back(output_port(output, subgraph.info(output.tensor), value.value()));
  }
  bool settled = std::ranges::all_of(context.assigned, [&](int64_t number) {
    return states.contains(number) || !context.initial_values.contains(number);
  });
  for (const auto& [number, first] : states) {
    model.graph.outputs.push_back(variables[number].id);
    const Value& last = variables[number].value();
    if (last.type != first.type()) {
      fail(ErrorCode::kModelInvalid, "a ", first.type(), " variable is given the ", last.type, " tensor ",
           Quoted{last.name});
    }
    settled &= !fixed_states || last.shape == first.value().shape;
  }
  return settled;
}

void add_metadata(const ModelFile& file, const Entry& entry, Model& model) {
  Metadata metadata = read_metadata(file);
  model.labels = read_labels(*file.source(), metadata.label_file);
  model.metadata = std::move(metadata.texts);
  const std::vector<int64_t> described = file.subgraph(0).ints(field::kSubgraphInputs);
  for (size_t i = 0; entry.subgraph == 0 && i < entry.inputs.size(); ++i) {
    const auto position = static_cast<size_t>(std::ranges::find(described, entry.inputs[i].tensor) - described.begin());
    if (position < metadata.normalizations.size()) model.inputs[i].normalization = metadata.normalizations[position];
  }
}

}  // namespace

const Mapping* find_mapping(const OperatorCode& code) {
  static const std::vector<const Mapping*> mappings = linked_mappings();
  for (const Mapping* mapping : mappings) {
    if (mapping->type == code.name && mapping->is_custom == code.is_custom) return mapping;
  }
  return nullptr;
}

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const Mapping* mapping : linked_mappings()) names.push_back(mapping->type);
  return names;
}

Model import_model(const ByteSourcePtr& source, const ImportOptions& options) {
  const ModelFile file(source);
  std::vector<std::string> signatures;
  const Entry entry = find_entry(file, options.signature, signatures);
  check_operators(file, entry.subgraph, options);

  // Most models need one attempt. It shows which variables change; a second shows whether their shapes do.
  ImportContext context{file, options};
  for (int attempt = 0; attempt < 3; ++attempt) {
    Model model{.format = "tflite", .signatures = signatures};
    if (!build(context, entry, attempt < 2, model)) continue;
    add_metadata(file, entry, model);
    return model;
  }
  fail(ErrorCode::kModelInvalid, "which variables the model changes depends on their values");
}

}  // namespace lanewise::tflite
