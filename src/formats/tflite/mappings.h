#pragma once

#include <span>
#include <vector>

#include "formats/tflite/model_file.h"
#include "formats/tflite/operator.h"

namespace lanewise::tflite {

/// Gives the table of one source file's mappings.
using MappingFamily = std::span<const Mapping> (*)();

/// Those that this module's profile lists. Defined in src/profiles.
std::vector<MappingFamily> linked_mapping_families();

/// Null for an operator that Lanewise lacks.
const Mapping* find_mapping(const OperatorCode& code);

/// For an operator that `ImportOptions::find_user_op` knows.
void map_user_operator(const Operator& op);

/// `map_quantized` and `map_user_operator`, as parts that a profile may leave out.
struct QuantizedMapper {
  bool (*map)(const Operator&);
};
struct UserMapper {
  void (*map)(const Operator&);
};

/// None or one of each. Defined in src/profiles.
std::vector<QuantizedMapper> linked_quantized_mappers();
std::vector<UserMapper> linked_user_mappers();

}  // namespace lanewise::tflite
