#pragma once

#include "backends/simd/int8/compilers.h"
#include "backends/simd/lowering/fill_lanes.h"
#include "backends/simd/lowering/fuse_chains.h"
#include "backends/simd/lowering/lower_int8.h"
#include "formats/onnx/import.h"
#include "formats/tflite/import.h"
#include "formats/tflite/quantized.h"
#include "passes/optimize/fold_into_weights.h"
#include "passes/optimize/fuse_attention.h"
#include "passes/optimize/recognise_functions.h"
#include "passes/optimize/shared_weights.h"
#include "passes/optimize/sink_transposes.h"
#include "passes/quantized/fuse_quantized.h"
#include "profiles/parts.h"

namespace lanewise {

/// What nearly all ONNX and TFLite models need, which is a page's usual download.
inline constexpr Part kStandardParts[] = {
    Importer{Format::kOnnx, onnx::import_model, onnx::operator_names},
    onnx::quantized_converters,
    onnx::quantized_layer_converters,
    onnx::control_flow_converters,
    onnx::elementwise_converters,
    onnx::indexing_converters,
    onnx::matmul_converters,
    onnx::movement_converters,
    onnx::normalization_converters,
    onnx::recurrent_converters,
    onnx::reduction_converters,
    onnx::signal_converters,
    onnx::window_converters,

    Importer{Format::kTflite, tflite::import_model, tflite::operator_names},
    tflite::detection_mappings,
    tflite::elementwise_mappings,
    tflite::indexing_mappings,
    tflite::layer_mappings,
    tflite::mediapipe_mappings,
    tflite::movement_mappings,
    tflite::recurrent_mappings,
    tflite::reduction_mappings,
    tflite::signal_mappings,
    tflite::QuantizedMapper{tflite::map_quantized},
    tflite::UserMapper{tflite::map_user_operator},

    arithmetic_ops,
    power_and_remainder_ops,
    attention_ops,
    control_flow_ops,
    conv_ops,
    detection_ops,
    fourier_ops,
    indexing_ops,
    matmul_ops,
    movement_ops,
    normalization_ops,
    pad_ops,
    pool_ops,
    position_ops,
    quantize_ops,
    quantized_layer_ops,
    quantized_lstm_ops,
    quantized_normalization_ops,
    quantized_pooling_ops,
    recurrent_ops,
    reduce_ops,
    resize_ops,
    selection_ops,
    shape_ops,
    slice_ops,
    unary_ops,
    transcendental_ops,

    fuse_quantized,
    CacheGrowth{widen_cache, grow_caches},
    Lowering{"fuse_attention",
             [](Graph& graph, const SimdSettings& /*settings*/) { fuse_attention(graph, fuse_chains); }},
    Lowering{"sink_transposes", without_settings<sink_transposes>},
    Lowering{"recognise_functions", without_settings<recognise_functions>},
    Lowering{"join_equal_weights", without_settings<join_equal_weights>},
    Lowering{"fold_into_weights", without_settings<fold_into_weights>},
    Lowering{"take_out_unshared_biases", without_settings<take_out_unshared_biases>},
    Lowering{"fill_lanes", without_settings<fill_lanes>},
    Lowering{"quantize_weights", quantize_weights_if_asked},
    Lowering{"lower_int8", lower_int8},
    Lowering{"fuse_chains", without_settings<fuse_chains>},

    common_functions,
    transcendental_functions,
    movement_kernels,
    float_convolution_kernels,
    float_matmul_kernels,
    chain_kernels,
    float_pool_kernels,
    float_reduction_kernels,
    resize_kernels,
    attention_kernels,
    recurrent_kernels,
    int8_layer_kernels,
    int8_elementwise_kernels,
    int8_pool_kernels,
    int8_reduction_kernels,
    indexing_kernels,
    fourier_kernels,
    Int8Support{simd_int8::measure_ceiling},
};

}  // namespace lanewise
