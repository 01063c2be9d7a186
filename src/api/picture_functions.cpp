#include "api/api.h"
#include "backends/simd/pixels.h"
#include "base/error.h"

namespace lanewise::api {
namespace {

PixelConversion::Axis read_axis(const ffi::PodValue& value) {
  const ffi::MapObject& axis = *value.ptr<ffi::MapObject>();
  return {axis["size"].as<int64_t>(), axis["start"].as<double>(), axis["length"].as<double>()};
}

/// `numbers` are the conversion's weights and then its fill. `receive` is lent the address of the elements.
void convert_pixels(const Tensor& pixels, const ffi::MapObject& request, const Tensor& numbers,
                    const ffi::PackedFunc& receive) {
  if (numbers.type != ElementType::kFloat32 || numbers.count() != 15) {
    fail(ErrorCode::kInvalidArgument, "picture.convert takes 15 float32 numbers.");
  }
  PixelConversion conversion{
      .x = read_axis(request["x"]),
      .y = read_axis(request["y"]),
      .type = request["type"].as<ElementType>(),
      .channels_first = request["channelsFirst"].as<bool>(),
      .channels = request["channels"].as<int>(),
      .antialias = request["antialias"].as<bool>(),
  };
  const float* next = numbers.as<const float>();
  for (size_t index = 0; index < 12; ++index) conversion.weights[index / 4][index % 4] = *next++;
  for (size_t colour = 0; colour < 3; ++colour) conversion.fill[colour] = *next++;
  const Tensor result = pixels_to_tensor(pixels.owned(), conversion);
  receive(result.data);
}

}  // namespace

void define_picture_functions(ffi::Registry& functions) { functions.define("picture.convert", convert_pixels); }

}  // namespace lanewise::api
