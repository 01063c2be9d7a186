#include "ops/registry.h"

#include <unordered_map>

namespace lanewise {

// Each family's file defines its table.
std::span<const OpDef> unary_ops();
std::span<const OpDef> arithmetic_ops();
std::span<const OpDef> conv_ops();
std::span<const OpDef> pool_ops();
std::span<const OpDef> matmul_ops();
std::span<const OpDef> reduce_ops();
std::span<const OpDef> normalization_ops();
std::span<const OpDef> shape_ops();
std::span<const OpDef> movement_ops();
std::span<const OpDef> slice_ops();
std::span<const OpDef> pad_ops();
std::span<const OpDef> resize_ops();
std::span<const OpDef> indexing_ops();
std::span<const OpDef> selection_ops();
std::span<const OpDef> sequence_ops();
std::span<const OpDef> random_ops();
std::span<const OpDef> attention_ops();
std::span<const OpDef> position_ops();
std::span<const OpDef> block_quantized_ops();
std::span<const OpDef> recurrent_ops();
std::span<const OpDef> fourier_ops();
std::span<const OpDef> sampling_ops();
std::span<const OpDef> unfolding_ops();
std::span<const OpDef> control_flow_ops();
std::span<const OpDef> detection_ops();
std::span<const OpDef> region_ops();
std::span<const OpDef> update_slice_ops();
std::span<const OpDef> quantize_ops();
std::span<const OpDef> quantized_lstm_ops();
std::span<const OpDef> quantized_normalization_ops();
std::span<const OpDef> quantized_pooling_ops();
std::span<const OpDef> quantized_layer_ops();

std::vector<const OpDef*> all_ops() {
  const std::span<const OpDef> families[] = {
      unary_ops(),
      arithmetic_ops(),
      conv_ops(),
      pool_ops(),
      matmul_ops(),
      reduce_ops(),
      normalization_ops(),
      shape_ops(),
      movement_ops(),
      slice_ops(),
      pad_ops(),
      resize_ops(),
      indexing_ops(),
      selection_ops(),
      sequence_ops(),
      random_ops(),
      attention_ops(),
      position_ops(),
      block_quantized_ops(),
      recurrent_ops(),
      fourier_ops(),
      sampling_ops(),
      unfolding_ops(),
      control_flow_ops(),
      detection_ops(),
      region_ops(),
      update_slice_ops(),
      quantize_ops(),
      quantized_lstm_ops(),
      quantized_normalization_ops(),
      quantized_pooling_ops(),
      quantized_layer_ops(),
  };
  std::vector<const OpDef*> ops;
  for (const std::span<const OpDef> family : families) {
    for (const OpDef& op : family) ops.push_back(&op);
  }
  return ops;
}

const OpDef& op_named(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const OpDef*> map;
    for (const OpDef* op : all_ops()) map.emplace(op->name, op);
    return map;
  }();
  const auto found = by_name.find(name);
  if (found == by_name.end()) fail(ErrorCode::kUnsupportedOperator, "there is no operator ", Quoted{name});
  return *found->second;
}

}  // namespace lanewise
