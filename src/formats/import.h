#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/byte_source.h"
#include "graph/model.h"
#include "ops/op.h"

namespace lanewise {

struct ImportOptions {
  /// MXNet's parameter file, when the main source is a symbol file.
  ByteSourcePtr params;
  /// Opens a file of external weights by the location that the model gives. Returns null when there is none.
  /// The location is untrusted: one that leaves the model's folder must be refused here.
  std::function<ByteSourcePtr(std::string_view location)> open_external;
  /// The TFLite signature to run; empty for the first subgraph.
  std::string signature;
  /// Fixed sizes for named dynamic dimensions of the inputs.
  std::vector<std::pair<std::string, int64_t>> dim_overrides;
  /// Replace the declared dims of the inputs with these names. Only `name`, `shape` and `dim_names` are set.
  std::vector<Port> shapes;
  /// The names of the tensors to give in place of the file's outputs. Empty for those.
  std::vector<std::string> outputs;
  /// A user's operator for a name that the importer does not know, or null. Its type is `ops::User`.
  std::function<const OpDef*(std::string_view name)> find_user_op;
  /// When set, is told of each operator in the file, once for each node, before any error about them.
  std::function<void(std::string_view name, bool supported)> on_operator;
};

enum class Format : uint8_t { kOnnx, kTflite, kMxnet, kOrt };

struct Importer {
  Format format;
  Model (*import_model)(const ByteSourcePtr& source, const ImportOptions& options);
  /// The file's operators that it knows.
  std::vector<std::string_view> (*operator_names)();
};

/// Those that this module's profile lists. Defined in src/profiles.
std::vector<Importer> linked_importers();

/// Recognises the format by content. The model's constants keep `source` alive until they are read.
Model import_model(const ByteSourcePtr& source, const ImportOptions& options);

}  // namespace lanewise
