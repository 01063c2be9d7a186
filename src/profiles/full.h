#pragma once

#include <algorithm>
#include <array>

#include "backends/simd/lowering/compute_in_floats.h"
#include "backends/simd/lowering/flatten_volumes.h"
#include "backends/simd/lowering/sample_channels_last.h"
#include "formats/mxnet/import.h"
#include "formats/onnx/ort_file.h"
#include "profiles/standard.h"

namespace lanewise {

/// What few models need. The loader fetches the full module for a model that the standard one refuses.
inline constexpr Part kRareParts[] = {
    Importer{Format::kMxnet, mxnet::import_model, mxnet::operator_names},
    Importer{Format::kOrt, onnx::import_ort_model, onnx::operator_names},
    onnx::attention_variant_converters,
    onnx::attention_converters,
    onnx::widened_weight_converters,  // Before the next, whose MatMulNBits it extends.
    onnx::block_weight_converters,
    onnx::contrib_attention_converters,
    onnx::expert_converters,
    onnx::feature_converters,
    onnx::fused_converters,
    onnx::linear_model_converters,
    onnx::retired_converters,
    onnx::random_converters,
    onnx::sampling_converters,
    onnx::sequence_converters,
    onnx::tree_converters,
    onnx::text_converters,
    tflite::hash_table_mappings,
    tflite::control_flow_mappings,
    tflite::stablehlo_mappings,
    tflite::tensor_list_mappings,

    lookup_ops,
    block_quantized_ops,
    dynamic_lstm_ops,
    random_ops,
    sequence_ops,
    float64_conv_ops,
    forest_ops,
    map_ops,
    minifloat_ops,
    support_vector_ops,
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
    forest_kernels,
    int8_recurrent_kernels,
    nbit_kernels,
    selection_kernels,
    folding_reduction_kernels,
};

/// The rare parts come first, so that their converters and kernels are asked first.
inline constexpr auto kFullParts = [] {
  std::array<Part, std::size(kRareParts) + std::size(kStandardParts)> parts{};
  std::ranges::copy(kStandardParts, std::ranges::copy(kRareParts, parts.begin()).out);
  return parts;
}();

}  // namespace lanewise
