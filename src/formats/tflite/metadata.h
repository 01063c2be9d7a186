#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/tflite/model_file.h"
#include "graph/model.h"

namespace lanewise::tflite {

/// What a file says about its model.
struct Metadata {
  /// The entries that are text, and the name, description, version, author and licence.
  std::vector<std::pair<std::string, std::string>> texts;
  /// For each input of the first subgraph, as far as the file lists them.
  std::vector<std::optional<Normalization>> normalizations;
  /// The name of the archived file that holds an output's labels, or empty.
  std::string label_file;
};

/// The network does not depend on its metadata, so the parts after any damage are only left out.
Metadata read_metadata(const ModelFile& file);

}  // namespace lanewise::tflite
