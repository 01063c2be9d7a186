// Tells each layer which of its parts the module's profile lists.

#include "profiles/parts.h"

namespace lanewise {
namespace {

template <class Kind>
std::vector<Kind> linked() {
  std::vector<Kind> parts;
  for (const Part& part : profile_parts()) {
    if (const Kind* wanted = std::get_if<Kind>(&part)) parts.push_back(*wanted);
  }
  return parts;
}

}  // namespace

std::vector<Importer> linked_importers() { return linked<Importer>(); }
std::vector<onnx::ConverterFamily> onnx::linked_converter_families() { return linked<ConverterFamily>(); }
std::vector<tflite::MappingFamily> tflite::linked_mapping_families() { return linked<MappingFamily>(); }
std::vector<tflite::QuantizedMapper> tflite::linked_quantized_mappers() { return linked<QuantizedMapper>(); }
std::vector<tflite::UserMapper> tflite::linked_user_mappers() { return linked<UserMapper>(); }
std::vector<OpFamily> linked_op_families() { return linked<OpFamily>(); }
std::vector<QuantizedPass> linked_quantized_passes() { return linked<QuantizedPass>(); }
std::vector<CacheGrowth> linked_cache_growth() { return linked<CacheGrowth>(); }
std::vector<Lowering> linked_lowerings() { return linked<Lowering>(); }
std::vector<KernelFamily> linked_kernel_families() { return linked<KernelFamily>(); }
std::vector<ElementwiseFamily> linked_elementwise_families() { return linked<ElementwiseFamily>(); }
std::vector<Int8Support> linked_int8_support() { return linked<Int8Support>(); }

}  // namespace lanewise
