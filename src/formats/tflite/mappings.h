#pragma once

#include <span>

#include "formats/tflite/model_file.h"
#include "formats/tflite/operator.h"

namespace lanewise::tflite {

// Each family's file defines its table.
std::span<const Mapping> control_flow_mappings();
std::span<const Mapping> custom_mappings();
std::span<const Mapping> elementwise_mappings();
std::span<const Mapping> indexing_mappings();
std::span<const Mapping> layer_mappings();
std::span<const Mapping> movement_mappings();
std::span<const Mapping> recurrent_mappings();
std::span<const Mapping> reduction_mappings();
std::span<const Mapping> signal_mappings();
std::span<const Mapping> stablehlo_mappings();

/// Null for an operator that Lanewise lacks.
const Mapping* find_mapping(const OperatorCode& code);

/// For an operator that `ImportOptions::find_user_op` knows.
void map_user_operator(const Operator& op);

}  // namespace lanewise::tflite
