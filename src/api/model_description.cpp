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

ObjectRef describe_quantization(const Quantization& quantization) {
  return make_map({{"scales", make_array(quantization.scales, [](double scale) { return scale; })},
                   {"zeroPoints", make_array(quantization.zero_points, [](int32_t zero) { return zero; })},
                   {"axis", quantization.axis}});
}

ObjectRef describe_port(const Port& port) {
  ObjectRef described = make_map({{"name", port.name}, {"type", name_of(port.type)}, {"dims", describe_dims(port)}});
  if (port.quantization) {
    described.get_if<ffi::MapObject>()->entries.emplace_back("quantization", describe_quantization(*port.quantization));
  }
  return described;
}

ObjectRef list_strings(const std::vector<std::string>& strings) {
  return make_array(strings, [](std::string_view item) { return item; });
}

}  // namespace

ObjectRef describe_ports(std::span<const Port> ports) { return make_array(ports, describe_port); }

ObjectRef describe_file(const Model& model) {
  return make_map({{"format", model.format},
                   {"labels", list_strings(model.labels)},
                   {"signatures", list_strings(model.signatures)}});
}

}  // namespace lanewise::api
