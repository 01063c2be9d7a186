#pragma once

#include <span>
#include <variant>

#include "backends/simd/kernel_choice.h"
#include "backends/simd/lowering/elementwise_table.h"
#include "backends/simd/lowering/lowerings.h"
#include "backends/simd/simd_backend.h"
#include "formats/import.h"
#include "formats/onnx/converters.h"
#include "formats/tflite/mappings.h"
#include "ops/registry.h"
#include "passes/generation/grow_caches.h"
#include "passes/simplify.h"

// What a module can be linked from. Nothing but a profile names a part, so the linker drops those that it leaves out.

namespace lanewise {

using Part =
    std::variant<Importer, onnx::ConverterFamily, tflite::MappingFamily, tflite::QuantizedMapper, tflite::UserMapper,
                 OpFamily, QuantizedPass, CacheGrowth, Lowering, KernelFamily, ElementwiseFamily, Int8Support>;

/// Each profile's source file defines this, and a module links one of them.
std::span<const Part> profile_parts();

// Each family is defined by the source file that holds its table.
std::span<const OpDef> arithmetic_ops();
std::span<const OpDef> power_and_remainder_ops();
std::span<const OpDef> attention_ops();
std::span<const OpDef> block_quantized_ops();
std::span<const OpDef> control_flow_ops();
std::span<const OpDef> conv_ops();
std::span<const OpDef> detection_ops();
std::span<const OpDef> float64_conv_ops();
std::span<const OpDef> dynamic_lstm_ops();
std::span<const OpDef> forest_ops();
std::span<const OpDef> fourier_ops();
std::span<const OpDef> indexing_ops();
std::span<const OpDef> lookup_ops();
std::span<const OpDef> map_ops();
std::span<const OpDef> matmul_ops();
std::span<const OpDef> minifloat_ops();
std::span<const OpDef> movement_ops();
std::span<const OpDef> normalization_ops();
std::span<const OpDef> pad_ops();
std::span<const OpDef> pool_ops();
std::span<const OpDef> position_ops();
std::span<const OpDef> quantize_ops();
std::span<const OpDef> quantized_layer_ops();
std::span<const OpDef> quantized_lstm_ops();
std::span<const OpDef> quantized_normalization_ops();
std::span<const OpDef> quantized_pooling_ops();
std::span<const OpDef> random_ops();
std::span<const OpDef> recurrent_ops();
std::span<const OpDef> reduce_ops();
std::span<const OpDef> region_ops();
std::span<const OpDef> resize_ops();
std::span<const OpDef> sampling_ops();
std::span<const OpDef> selection_ops();
std::span<const OpDef> sequence_ops();
std::span<const OpDef> shape_ops();
std::span<const OpDef> slice_ops();
std::span<const OpDef> splitting_ops();
std::span<const OpDef> string_ops();
std::span<const OpDef> support_vector_ops();
std::span<const OpDef> unary_ops();
std::span<const OpDef> transcendental_ops();
std::span<const OpDef> unfolding_ops();
std::span<const OpDef> update_slice_ops();

std::span<const ElementwiseRow> common_functions();
std::span<const ElementwiseRow> transcendental_functions();
std::span<const ElementwiseRow> rare_functions();

std::span<const KernelRow> movement_kernels();
std::span<const KernelRow> indexing_kernels();
std::span<const KernelRow> selection_kernels();
std::span<const KernelRow> float_convolution_kernels();
std::span<const KernelRow> float_matmul_kernels();
std::span<const KernelRow> chain_kernels();
std::span<const KernelRow> float_pool_kernels();
std::span<const KernelRow> float_reduction_kernels();
std::span<const KernelRow> folding_reduction_kernels();
std::span<const KernelRow> rare_kernels();
std::span<const KernelRow> sampling_kernels();
std::span<const KernelRow> fourier_kernels();
std::span<const KernelRow> resize_kernels();
std::span<const KernelRow> attention_kernels();
std::span<const KernelRow> nbit_kernels();
std::span<const KernelRow> recurrent_kernels();
std::span<const KernelRow> forest_kernels();
std::span<const KernelRow> int8_layer_kernels();
std::span<const KernelRow> int8_recurrent_kernels();
std::span<const KernelRow> int8_elementwise_kernels();
std::span<const KernelRow> int8_pool_kernels();
std::span<const KernelRow> int8_reduction_kernels();

namespace onnx {
std::span<const Converter> attention_converters();
std::span<const Converter> attention_variant_converters();
std::span<const Converter> block_weight_converters();
std::span<const Converter> contrib_attention_converters();
std::span<const Converter> control_flow_converters();
std::span<const Converter> elementwise_converters();
std::span<const Converter> expert_converters();
std::span<const Converter> feature_converters();
std::span<const Converter> fused_converters();
std::span<const Converter> indexing_converters();
std::span<const Converter> linear_model_converters();
std::span<const Converter> matmul_converters();
std::span<const Converter> movement_converters();
std::span<const Converter> normalization_converters();
std::span<const Converter> quantized_converters();
std::span<const Converter> quantized_layer_converters();
std::span<const Converter> random_converters();
std::span<const Converter> recurrent_converters();
std::span<const Converter> reduction_converters();
std::span<const Converter> retired_converters();
std::span<const Converter> sampling_converters();
std::span<const Converter> sequence_converters();
std::span<const Converter> signal_converters();
std::span<const Converter> text_converters();
std::span<const Converter> tree_converters();
std::span<const Converter> widened_weight_converters();
std::span<const Converter> window_converters();
}  // namespace onnx

namespace tflite {
std::span<const Mapping> control_flow_mappings();
std::span<const Mapping> detection_mappings();
std::span<const Mapping> elementwise_mappings();
std::span<const Mapping> hash_table_mappings();
std::span<const Mapping> indexing_mappings();
std::span<const Mapping> layer_mappings();
std::span<const Mapping> mediapipe_mappings();
std::span<const Mapping> movement_mappings();
std::span<const Mapping> recurrent_mappings();
std::span<const Mapping> reduction_mappings();
std::span<const Mapping> signal_mappings();
std::span<const Mapping> stablehlo_mappings();
std::span<const Mapping> tensor_list_mappings();
}  // namespace tflite

}  // namespace lanewise
