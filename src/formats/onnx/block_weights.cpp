// Weights of a few bits each, with a scale for each block of them.

#include "formats/onnx/block_weights.h"

#include "formats/onnx/converters.h"
#include "ops/quantized/ops.h"
#include "ops/registry.h"

namespace lanewise::onnx {
namespace {

enum ProductInput : uint8_t { kTokens, kWeights, kScales, kZeroPoints, kGroups, kBias };

Term convert_mat_mul_n_bits(SourceNode& node) {
  if (node.optional(kGroups)) fail_not_linked("the input g_idx");
  return convert_block_product(node);
}

Term convert_gather_block_quantized(SourceNode& node) {
  const Term& data = node.input();
  const int64_t bits = node.integer("bits", 4);
  // 4-bit types are already one value to a byte. Bytes hold packed values, centred on the middle of their range.
  const bool is_packed = !data.data_type().is_small_integer();
  if (bits != 2 && bits != 4 && bits != 8) fail(ErrorCode::kUnsupported, "bits is ", bits, ", but must be 2, 4 or 8");
  return emit(ops::GatherBlockQuantized, {data, node.input(1), node.input(2), node.optional(3)},
              {{attr::gather_axis, node.integer("gather_axis", 0)},
               {attr::quantize_axis, node.integer("quantize_axis", 1)},
               {attr::table_block_size, node.integer("block_size", 128)},
               {attr::table_bits, is_packed ? bits : 8},
               {attr::zero_point, is_packed ? 1 << (bits - 1) : 0}});
}

constexpr Converter kConverters[] = {
    {"com.microsoft.GatherBlockQuantized", convert_gather_block_quantized},
    {"com.microsoft.MatMulNBits", convert_mat_mul_n_bits},
};

}  // namespace

Attributes block_product_attributes(SourceNode& node) {
  node.require_value("weight_prepacked", 0);
  Attributes attributes = node.copy({attr::depth, attr::columns, attr::block_size, attr::accuracy_level});
  attributes.set({attr::weight_bits, node.integer("bits", 4)});
  return attributes;
}

Term convert_block_product(SourceNode& node) {
  return emit(ops::MatMulNBits,
              {node.input(kTokens), node.input(kWeights), node.input(kScales), node.optional(kZeroPoints),
               node.optional(kBias)},
              block_product_attributes(node));
}

std::span<const Converter> block_weight_converters() { return kConverters; }

}  // namespace lanewise::onnx
