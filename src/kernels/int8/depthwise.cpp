#include "kernels/int8/depthwise.h"

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

/// A lane for each channel of a group.
using GroupLanes = std::array<I32x4, 2>;

LANEWISE_INLINE GroupLanes load_lanes(const int32_t* from) { return {load(from), load(from + 4)}; }

LANEWISE_INLINE const int32_t* weights_of(const DepthwiseGroup* group) {
  return reinterpret_cast<const int32_t*>(group + 1);
}

/// Gathers each channel's bytes of the rows from `first` on into its lane. Rows past the last meet weights of zero.
template <Dot kDot, size_t Rows>
LANEWISE_INLINE GroupLanes interleave(const std::array<U8x16, Rows>& rows, size_t first) {
  const auto pair = [&](size_t row) __attribute__((always_inline)) {
    return xsimd::zip_lo(rows[std::min(row, Rows - 1)], rows[std::min(row + 1, Rows - 1)]) ^ flip_of(kDot);
  };
  const U8x16 upper = pair(first);
  if constexpr (kDot == Dot::kPairs) {
    return {as<int32_t>(widen_low(upper)), as<int32_t>(widen_high(upper))};
  } else {
    const I16x8 lower = as<int16_t>(pair(first + 2));
    return {as<int32_t>(xsimd::zip_lo(as<int16_t>(upper), lower)),
            as<int32_t>(xsimd::zip_hi(as<int16_t>(upper), lower))};
  }
}

/// Each column that it reads is added to all the outputs whose windows are open, and the oldest is then complete.
template <Dot kDot, int Size, int Stride>
void slide(const SlidingCall& call) {
  constexpr int kParts = (Size - 1) / depth_of(kDot) + 1;
  constexpr int kOpen = (Size - 1) / Stride + 1;
  constexpr bool kWeightsFitRegisters = Size * kParts <= 3;
  const ByteRounder rounder(call.range);
  const bool clamps = call.range.clamps();
  const bool gives_bytes = call.gives_bytes;
  const size_t input_step = call.input_step;
  const size_t output_step = call.output_step * (gives_bytes ? 1 : sizeof(int32_t));
  const auto inside = static_cast<uint32_t>(call.columns_inside);
  // Columns count from the first within the image, and the loop starts early to open the first windows.
  const int first_column = Size - Stride * kOpen - call.columns_before;
  const int first_complete = Size - call.columns_before;
  const int last_complete = first_complete + (call.outputs - 1) * Stride;
  const uint8_t* starts[Size];
  std::copy_n(call.rows, Size, starts);

  const auto* group = reinterpret_cast<const DepthwiseGroup*>(call.packed);
  for (size_t index = call.first_group; index < call.first_group + call.groups; ++index) {
    const size_t channel = std::min(index * kGroupChannels, call.channels - kGroupChannels);
    std::array<GroupLanes, kWeightsFitRegisters ? Size : 0> held;
    LANEWISE_UNROLLED
    for (size_t tap = 0; tap < held.size(); ++tap) held[tap] = load_lanes(weights_of(group) + tap * kGroupChannels);
    std::array<GroupLanes, kOpen> open;
    open.fill(load_lanes(group->bias));
    uint8_t* output = static_cast<uint8_t*>(call.output) + channel * (gives_bytes ? 1 : sizeof(int32_t));
    size_t at = channel;
    int column = first_column;
    LANEWISE_ROLLED
    do {
      pin(group);
      open[kOpen - 1] = load_lanes(group->bias);
      LANEWISE_UNROLLED
      for (int step = 0; step < Stride; ++step, ++column) {
        std::array<U8x16, Size> rows;
        if (static_cast<uint32_t>(column) < inside) [[likely]] {
          LANEWISE_UNROLLED
          for (int row = 0; row < Size; ++row) rows[row] = load_half(starts[row] + at);
          at += input_step;
          pin(at);
        } else {
          rows.fill(U8x16(call.padding));
        }
        LANEWISE_UNROLLED
        for (int part = 0; part < kParts; ++part) {
          const GroupLanes lanes = interleave<kDot>(rows, part * depth_of(kDot));
          LANEWISE_UNROLLED
          for (int i = 0; i < 2 * kOpen; ++i) {
            const int tap = Size - Stride + step - i / 2 * Stride;
            if (tap < 0) continue;
            const int half = i % 2;
            const int32_t* weights = weights_of(group) + (tap * kParts + part) * kGroupChannels + 4 * half;
            I32x4& sum = open[i / 2][half];
            sum = accumulate<kDot>(sum, kWeightsFitRegisters ? held[tap][half] : load(weights), lanes[half]);
            pin(sum);
          }
        }
      }
      if (column >= first_complete) [[likely]] {
        if (gives_bytes) [[likely]] {
          const I16x8 words = narrow(rounder.round(xsimd::to_float(open[0][0]) * load(group->scales)),
                                     rounder.round(xsimd::to_float(open[0][1]) * load(group->scales + 4)));
          U8x16 bytes = narrow(words, words);
          if (clamps) {
            bytes = rounder.clamp(bytes);
            pin(bytes);
          }
          store_half<0>(output, bytes);
        } else {
          store(output, as<uint8_t>(open[0][0]));
          store(output + 16, as<uint8_t>(open[0][1]));
        }
        output += output_step;
      }
      LANEWISE_UNROLLED
      for (int i = 1; i < kOpen; ++i) open[i - 1] = open[i];
    } while (column != last_complete);
    group = moved(group, depthwise_group_bytes(kDot, Size, Size));
  }
}

template <Dot kDot>
constexpr std::array<SlidingKernel, 4> kernels_named(std::string_view small, std::string_view large) {
  return {{{small, kDot, 3, 1, slide<kDot, 3, 1>},
           {small, kDot, 3, 2, slide<kDot, 3, 2>},
           {large, kDot, 5, 1, slide<kDot, 5, 1>},
           {large, kDot, 5, 2, slide<kDot, 5, 2>}}};
}

template <bool kWithQuads>
constexpr auto list_kernels() {
  std::array<SlidingKernel, kWithQuads ? 12 : 4> kernels{};
  auto next = kernels.begin();
  const auto add = [&](const auto& more) { next = std::copy(more.begin(), more.end(), next); };
  add(kernels_named<Dot::kPairs>("depthwise_i8_dot16_3x3", "depthwise_i8_dot16_5x5"));
  if constexpr (kWithQuads) {
    add(kernels_named<Dot::kSignedQuads>("depthwise_i8_sdot_3x3", "depthwise_i8_sdot_5x5"));
    add(kernels_named<Dot::kUnsignedQuads>("depthwise_i8_udot_3x3", "depthwise_i8_udot_5x5"));
  }
  return kernels;
}

}  // namespace

std::span<const SlidingKernel> sliding_kernels() {
  static constexpr auto kKernels = list_kernels<kHasQuadDot>();
  return kKernels;
}

void depthwise_taps(const TapsCall& call) {
  const WindowAxis rows = call.rows;
  const WindowAxis columns = call.columns;
  const size_t channels = call.channels;
  int32_t* sums = call.sums;
  for (int x = call.first_x; x < call.first_x + call.outputs; ++x) {
    const uint8_t** end = call.taps;
    for (int i = 0, row = rows.start(call.y); i < rows.kernel; ++i, row += rows.dilation) {
      LANEWISE_ROLLED
      for (int j = 0, column = columns.start(x); j < columns.kernel; ++j, column += columns.dilation) {
        const bool is_inside = row >= 0 && row < rows.input && column >= 0 && column < columns.input;
        *end++ = is_inside ? call.image + static_cast<size_t>(row * columns.input + column) * channels : call.padding;
      }
    }
    *end = call.padding;
    const auto* group = reinterpret_cast<const DepthwiseGroup*>(call.packed);
    for (size_t channel = 0; channel < channels; channel += kGroupChannels, sums += kGroupChannels) {
      GroupLanes sum = load_lanes(group->bias);
      const int32_t* weights = weights_of(group);
      LANEWISE_ROLLED
      for (const uint8_t** tap = call.taps; tap < end; tap += 2, weights += kGroupChannels) {
        const std::array pair{load_half(tap[0] + channel), load_half(tap[1] + channel)};
        const GroupLanes lanes = interleave<Dot::kPairs>(pair, 0);
        sum[0] = accumulate<Dot::kPairs>(sum[0], load(weights), lanes[0]);
        sum[1] = accumulate<Dot::kPairs>(sum[1], load(weights + 4), lanes[1]);
      }
      store(sums, sum[0]);
      store(sums + 4, sum[1]);
      group = reinterpret_cast<const DepthwiseGroup*>(weights);
    }
  }
}

void repeat_bytes(const uint8_t* from, size_t count, size_t copies, uint8_t flip, uint8_t* to) {
  if (copies <= 2) {
    LANEWISE_ROLLED
    for (size_t at = 0; at < count; at += 16 / copies) {
      const U8x16 bytes = load(from + at) ^ flip;
      store_bytes(to + at * copies, copies == 1 ? bytes : xsimd::zip_lo(bytes, bytes), (count - at) * copies);
    }
    return;
  }
  const size_t total = count * copies;
  for (size_t i = 0; i < count; ++i) {
    const U8x16 bytes(from[i] ^ flip);
    LANEWISE_ROLLED
    for (size_t at = i * copies; at < (i + 1) * copies; at += 16) store_bytes(to + at, bytes, total - at);
  }
}

}  // namespace lanewise::kernels::int8
