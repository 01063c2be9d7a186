#include "kernels/ranking.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/interrupt.h"
#include "kernels/copy.h"
#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

/// Up to this many, moving items aside one by one is quicker than counting digits.
constexpr size_t kMostInserted = 64;

/// Makes the `Ranked::key` of four elements. The same instructions serve every order.
class Keys {
 public:
  LANEWISE_INLINE explicit Keys(Order order)
      : kept_bits_(order.is_float ? INT32_MAX : -1),
        largest_number_(order.is_float ? 0x7f800000 : INT32_MAX),
        flip_(order.largest_first ? -1 : 0) {}

  LANEWISE_INLINE I32x4 operator()(const int32_t* elements) const {
    const I32x4 bits = load(elements);
    const I32x4 magnitude = bits & kept_bits_;
    const I32x4 is_nan = xsimd::bitwise_cast(magnitude > largest_number_);
    const I32x4 is_negative = (bits ^ magnitude) >> 31;
    return ((((magnitude ^ is_negative) - is_negative) | is_nan) ^ xsimd::bitwise_andnot(is_nan, kept_bits_)) ^ flip_;
  }

 private:
  I32x4 kept_bits_;
  I32x4 largest_number_;
  I32x4 flip_;
};

LANEWISE_INLINE uint32_t lanes_of(I32x4::batch_bool_type mask) { return static_cast<uint32_t>(mask.mask()); }

/// The bits of the lanes that lie within the line, which has `left` more elements.
LANEWISE_INLINE uint32_t lanes_within(size_t left) { return left < 4 ? (1U << left) - 1 : 15; }

/// Puts `item` among the sorted ones before `place`, which it overwrites.
LANEWISE_INLINE void insert(Ranked* items, size_t place, Ranked item) {
  LANEWISE_ROLLED for (; place > 0 && items[place - 1].key > item.key; --place) items[place] = items[place - 1];
  items[place] = item;
}

/// The key of the worst of `count` groups' best elements. At least `count` elements are no worse.
int32_t bound_from_groups(Order order, const int32_t* elements, size_t length, size_t count) {
  const Keys keys(order);
  // Twice as many groups as needed give a far closer bound.
  const size_t vectors = std::min((2 * count + 3) / 4, length / 4);
  int32_t best[2 * kMostInserted];
  LANEWISE_ROLLED for (size_t v = 0; v < vectors; ++v) {
    I32x4 least(INT32_MAX);
    LANEWISE_ROLLED for (size_t i = 4 * v; i + 4 <= length; i += 4 * vectors) least =
        xsimd::min(least, keys(elements + i));
    store(best + 4 * v, least);
  }
  // The least of them that at least `count` of them do not exceed, found without a branch on their values.
  I32x4 bound(INT32_MAX);
  LANEWISE_ROLLED for (size_t v = 0; v < vectors; ++v) {
    const I32x4 candidates = load(best + 4 * v);
    I32x4 not_above(static_cast<int32_t>(4 * vectors));
    LANEWISE_ROLLED for (size_t i = 0; i < 4 * vectors; ++i) not_above +=
        xsimd::bitwise_cast(I32x4(best[i]) > candidates);
    bound = xsimd::select(not_above < I32x4(static_cast<int32_t>(count)), bound, xsimd::min(bound, candidates));
  }
  return xsimd::reduce_min(bound);
}

}  // namespace

void sort_ranked(Ranked* items, size_t count, Ranked* spare) {
  if (count <= kMostInserted) {
    LANEWISE_ROLLED for (size_t i = 1; i < count; ++i) insert(items, i, items[i]);
    return;
  }
  // Four passes, each by one byte, end where they began.
  LANEWISE_ROLLED for (int shift = 0; shift < 32; shift += 8, std::swap(items, spare)) {
    count_steps(count / 4);
    const auto digit = [shift](Ranked item) { return static_cast<uint32_t>(item.key ^ INT32_MIN) >> shift & 255; };
    uint32_t starts[256];
    zero_bytes(starts, sizeof starts);
    LANEWISE_ROLLED for (size_t i = 0; i < count; ++i) starts[digit(items[i])] += 1;
    LANEWISE_ROLLED for (uint32_t i = 0, total = 0; i < 256; ++i) total += std::exchange(starts[i], total);
    LANEWISE_ROLLED for (size_t i = 0; i < count; ++i) spare[starts[digit(items[i])]++] = items[i];
  }
}

void rank_first(Order order, const void* elements, size_t length, size_t count, Ranked* room) {
  const auto* line = static_cast<const int32_t*>(elements);
  const Keys keys(order);
  const size_t capacity = ranking_room(length, count) / 2;
  // Only elements within the bound are gathered. Whenever the room is full, the best of them give a closer one.
  I32x4 bound(count <= kMostInserted && length >= 4 * count ? bound_from_groups(order, line, length, count)
                                                            : INT32_MAX);
  size_t gathered = 0;
  LANEWISE_ROLLED for (size_t first = 0; first < length; first += 4) {
    const I32x4 four = keys(line + first);
    uint32_t lanes = lanes_of(four > bound) ^ 15;
    if (lanes == 0) [[likely]] {
      continue;
    }
    int32_t listed[4];
    store(listed, four);
    LANEWISE_ROLLED for (lanes &= lanes_within(length - first); lanes != 0; lanes &= lanes - 1) {
      if (gathered == capacity) {
        sort_ranked(room, gathered, room + capacity);
        gathered = count;
        // A later element that ties with the last one that is kept loses to it.
        bound = I32x4(std::max(room[count - 1].key, INT32_MIN + 1) - 1);
      }
      const int lane = std::countr_zero(lanes);
      room[gathered++] = {listed[lane], static_cast<int32_t>(first) + lane};
    }
  }
  sort_ranked(room, gathered, room + capacity);
}

void find_in_rows(const ExtremeSearch& search, const void* elements, size_t rows, int64_t* positions) {
  const auto [order, takes_last, length] = search;
  const Keys keys(order);
  const auto* line = static_cast<const int32_t*>(elements);
  // A long line is searched a piece at a time for its best key, and only the piece that holds that is read again.
  constexpr size_t kPiece = 256;
  LANEWISE_ROLLED for (; rows > 0; --rows, line += length) {
    int32_t best = INT32_MAX;
    size_t best_piece = 0;
    LANEWISE_ROLLED for (size_t piece = 0; piece < length; piece += kPiece) {
      const size_t end = std::min(piece + kPiece, length);
      I32x4 least(INT32_MAX);
      size_t i = piece;
      LANEWISE_ROLLED for (; i + 4 < end; i += 4) least = xsimd::min(least, keys(line + i));
      const auto is_within = I32x4(0, 1, 2, 3) < I32x4(static_cast<int32_t>(end - i));
      const int32_t key = xsimd::reduce_min(xsimd::select(is_within, xsimd::min(least, keys(line + i)), least));
      if (key < best || (takes_last && key == best)) best_piece = piece;
      best = std::min(best, key);
    }
    size_t found = 0;
    LANEWISE_ROLLED for (size_t i = best_piece; i < std::min(best_piece + kPiece, length); i += 4) {
      const uint32_t lanes = lanes_of(keys(line + i) == I32x4(best)) & lanes_within(length - i);
      if (lanes == 0) continue;
      found = i + (takes_last ? std::bit_width(lanes) - 1 : std::countr_zero(lanes));
      if (!takes_last) break;
    }
    *positions++ = static_cast<int64_t>(found);
  }
}

void find_in_columns(const ExtremeSearch& search, const void* elements, size_t columns, size_t stride,
                     int64_t* positions) {
  const Keys keys(search.order);
  constexpr size_t kStrip = 256;
  LANEWISE_ROLLED for (size_t first = 0; first < columns; first += kStrip) {
    const size_t width = std::min(kStrip, columns - first);
    int32_t best[kStrip];
    int32_t places[kStrip];
    LANEWISE_ROLLED for (size_t step = 0; step < search.length; ++step) {
      const size_t row = search.takes_last ? search.length - 1 - step : step;
      const int32_t* line = static_cast<const int32_t*>(elements) + row * stride + first;
      const I32x4 place(static_cast<int32_t>(row));
      LANEWISE_ROLLED for (size_t i = 0; i < width; i += 4) {
        const I32x4 key = keys(line + i);
        store(places + i, step == 0 ? place : xsimd::select(key < load(best + i), place, load(places + i)));
        store(best + i, step == 0 ? key : xsimd::min(key, load(best + i)));
      }
    }
    LANEWISE_ROLLED for (size_t i = 0; i < width; ++i) positions[first + i] = places[i];
  }
}

}  // namespace lanewise::kernels
