#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace lanewise {

/// An input or output as users see it.
struct Port {
  std::string name;
  ElementType type = ElementType::kNone;
  /// As declared; absent when the file gives no rank. An input's fixed dimensions are enforced.
  std::optional<Shape> shape;
  /// The file's names for the dynamic dimensions, by axis. It may be shorter than the rank, and hold empty names.
  std::vector<std::string> dim_names;
  QuantizationPtr quantization;
};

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
};

}  // namespace lanewise
