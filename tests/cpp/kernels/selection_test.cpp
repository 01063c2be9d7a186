#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/f32/boxes.h"
#include "kernels/positions.h"
#include "kernels/ranking.h"
#include "kernels/running_sums.h"
#include "kernels/tester.h"

using namespace lanewise::kernels;
using namespace lanewise::kernels::tester;

namespace {

/// The bits of floats or integers with many ties, and the ends of their ranges.
Guarded<int32_t> elements_for(Order order, size_t count, Random& random) {
  constexpr float kEdges[] = {0, -0.0F, INFINITY, -INFINITY, NAN, -NAN};
  const int spread = random.flip() ? 3 : 100000;
  Guarded<int32_t> elements = random.integers<int32_t>(count, -spread, spread);
  for (int32_t& bits : elements) {
    const bool is_edge = random.between(0, 3 * spread) == 0;
    if (order.is_float) bits = std::bit_cast<int32_t>(is_edge ? kEdges[random.size(0, 5)] : static_cast<float>(bits));
    if (!order.is_float && is_edge) bits = random.flip() ? INT32_MIN : INT32_MAX;
  }
  return elements;
}

bool comes_before(Order order, int32_t a, int32_t b) {
  if (order.largest_first) std::swap(a, b);
  if (!order.is_float) return a < b;
  const auto x = std::bit_cast<float>(a);
  const auto y = std::bit_cast<float>(b);
  return !std::isnan(x) && (std::isnan(y) || x < y);
}

}  // namespace

TEST_CASE("rank_first gives the start of a stable sort") {
  Random random(0);
  Comparison check;
  for (int round = 0; round < 400; ++round) {
    const Order order{random.flip(), random.flip()};
    const size_t length = random.size(1, round % 4 == 0 ? 1500 : 40);
    const size_t count = random.size(1, random.flip() ? length : std::min<size_t>(length, 80));
    const Guarded<int32_t> elements = elements_for(order, length, random);
    const Guarded<Ranked> room(ranking_room(length, count));
    rank_first(order, elements.data(), length, count, room.data());
    std::vector<int> expected(length);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, [&](int a, int b) { return comes_before(order, elements[a], elements[b]); });
    for (size_t i = 0; i < count; ++i) check(room[i].position, expected[i]);
  }
}

TEST_CASE("the searches along rows and columns find the first or the last extreme") {
  Random random(1);
  Comparison check;
  for (int round = 0; round < 300; ++round) {
    const ExtremeSearch search{
        {random.flip(), random.flip()}, random.flip(), random.size(1, round % 8 == 0 ? 700 : 12)};
    const size_t lines = random.size(1, round % 8 == 1 ? 300 : 6);
    const Guarded<int32_t> elements = elements_for(search.order, lines * search.length, random);
    for (const bool by_rows : {true, false}) {
      const Guarded<int64_t> found(lines);
      by_rows ? find_in_rows(search, elements.data(), lines, found.data())
              : find_in_columns(search, elements.data(), lines, lines, found.data());
      for (size_t line = 0; line < lines; ++line) {
        const auto at = [&](size_t i) { return elements[by_rows ? line * search.length + i : i * lines + line]; };
        size_t best = 0;
        for (size_t i = 1; i < search.length; ++i) {
          if (search.takes_last ? !comes_before(search.order, at(best), at(i))
                                : comes_before(search.order, at(i), at(best)))
            best = i;
        }
        check(static_cast<double>(found[line]), static_cast<double>(best));
      }
    }
  }
}

TEST_CASE("positions follow the grid and the indices, and an index out of range is noticed") {
  Random random(2);
  Comparison check;
  for (int round = 0; round < 100; ++round) {
    const PositionGrid grid{3, {random.size(1, 11), random.size(1, 3), 4}, {random.size(0, 2), 100, 1000}};
    const size_t total = grid.sizes[0] * grid.sizes[1] * 4;
    const size_t first = random.size(0, total - 1);
    const size_t count = random.size(1, total - first);
    const Guarded<int32_t> positions(count);
    const Guarded<int64_t> indices = random.integers<int64_t>(2 * count, -5, 4);
    list_positions(grid, first, count, positions.data());
    CHECK(add_indices({indices.data(), true, 2, 5, 10000}, count, positions.data()));
    for (size_t i = 0; i < count; ++i) {
      const size_t row = (first + i) / grid.sizes[0];
      const size_t start =
          (first + i) % grid.sizes[0] * grid.strides[0] + row % grid.sizes[1] * 100 + row / grid.sizes[1] * 1000;
      check(positions[i], static_cast<double>(start + (indices[2 * i] + 5) % 5 * 10000));
    }
  }
  for (const int64_t index : {int64_t{5}, int64_t{-6}, int64_t{1} << 32, INT64_MIN, INT64_MAX}) {
    for (size_t place = 0; place < 6; ++place) {
      int64_t indices[6] = {};
      int32_t positions[6] = {};
      indices[place] = index;
      CHECK_FALSE(add_indices({indices, true, 1, 5, 1}, 6, positions));
    }
  }
}

TEST_CASE("scatters write their items in order, and nothing else") {
  Random random(3);
  Comparison check;
  for (size_t item = 1; item < 12; ++item) {
    for (const bool adds : {false, true}) {
      const Guarded<int32_t> positions = random.integers<int32_t>(9, 0, 5);
      const Guarded<float> updates = random.reals(9 * item);
      const Guarded<float> out = random.reals(6 * item);
      std::vector<float> expected(out.begin(), out.end());
      for (size_t i = 0; i < updates.size(); ++i) {
        float& target = expected[positions[i / item] * item + i % item];
        target = (adds ? target : 0) + updates[i];
      }
      (adds ? ReducingScatter<float>::kAdd : scatter_items)(reinterpret_cast<std::byte*>(updates.data()),
                                                            positions.data(), 9, 4 * item,
                                                            reinterpret_cast<std::byte*>(out.data()));
      for (size_t i = 0; i < out.size(); ++i) check(out[i], expected[i]);
    }
  }
}

TEST_CASE("flags and scores are found at every length") {
  Random random(4);
  for (size_t count = 0; count < 50; ++count) {
    const Guarded<uint8_t> flags = random.integers<uint8_t>(count, 0, 1);
    const Guarded<float> scores(count);
    std::vector<int32_t> expected;
    for (size_t i = 0; i < count; ++i) {
      scores[i] = flags[i] != 0 ? 0.5F : random.flip() ? NAN : 0.25F;
      if (flags[i] != 0) expected.push_back(static_cast<int32_t>(i));
    }
    const Guarded<int32_t> of_flags(expected.size());
    const Guarded<int32_t> of_scores(expected.size());
    const Guarded<float> passed(expected.size());
    CHECK(find_flags(flags.data(), count, nullptr) == expected.size());
    find_flags(flags.data(), count, of_flags.data());
    CHECK(filter_scores(scores.data(), count, 0.5F, passed.data(), of_scores.data()) == expected.size());
    CHECK((std::ranges::equal(of_flags, expected) && std::ranges::equal(of_scores, expected)));
  }
}

TEST_CASE("a box overlaps one in any lane by its share of the union, and never an empty lane") {
  constexpr float kLow[] = {-1, -1};
  constexpr float kHigh[] = {1, 1};
  for (size_t lane = 0; lane < 8; ++lane) {
    BoxGroup groups[2] = {};
    CHECK_FALSE(overlaps_any(groups, 2, kLow, kHigh, -1));
    // It shares 1 of 4 + 4 - 1.
    groups[lane / 4].high[0][lane % 4] = groups[lane / 4].high[1][lane % 4] = 2;
    CHECK(overlaps_any(groups, 2, kLow, kHigh, 0.14F));
    CHECK_FALSE(overlaps_any(groups, 2, kLow, kHigh, 0.15F));
  }
}

TEST_CASE("running sums go down columns of any width") {
  Random random(5);
  Comparison check;
  for (size_t columns = 1; columns < 11; ++columns) {
    const size_t stride = columns + 1;
    const Guarded<float> input = random.reals(7 * stride);
    const Guarded<float> out(7 * stride);
    sum_down_columns<float>({input.data(), out.data(), 7, static_cast<ptrdiff_t>(stride), columns});
    CHECK(out.is_untouched(columns));
    for (size_t column = 0; column < columns; ++column) {
      double total = 0;
      for (size_t at = column; at < input.size(); at += stride) check(out[at], static_cast<float>(total += input[at]));
    }
  }
}
