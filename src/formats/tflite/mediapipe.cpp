// The custom operators of MediaPipe.

#include <cstring>

#include "formats/term.h"
#include "formats/tflite/layers.h"
#include "formats/tflite/mappings.h"
#include "ops/standard/ops.h"
#include "ops/window.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

/// MediaPipe's options are the bytes of a C structure. Only pools have a kernel and an activation.
struct WindowOptions {
  bool same = false;
  Shape strides;
  Shape kernel;
  int32_t activation = 0;
};

WindowOptions window_options(const Operator& op, bool is_pool) {
  enum : uint8_t { kPadding, kStrideWidth, kStrideHeight, kWidth, kHeight, kActivation };
  enum : uint8_t { kSame = 1, kValid };
  int32_t words[kActivation + 1] = {};
  const std::vector<uint8_t> bytes = op.custom_options();
  const size_t size = is_pool ? sizeof(words) : kWidth * sizeof(int32_t);
  if (bytes.size() < size) fail(ErrorCode::kModelInvalid, "its options have ", bytes.size(), " bytes, but need ", size);
  std::memcpy(words, bytes.data(), size);
  const WindowOptions options{words[kPadding] == kSame,
                              {words[kStrideHeight], words[kStrideWidth]},
                              {words[kHeight], words[kWidth]},
                              words[kActivation]};
  if ((!options.same && words[kPadding] != kValid) || options.strides[0] <= 0 || options.strides[1] <= 0) {
    fail(ErrorCode::kModelInvalid, "it has the padding ", words[kPadding], " and the strides ", options.strides.span());
  }
  if (is_pool && (options.kernel != options.strides || options.activation != 0)) {
    fail(ErrorCode::kUnsupported, "its strides must equal its kernel, with no fused activation");
  }
  return options;
}

void map_transposed_convolution(const Operator& op, OpRef) {
  const WindowOptions options = window_options(op, false);
  const Shape kernel{op.fixed_size(1, 1), op.fixed_size(1, 2)};
  const Shape& declared = op.output_info().signature;
  Attributes attributes{{attr::strides, options.strides}};
  if (declared.rank() == 4 && declared.slice(1, 3).is_static()) {
    set_transposed_padding(op, 0, options.same, kernel, declared.slice(1, 3), attributes);
  } else if (options.same) {
    attributes.set({attr::padding, Padding::kSameUpper});
  }
  const Term inputs[] = {op.real(0), op.real(1), op.real(2)};
  op.set_output(emit(ops::ConvTranspose, inputs, attributes));
}

/// The second output numbers each maximum's place in its window, row by row.
void map_pool_with_argmax(const Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const WindowOptions options = window_options(op, true);
  const Term x = op.real(0);
  const std::vector<Term> outputs =
      emit_outputs(ops::MaxPool, {x}, 2,
                   {{attr::kernel, options.kernel},
                    {attr::strides, options.strides},
                    {attr::padding, options.same ? Padding::kSameUpper : Padding::kExplicit}});
  Term position = outputs[1] / dim_of(x, 3);
  Term places[2];
  for (const int axis : {1, 0}) {
    const Term size = dim_of(x, axis + 1);
    const Term window = builder.ints({options.kernel[axis]});
    Term along = emit(ops::Mod, {position, size});
    if (options.same) {
      const Term padding = emit(ops::Mod, {emit(ops::Neg, {size}), window});
      along = along + padding / 2;
    }
    places[axis] = emit(ops::Mod, {along, window});
    position = position / size;
  }
  const Term rows = places[0] * builder.ints({options.kernel[1]});
  op.set_output(outputs[0], 0);
  op.set_output(cast(rows + places[1], op.output_info(1).type), 1);
}

void map_unpool(const Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const Shape kernel = window_options(op, true).kernel;
  const Term x = op.real(0);
  const auto with_window_axes = [&](Term value) { return emit(ops::Unsqueeze, {value, builder.ints({2, 4})}); };
  const Term places = reshape_to(count_to(builder.ints({kernel.count()})), {kernel[0], 1, -1, 1});
  const Term chosen = emit(ops::Equal, {with_window_axes(cast(op.input(1), kInt32)), cast(places, kInt32)});
  const Term spread = where(chosen, with_window_axes(x), x.scalar(0));
  const Term sizes = dims_of(x) * builder.ints({1, kernel[0], kernel[1], 1});
  op.set_output(reshape(spread, {sizes}));
}

constexpr Mapping kMappings[] = {
    {"Convolution2DTransposeBias", map_transposed_convolution, {}, true},
    {"MaxPoolingWithArgmax2D", map_pool_with_argmax, {}, true},
    {"MaxUnpooling2D", map_unpool, {}, true},
};

}  // namespace

std::span<const Mapping> mediapipe_mappings() { return kMappings; }

}  // namespace lanewise::tflite
