#include "api/model_description.h"

#include "ffi/containers.h"

namespace lanewise::api {
namespace {

using ffi::make_array;
using ffi::make_map;
using ffi::ObjectRef;

ObjectRef describe_dims(const Port& port) {
  if (!port.shape) return make_array({"..."});
  std::vector<ffi::RetValue> dims;
  for (const int64_t dim : *port.shape) {
    const size_t axis = dims.size();
    if (dim != kUnknownDim) {
      dims.emplace_back(dim);
    } else {
      dims.emplace_back(axis < port.dim_names.size() && !port.dim_names[axis].empty() ? port.dim_names[axis] : "?");
    }
  }
  return make_array(std::move(dims));
}

ObjectRef list_reals(const std::vector<float>& reals) {
  return make_array(reals, [](double real) { return real; });
}

ObjectRef describe_quantization(const Quantization& quantization) {
  return make_map({{"scales", list_reals(quantization.scales)},
                   {"zeroPoints", make_array(quantization.zero_points, [](int32_t zero) { return zero; })},
                   {"axis", quantization.axis}});
}

ObjectRef describe_port(const Port& port) {
  ObjectRef described = make_map({{"name", port.name}, {"type", name_of(port.type)}, {"dims", describe_dims(port)}});
  const auto add = [&](const char* key, const ffi::Value& value) {
    described.get_if<ffi::MapObject>()->entries.emplace_back(key, ffi::RetValue(value));
  };
  if (port.quantization) add("quantization", describe_quantization(*port.quantization));
  if (const std::optional<Normalization>& given = port.normalization) {
    add("normalization", make_map({{"mean", list_reals(given->mean)}, {"std", list_reals(given->deviation)}}));
  }
  if (port.kind != PortKind::kTensor) add("kind", name_of(port.kind));
  if (port.key_type != ElementType::kNone) add("keyType", name_of(port.key_type));
  if (port.is_optional) add("optional", true);
  return described;
}

ObjectRef describe_metadata(const Model& model) {
  return ffi::make_object<ffi::MapObject>(
      std::vector<ffi::MapObject::Entry>(model.metadata.begin(), model.metadata.end()));
}

ObjectRef list_strings(const std::vector<std::string>& strings) {
  return make_array(strings, [](std::string_view item) { return item; });
}

}  // namespace

ObjectRef describe_ports(std::span<const Port> ports) { return make_array(ports, describe_port); }

ObjectRef describe_file(const Model& model) {
  return make_map({{"format", model.format},
                   {"metadata", describe_metadata(model)},
                   {"labels", list_strings(model.labels)},
                   {"signatures", list_strings(model.signatures)}});
}

}  // namespace lanewise::api
