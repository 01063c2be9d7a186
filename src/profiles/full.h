#pragma once

#include <algorithm>
#include <array>

#include "formats/mxnet/import.h"
#include "profiles/standard.h"

namespace lanewise {

/// What few models need. The loader fetches the full module for a model that the standard one refuses.
inline constexpr Part kRareParts[] = {
    Importer{Format::kMxnet, mxnet::import_model, mxnet::operator_names},
    onnx::sampling_converters,
    onnx::text_converters,
    tflite::hash_table_mappings,
    tflite::stablehlo_mappings,

    lookup_ops,
    region_ops,
    unfolding_ops,
    sampling_ops,
    splitting_ops,
    string_ops,
    update_slice_ops,
};

/// The rare parts come first, so that their kernels are asked first.
inline constexpr auto kFullParts = [] {
  std::array<Part, std::size(kRareParts) + std::size(kStandardParts)> parts{};
  std::ranges::copy(kStandardParts, std::ranges::copy(kRareParts, parts.begin()).out);
  return parts;
}();

}  // namespace lanewise
