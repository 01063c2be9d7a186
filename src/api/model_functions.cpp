#include <map>

#include "api/api.h"
#include "api/load_options.h"
#include "api/model_description.h"
#include "formats/load_limits.h"

namespace lanewise::api {
namespace {

using ffi::make_map;
using ffi::ObjectRef;

struct OperatorUse {
  int64_t count = 0;
  bool supported = true;
};

struct WeightCount {
  int64_t elements = 0;
  int64_t bytes = 0;
};

void count_weights(const Graph& graph, WeightCount& count) {
  for (const Value& value : graph.values) {
    if (!value.constant) continue;
    count.elements += value.constant->shape().count();
    count.bytes += value.constant->bytes();
  }
  for (const Node& node : graph.nodes) {
    for (const Graph& subgraph : node.subgraphs) count_weights(subgraph, count);
  }
}

/// Imports a model without packing it. Operators that Lanewise lacks are part of the answer, not an error.
ObjectRef inspect(const ffi::ArgValue& source, const ffi::MapObject& options) {
  UserOperators operators(options["findOperator"]);
  ImportOptions import_options = to_import_options(options, operators);
  std::map<std::string, OperatorUse> uses;
  import_options.on_operator = [&uses](std::string_view name, bool supported) {
    OperatorUse& use = uses[std::string(name)];
    ++use.count;
    use.supported &= supported;
  };
  const ByteSourcePtr file = to_byte_source(source);
  const LoadLimits load_limits(*file, import_options, std::make_shared<MemoryAccount>());
  Model model;
  std::string problem;
  try {
    model = import_model(file, import_options);
    remove_unused(model.graph);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupportedOperator && error.code() != ErrorCode::kUnsupported) throw;
    problem = error.what();
  }
  const ObjectRef census = ffi::make_array(uses, [](const auto& use) {
    return make_map({{"name", use.first}, {"count", use.second.count}, {"supported", use.second.supported}});
  });
  WeightCount weights;
  count_weights(model.graph, weights);
  return make_map({{"file", describe_file(model)},
                   {"inputs", describe_ports(model.inputs)},
                   {"outputs", describe_ports(model.outputs)},
                   {"parameters", weights.elements},
                   {"weightBytes", weights.bytes},
                   {"operators", census},
                   {"problem", problem}});
}

ObjectRef list_operators() {
  const auto list = [](Format format) {
    std::vector<std::string_view> names;
    for (const Importer& importer : linked_importers()) {
      if (importer.format == format) names = importer.operator_names();
    }
    return ffi::make_array(names, [](std::string_view name) { return name; });
  };
  return make_map({{"onnx", list(Format::kOnnx)}, {"tflite", list(Format::kTflite)}, {"mxnet", list(Format::kMxnet)}});
}

}  // namespace

void define_model_functions(ffi::Registry& functions) {
  functions.define("model.inspect", inspect);
  functions.define("operators.list", list_operators);
}

}  // namespace lanewise::api
