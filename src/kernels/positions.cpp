#include "kernels/positions.h"

#include <algorithm>
#include <bit>

#include "kernels/copy.h"
#include "kernels/element_functions.h"

namespace lanewise::kernels {
namespace {

template <class Index>
bool add_indices_of(const AxisIndices& axis, size_t count, int32_t* positions) {
  const auto* index = static_cast<const Index*>(axis.data);
  const auto [data, is_wide, step, size, stride] = axis;
  if constexpr (sizeof(Index) == 8) {
    const I32x4 sizes(static_cast<int32_t>(size));
    const I32x4 strides(static_cast<int32_t>(stride));
    I32x4 stray_bits(0);
    Vector<uint32_t> furthest(0);
    LANEWISE_ROLLED for (; step == 1 && count >= 4; count -= 4, index += 4, positions += 4) {
      const I32x4 first = xsimd::bitwise_cast<int32_t>(load(index));
      const I32x4 second = xsimd::bitwise_cast<int32_t>(load(index + 2));
      const I32x4 low = xsimd::zip_lo(xsimd::zip_lo(first, second), xsimd::zip_hi(first, second));
      const I32x4 high = xsimd::zip_hi(xsimd::zip_lo(first, second), xsimd::zip_hi(first, second));
      const I32x4 place = low + (sizes & high);
      stray_bits |= high ^ (low >> 31);
      furthest = xsimd::max(furthest, xsimd::bitwise_cast<uint32_t>(place));
      store(positions, load(positions) + place * strides);
    }
    const bool took_some = index != data;
    if (took_some && (xsimd::any(stray_bits != I32x4(0)) || xsimd::reduce_max(furthest) >= size)) return false;
  }
  LANEWISE_ROLLED for (; count > 0; --count, index += step, ++positions) {
    auto place = static_cast<std::make_unsigned_t<Index>>(*index);
    if (place >= size) [[unlikely]] {
      place += size;
      if (place >= size) return false;
    }
    *positions += static_cast<int32_t>(static_cast<size_t>(place) * stride);
  }
  return true;
}

template <class T, T (*Combine)(T, T)>
void scatter_by(const std::byte* from, const int32_t* positions, size_t count, size_t item_size, std::byte* to) {
  const auto* update = reinterpret_cast<const T*>(from);
  if (item_size == sizeof(T)) {
    LANEWISE_ROLLED for (size_t i = 0; i < count; ++i) {
      T& target = reinterpret_cast<T*>(to)[positions[i]];
      target = Combine(target, update[i]);
    }
    return;
  }
  LANEWISE_ROLLED for (size_t i = 0; i < count; ++i) {
    auto* target = reinterpret_cast<T*>(to + positions[i] * item_size);
    LANEWISE_ROLLED for (const T* end = moved(update, item_size); update < end; ++update, ++target) {
      *target = Combine(*target, *update);
    }
  }
}

}  // namespace

void list_positions(const PositionGrid& grid, size_t first, size_t count, int32_t* positions) {
  const size_t width = grid.sizes[0];
  const auto step = static_cast<int32_t>(grid.strides[0]);
  size_t place[limits::kMaxRank] = {first % width};
  size_t row_start = 0;
  LANEWISE_ROLLED for (size_t axis = 1; axis < grid.rank; ++axis) {
    first /= grid.sizes[axis - 1];
    place[axis] = first % grid.sizes[axis];
    row_start += place[axis] * grid.strides[axis];
  }
  LANEWISE_ROLLED for (size_t column = place[0]; count > 0; column = 0) {
    size_t left = std::min(width - column, count);
    count -= left;
    I32x4 next = I32x4(static_cast<int32_t>(row_start + column * step)) + I32x4(0, 1, 2, 3) * I32x4(step);
    LANEWISE_ROLLED for (; left >= 4; left -= 4, positions += 4, next += I32x4(step) << 2) store(positions, next);
    LANEWISE_ROLLED for (size_t position = next.get(0); left > 0; --left, position += step) {
      *positions++ = static_cast<int32_t>(position);
    }
    LANEWISE_ROLLED for (size_t axis = 1; axis < grid.rank; ++axis) {
      row_start += grid.strides[axis];
      if (++place[axis] < grid.sizes[axis]) break;
      row_start -= grid.strides[axis] * grid.sizes[axis];
      place[axis] = 0;
    }
  }
}

bool add_indices(const AxisIndices& indices, size_t count, int32_t* positions) {
  return (indices.is_wide ? add_indices_of<int64_t> : add_indices_of<int32_t>)(indices, count, positions);
}

void scatter_items(const std::byte* from, const int32_t* positions, size_t count, size_t item_size, std::byte* to) {
  if (item_size == 4) {
    LANEWISE_ROLLED for (size_t i = 0; i < count; ++i) std::memcpy(to + positions[i] * size_t{4}, from + i * 4, 4);
    return;
  }
  LANEWISE_ROLLED for (size_t i = 0; i < count; ++i) {
    copy_bytes(from + i * item_size, to + positions[i] * item_size, item_size);
  }
}

template <class T>
const Scatter ReducingScatter<T>::kAdd = scatter_by<T, ElementFunctions<T>::add>;
template <class T>
const Scatter ReducingScatter<T>::kMul = scatter_by<T, ElementFunctions<T>::multiply>;
template <class T>
const Scatter ReducingScatter<T>::kMax = scatter_by<T, ElementFunctions<T>::maximum>;
template <class T>
const Scatter ReducingScatter<T>::kMin = scatter_by<T, ElementFunctions<T>::minimum>;

template struct ReducingScatter<float>;
template struct ReducingScatter<int32_t>;
template struct ReducingScatter<int64_t>;

size_t find_flags(const uint8_t* flags, size_t count, int32_t* positions) {
  size_t found = 0;
  LANEWISE_ROLLED for (size_t first = 0; first < count; first += 16) {
    auto bits = static_cast<uint32_t>((load(flags + first) != Vector<uint8_t>(0)).mask());
    if (count - first < 16) bits &= (1U << (count - first)) - 1;
    if (!positions) {
      found += std::popcount(bits);
      continue;
    }
    LANEWISE_ROLLED for (; bits != 0; bits &= bits - 1) {
      positions[found++] = static_cast<int32_t>(first) + std::countr_zero(bits);
    }
  }
  return found;
}

}  // namespace lanewise::kernels
