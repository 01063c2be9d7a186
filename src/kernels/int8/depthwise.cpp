#include "kernels/int8/depthwise.h"

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

/// A lane for each channel of a group.
using GroupLanes = std::array<I32x4, 2>;

LANEWISE_INLINE GroupLanes load_lanes(const int32_t* from) { return {load(from), load(from + 4)}; }

LANEWISE_INLINE const int32_t* weights_of(const DepthwiseGroup* group) {
  constexpr size_t kHeader = sizeof *group / sizeof(int32_t);
  return reinterpret_cast<const int32_t*>(group) + kHeader;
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

/// One group's window on its way along a row. Each column is read once, and added to all the outputs whose windows
/// are open; the oldest of them is then complete.
template <Dot kDot, size_t Size, size_t Stride>
class Slider {
 public:
  static constexpr size_t kOpen = (Size - 1) / Stride;
  using Column = std::array<U8x16, Size>;

  LANEWISE_INLINE explicit Slider(const DepthwiseGroup* group) : group_(group) {
    LANEWISE_UNROLLED
    for (size_t i = 0; i < held_.size(); ++i) held_[i] = load(weights_of(group) + 4 * i);
    open_.fill(load_lanes(group->bias));
  }

  /// Takes `Stride` columns from `next_column`, and returns the sums of the output that they complete.
  template <class NextColumn>
  LANEWISE_INLINE GroupLanes advance(const NextColumn& next_column) {
    pin(group_);
    GroupLanes complete = open_[0];
    LANEWISE_UNROLLED
    for (size_t step = 0; step < Stride; ++step) {
      const Column column = next_column();
      std::array<GroupLanes, kParts> parts;
      LANEWISE_UNROLLED
      for (size_t part = 0; part < kParts; ++part) parts[part] = interleave<kDot>(column, part * depth_of(kDot));
      const size_t last_tap = Size - Stride + step;
      complete = add_tap(complete, parts, last_tap);
      LANEWISE_UNROLLED
      for (size_t later = 1; later <= kOpen; ++later) {
        GroupLanes sums = step > 0 ? open_[later - 1] : later < kOpen ? open_[later] : load_lanes(group_->bias);
        if (last_tap >= later * Stride) sums = add_tap(sums, parts, last_tap - later * Stride);
        open_[later - 1] = sums;
      }
    }
    return complete;
  }

  LANEWISE_INLINE void store_rounded(uint8_t* to, const GroupLanes& sums, const ByteRounder& rounder,
                                     bool clamps) const {
    const I16x8 words = narrow(rounder.round(xsimd::to_float(sums[0]) * load(group_->scales)),
                               rounder.round(xsimd::to_float(sums[1]) * load(group_->scales + 4)));
    U8x16 bytes = narrow(words, words);
    if (clamps) [[unlikely]] {
      bytes = rounder.clamp(bytes);
      pin(bytes);
    }
    store_half<0>(to, bytes);
  }

 private:
  static constexpr size_t kParts = (Size - 1) / depth_of(kDot) + 1;
  /// The first vectors of weights stay in registers.
  static constexpr size_t kHeld = Size == 3 ? (kParts == 1 ? 6 : 2) : 0;

  LANEWISE_INLINE GroupLanes add_tap(GroupLanes sums, const std::array<GroupLanes, kParts>& parts, size_t tap) const {
    LANEWISE_UNROLLED
    for (size_t i = 0; i < 2 * kParts; ++i) {
      const size_t vector = 2 * kParts * tap + i;
      const I32x4 weights = vector < kHeld ? held_[vector] : load(&weights_of(group_)[4 * vector]);
      sums[i % 2] = accumulate<kDot>(sums[i % 2], weights, parts[i / 2][i % 2]);
      pin(sums[i % 2]);
    }
    return sums;
  }

  const DepthwiseGroup* group_;
  std::array<I32x4, kHeld> held_;
  std::array<GroupLanes, kOpen> open_;
};

template <Dot kDot, size_t Size, size_t Stride>
void slide(const SlidingCall& call) {
  using Window = Slider<kDot, Size, Stride>;
  constexpr int kStride = Stride;
  const ByteRounder rounder(call.range);
  const bool clamps = call.range.clamps();
  const size_t result_size = call.gives_bytes ? 1 : sizeof(int32_t);
  const size_t input_step = call.input_step;
  const size_t output_step = call.output_step * result_size;
  // Columns count from the first within the image, and the loop starts early to open the first windows.
  const int first_complete = static_cast<int>(Size) - call.columns_before;
  const int last_complete = first_complete + (call.outputs - 1) * kStride;
  const int plain_start = std::max(first_complete - kStride, 0);
  const int plain_end = std::min(call.columns_inside, last_complete) - kStride;
  std::array<const uint8_t*, Size> starts;
  LANEWISE_UNROLLED
  for (size_t row = 0; row < Size; ++row) pin(starts[row] = call.rows[row]);

  const auto* group = reinterpret_cast<const DepthwiseGroup*>(call.packed);
  for (size_t index = call.first_group; index < call.first_group + call.groups; ++index) {
    size_t at = std::min(index * kGroupChannels, call.channels - kGroupChannels);
    uint8_t* output = static_cast<uint8_t*>(call.output) + at * result_size;
    int column = first_complete - kStride * static_cast<int>(Window::kOpen + 1);
    const auto read = [&]() __attribute__((always_inline)) {
      typename Window::Column rows;
      LANEWISE_UNROLLED
      for (size_t row = 0; row < Size; ++row) rows[row] = load_half(starts[row] + at);
      at += input_step;
      pin(at);
      ++column;
      return rows;
    };
    const auto read_or_pad = [&]() __attribute__((always_inline)) {
      if (static_cast<uint32_t>(column) < static_cast<uint32_t>(call.columns_inside)) return read();
      typename Window::Column rows;
      rows.fill(load(call.padding));
      ++column;
      return rows;
    };
    Window window(group);
    LANEWISE_ROLLED
    do {
      const GroupLanes sums = window.advance(read_or_pad);
      if (column >= first_complete) {
        if (call.gives_bytes) {
          window.store_rounded(output, sums, rounder, clamps);
        } else {
          store(output, as<uint8_t>(sums[0]));
          store(output + 16, as<uint8_t>(sums[1]));
        }
        output += output_step;
      }
      // A small window is quick enough that the tests above would show.
      if (Size == 3 && column >= plain_start && call.gives_bytes) {
        LANEWISE_ROLLED
        while (column <= plain_end) {
          window.store_rounded(output, window.advance(read), rounder, clamps);
          output += output_step;
        }
      }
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
    for (int i = 0, row = rows.origin(call.y); i < rows.kernel; ++i, row += rows.dilation) {
      LANEWISE_ROLLED
      for (int j = 0, column = columns.origin(x); j < columns.kernel; ++j, column += columns.dilation) {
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
