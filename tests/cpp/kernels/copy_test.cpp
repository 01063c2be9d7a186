#include "kernels/copy.h"

#include <doctest/doctest.h>

#include "kernels/tester.h"

namespace lanewise::kernels::tester {
namespace {

std::byte* bytes_of(const Guarded<uint8_t>& buffer) { return reinterpret_cast<std::byte*>(buffer.data()); }

TEST_CASE("any count of bytes is copied, filled and zeroed") {
  Random random(1);
  for (size_t count = 1; count <= 4200; count += count < 150 ? 1 : 509) {
    CAPTURE(count);
    const size_t size = size_t{1} << random.size(0, 3);
    const Guarded<uint8_t> from = random.bytes(count + size);
    const Guarded<uint8_t> copied(count);
    const Guarded<uint8_t> zeroed(count);
    const Guarded<uint8_t> filled(count * size);
    copy_bytes(from.data() + size, copied.data(), count);
    zero_bytes(zeroed.data(), count);
    fill_bytes(from.data(), size, filled.data(), filled.size());
    Comparison check;
    for (size_t i = 0; i < count; ++i) check(copied[i], from[size + i]);
    for (const uint8_t byte : zeroed) check(byte, 0);
    for (size_t i = 0; i < filled.size(); ++i) check(filled[i], from[i % size]);
  }
}

TEST_CASE("grids of any items are copied, transposed and repeated") {
  for (unsigned seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const size_t size = seed % 5 == 4 ? random.size(1, 35) : size_t{1} << seed % 5;
    const size_t rows = random.size(1, 19);
    const size_t columns = random.size(1, size > 8 ? 3 : 19);
    // In items, from row to row and from column to column.
    const size_t layouts[][2] = {{columns, 1}, {1, rows}, {1, 0}, {0, 1}, {2 * columns, 2}};
    const auto [down, across] = layouts[seed / 5 % std::size(layouts)];
    const size_t stride = columns + random.size(0, 1);
    const Guarded<uint8_t> from = random.bytes(((rows - 1) * down + (columns - 1) * across + 1) * size);
    const Guarded<uint8_t> to(((rows - 1) * stride + columns) * size);
    const auto bytes = [&](size_t items) { return static_cast<ptrdiff_t>(items * size); };
    copy_grid({bytes_of(from), bytes(down), bytes(across), bytes_of(to), bytes(stride), bytes(1), rows, columns, size});
    Comparison check;
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t column = i / size % stride;
      if (column >= columns) {
        check(to.is_untouched(i), true);
      } else {
        check(to[i], from[(i / size / stride * down + column * across) * size + i % size]);
      }
    }
  }
}

TEST_CASE("items of any size are gathered") {
  constexpr int kItems = 5;
  Random random(2);
  for (size_t size = 1; size <= 70; ++size) {
    CAPTURE(size);
    const Guarded<uint8_t> from = random.bytes(kItems * size);
    const Guarded<int32_t> indices = random.integers<int32_t>(random.size(1, 9), 0, kItems - 1);
    const Guarded<uint8_t> to(indices.size() * size);
    gather_items(bytes_of(from), indices.data(), indices.size(), size, bytes_of(to));
    Comparison check;
    for (size_t i = 0; i < to.size(); ++i) check(to[i], from[indices[i / size] * size + i % size]);
  }
}

}  // namespace
}  // namespace lanewise::kernels::tester
