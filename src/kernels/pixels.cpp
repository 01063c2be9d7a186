#include "kernels/pixels.h"

#include <type_traits>

#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

/// Adding this leaves a small number's nearest integer in the low bits.
constexpr float kRoundingMagic = 0x1.8p23F;

LANEWISE_INLINE F32x4 load_pixel(const uint8_t* from) {
#ifdef __wasm_simd128__
  const v128_t shorts = wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from));
  return wasm_f32x4_convert_i32x4(wasm_u32x4_extend_low_u16x8(shorts));
#else
  return xsimd::to_float(I32x4(from[0], from[1], from[2], from[3]));
#endif
}

template <int Lane>
LANEWISE_INLINE F32x4 broadcast(F32x4 x) {
#ifdef __wasm_simd128__
  return wasm_i32x4_shuffle(x, x, Lane, Lane, Lane, Lane);
#else
  return F32x4(x.get(Lane));
#endif
}

template <int Lane, class T>
LANEWISE_INLINE void store_lane(T* to, F32x4 x) {
#ifdef __wasm_simd128__
  if constexpr (std::is_same_v<T, float>) {
    wasm_v128_store32_lane(to, x, Lane);
  } else {
    wasm_v128_store8_lane(to, x, 4 * Lane);
  }
#else
  const float value = x.get(Lane);
  std::memcpy(to, &value, sizeof(T));
#endif
}

// Multiplications and additions stay apart, so that every build gives the same bytes.
template <class Column, class Blend, class T>
LANEWISE_INLINE void write_row(std::span<const Column> columns, Blend blend, const PixelTransform& transform, T* out) {
  const F32x4 mix[] = {load(transform.mix[0]), load(transform.mix[1]), load(transform.mix[2])};
  const F32x4 bias = load(transform.bias);
  const bool colour = transform.channels == 3;
  const size_t pixel_stride = transform.pixel_stride;
  const size_t channel_stride = transform.channel_stride;

  LANEWISE_ROLLED
  for (const Column& column : columns) {
    const F32x4 pixel = blend(column);
    F32x4 value = broadcast<0>(pixel) * mix[0] + broadcast<1>(pixel) * mix[1] + broadcast<2>(pixel) * mix[2] + bias;
    if constexpr (!std::is_same_v<T, float>) {
      value = clamp(value, F32x4(transform.low), F32x4(transform.high)) + F32x4(kRoundingMagic);
    }
    store_lane<0>(out, value);
    if (colour) {
      store_lane<1>(out + channel_stride, value);
      store_lane<2>(out + 2 * channel_stride, value);
    }
    out += pixel_stride;
  }
}

template <class T>
void convert_row(const uint8_t* source, const PixelTap& row, std::span<const PixelTap> columns,
                 const PixelTransform& transform, T* out) {
  const uint8_t* upper = source + row.first;
  const uint8_t* lower = source + row.second;
  const F32x4 upper_weight(row.first_weight);
  const F32x4 lower_weight(row.second_weight);
  const auto blend = [&](const PixelTap& column) {
    const F32x4 left =
        load_pixel(upper + column.first) * upper_weight + load_pixel(lower + column.first) * lower_weight;
    const F32x4 right =
        load_pixel(upper + column.second) * upper_weight + load_pixel(lower + column.second) * lower_weight;
    return left * F32x4(column.first_weight) + right * F32x4(column.second_weight);
  };
  write_row(columns, blend, transform, out);
}

template <class T>
void convert_sums(const float* sums, size_t source_channels, std::span<const PixelWindow> columns,
                  const PixelTransform& transform, T* out) {
  const auto blend = [&](const PixelWindow& column) {
    F32x4 pixel(0.0F);
    LANEWISE_ROLLED
    for (size_t i = 0; i < column.count; ++i) {
      pixel += load(sums + column.offset + i * source_channels) * F32x4(column.weights[i]);
    }
    return pixel;
  };
  write_row(columns, blend, transform, out);
}

}  // namespace

void convert_pixel_row(const uint8_t* source, const PixelTap& row, std::span<const PixelTap> columns,
                       const PixelTransform& transform, float* out) {
  convert_row(source, row, columns, transform, out);
}

void convert_pixel_row(const uint8_t* source, const PixelTap& row, std::span<const PixelTap> columns,
                       const PixelTransform& transform, uint8_t* out) {
  convert_row(source, row, columns, transform, out);
}

void average_pixel_rows(const uint8_t* source, size_t stride, const PixelWindow& rows, size_t length, float* sums) {
  LANEWISE_ROLLED
  for (size_t at = 0; at < length; at += 16) {
    F32x4 parts[] = {F32x4(0.0F), F32x4(0.0F), F32x4(0.0F), F32x4(0.0F)};
    LANEWISE_ROLLED
    for (size_t i = 0; i < rows.count; ++i) {
      const uint8_t* from = source + rows.offset + i * stride + at;
      const F32x4 weight(rows.weights[i]);
      for (size_t part = 0; part < 4; ++part) parts[part] += load_pixel(from + 4 * part) * weight;
    }
    for (size_t part = 0; part < 4; ++part) store(sums + at + 4 * part, parts[part]);
  }
}

void convert_averaged_row(const float* sums, size_t source_channels, std::span<const PixelWindow> columns,
                          const PixelTransform& transform, float* out) {
  convert_sums(sums, source_channels, columns, transform, out);
}

void convert_averaged_row(const float* sums, size_t source_channels, std::span<const PixelWindow> columns,
                          const PixelTransform& transform, uint8_t* out) {
  convert_sums(sums, source_channels, columns, transform, out);
}

}  // namespace lanewise::kernels
