#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace lanewise {

class StringTable;

/// What holds a port's elements. In the graph, all but a tensor are sequences.
enum class PortKind : uint8_t {
  kTensor,
  kSequence,
  /// A sequence of two vectors: the keys and the values.
  kMap,
  /// Maps that have the same keys: a sequence of the keys, and a matrix with one row of values for each map.
  kMaps,
};

/// How a picture's values, from 0 to 255, become an input's: (value - mean) / deviation. Each list has one number, or
/// one for each channel.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> deviation;
};

/// An input or output as users see it. For a container, the type and the shape are those of the tensors in it.
struct Port {
  std::string name;
  ElementType type = ElementType::kNone;
  /// As declared; absent when the file gives no rank. An input's fixed dimensions are enforced.
  std::optional<Shape> shape;
  /// The file's names for the dynamic dimensions, by axis. It may be shorter than the rank, and hold empty names.
  std::vector<std::string> dim_names;
  QuantizationPtr quantization;
  PortKind kind = PortKind::kTensor;
  ElementType key_type = ElementType::kNone;
  /// In the graph, an optional is a sequence of none or one.
  bool is_optional = false;
  std::optional<Normalization> normalization;
};

/// As users see it: "tensor", "sequence", "map" or "sequence of maps".
std::string_view name_of(PortKind kind);

/// The ports' names, quoted, for a message.
std::string list_names(std::span<const Port> ports);

/// An imported model. The graph's inputs are `inputs` followed by one for each state, and so are its outputs.
struct Model {
  /// "onnx", "tflite" or "mxnet".
  std::string format;
  Graph graph;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// The starting value of each tensor that one run hands to the next.
  std::vector<Tensor> states;
  /// Class names that came with the file.
  std::vector<std::string> labels;
  /// The names that the `signature` option accepts.
  std::vector<std::string> signatures;
  /// The file's own keys and texts.
  std::vector<std::pair<std::string, std::string>> metadata;
  /// What the ids in its string tensors refer to.
  std::shared_ptr<StringTable> strings;
};

}  // namespace lanewise
