#pragma once

#include <algorithm>
#include <array>

#include "backends/simd/lowering/compute_in_floats.h"
#include "backends/simd/lowering/flatten_volumes.h"
#include "backends/simd/lowering/sample_channels_last.h"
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

    Lowering{"flatten_volumes", without_settings<flatten_volumes>},
    Lowering{"compute_in_floats", compute_in_floats},
    Lowering{"sample_channels_last", without_settings<sample_channels_last>},

    rare_functions,
    rare_kernels,
    sampling_kernels,
    fourier_kernels,
};

/// The rare parts come first, so that their kernels are asked first.
inline constexpr auto kFullParts = [] {
  std::array<Part, std::size(kRareParts) + std::size(kStandardParts)> parts{};
  std::ranges::copy(kStandardParts, std::ranges::copy(kRareParts, parts.begin()).out);
  return parts;
}();

}  // namespace lanewise
