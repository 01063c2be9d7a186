#include "kernels/int8/gemm.h"

#include <doctest/doctest.h>

#include <cmath>

#include "kernels/int8/fitting.h"
#include "kernels/int8/rounding.h"
#include "kernels/int8/row_sums.h"
#include "kernels/int8/runnable.h"
#include "kernels/int8/short_sums.h"
#include "kernels/tester.h"

namespace lanewise::kernels::tester {
namespace {

using int8::Dot;

struct Sizes {
  size_t rows;
  size_t columns;
  size_t segments;
  size_t length;
};

/// Random operands, brought into the form that a kernel reads.
class Product {
 public:
  /// Activations lie within `reach` of their centre. Many weights are the lowest, so that some need extra steps.
  Product(Random& random, const int8::GemmKernel& kernel, Sizes sizes, int reach)
      : layout_{&kernel, sizes.columns, sizes.segments, sizes.length},
        rows_(sizes.rows),
        padded_(round_up(sizes.columns, kernel.panel_columns)),
        order_(sizes.segments == 1 && random.flip() ? int8::WeightOrder::kByDepth : int8::WeightOrder::kByColumn),
        center_(random.between(0, UINT8_MAX)),
        activations_(sizes.rows * layout_.depth()),
        weights_(random.integers<int8_t>(sizes.columns * layout_.depth(), INT8_MIN, INT8_MAX)),
        offsets_(random.integers<int32_t>(padded_, kernel.dot == Dot::kPairs ? 0 : -9, 0)),
        bias_(random.integers<int32_t>(sizes.columns, -5000, 5000)),
        staged_(activations_.size() * int8::staged_size(kernel.dot) + int8::kStagingSlack),
        panels_(static_cast<size_t>(layout_.bytes())),
        steps_(panels_.size() / 4),
        bounds_(padded_ / 4 + 1),
        tables_(padded_ / 8 * int8::ShortSumTable::of(layout_).bytes()),
        norms_(ceil_div(sizes.rows, kernel.tile_rows) * int8::ShortSumTable::of(layout_).list_length()) {
    for (uint8_t& value : activations_) value = std::clamp(center_ + random.between(-reach, reach), 0, 255);
    for (size_t i = 0; i < weights_.size(); i += random.size(1, 4)) weights_[i] = INT8_MIN;
    stage_rows();
    pack_weights();
  }

  const int8::GemmCall& call() const { return call_; }
  size_t padded_columns() const { return padded_; }

  void offer_short_sums() {
    const size_t bytes = int8::ShortSumTable::of(layout_).bytes();
    for (size_t panel = 0; panel < padded_ / 8; ++panel) {
      int8::tabulate_panel(layout_, &panels_[panel * layout_.panel_bytes()], &tables_[panel * bytes]);
    }
    int8::measure_rows(call_.rows, layout_.kernel->tile_rows, center_, norms_.data());
    call_.short_sums = {tables_.data(), norms_.data(), static_cast<uint8_t>(center_)};
  }

  int32_t row_sum(size_t row) const {
    int32_t sum = 0;
    for (size_t k = 0; k < layout_.depth(); ++k) sum += activations_[row * layout_.depth() + k];
    return sum;
  }

  int32_t sum(size_t row, size_t column) const {
    const size_t depth = layout_.depth();
    const int lowering = int8::flip_of(layout_.kernel->dot);
    int32_t sum = bias_[column];
    for (size_t k = 0; k < depth; ++k)
      sum += (activations_[row * depth + k] - lowering) * (weight(k, column) + offsets_[column]);
    return sum;
  }

 private:
  int32_t weight(size_t k, size_t column) const {
    return weights_[order_ == int8::WeightOrder::kByDepth ? k * layout_.columns + column
                                                          : column * layout_.depth() + k];
  }

  void stage_rows() {
    const Dot dot = layout_.kernel->dot;
    const size_t size = int8::staged_size(dot);
    const auto rows = static_cast<int>(rows_);
    const auto depth = static_cast<int>(layout_.depth());
    int8::stage_band(dot, {activations_.data(), rows, depth, 0, 0, rows, depth}, int8::flip_of(dot), staged_.data());
    for (size_t row = 0; row < rows_; ++row) row_offsets_.push_back(row * layout_.depth() * size);
    for (size_t i = 0; i < layout_.segments; ++i) segment_offsets_.push_back(i * layout_.segment_length * size);
    call_.rows = {staged_.data(), row_offsets_.data(), rows_, segment_offsets_, layout_.segment_length * size};
  }

  void pack_weights() {
    const Guarded<int32_t> column_sums(padded_);
    int8::pack_panels(layout_, reinterpret_cast<uint8_t*>(weights_.data()), order_, 0, panels_.data(),
                      column_sums.data());
    Comparison check;
    for (size_t column = 0; column < layout_.columns; ++column) {
      int32_t sum = 0;
      for (size_t k = 0; k < layout_.depth(); ++k) sum += weight(k, column);
      check(column_sums[column], sum);
    }
    call_.panels = panels_.data();
    call_.panel_bytes = layout_.panel_bytes();
    call_.columns = layout_.columns;
    call_.bias = bias_.data();
    if (layout_.kernel->dot == Dot::kPairs) return;
    int8::ExtraSteps extras{steps_.data(), steps_.size()};
    bounds_[0] = 0;
    for (size_t column = 0; column < padded_; column += 8) {
      check(int8::fit_panel(layout_, &panels_[column / 8 * layout_.panel_bytes()],
                            std::min<size_t>(layout_.columns - column, 8), &offsets_[column], extras,
                            &bounds_[1 + column / 4]),
            true);
    }
    check(layout_.kernel->dot == Dot::kSignedQuads && int8::has_extreme_pair(panels_.data(), panels_.size()), false);
    call_.extra_steps = steps_.data();
    call_.extra_bounds = bounds_.data();
  }

  int8::PanelLayout layout_;
  size_t rows_;
  size_t padded_;
  int8::WeightOrder order_;
  int center_;
  Guarded<uint8_t> activations_;
  Guarded<int8_t> weights_;
  Guarded<int32_t> offsets_;
  Guarded<int32_t> bias_;
  Guarded<uint8_t> staged_;
  Guarded<int8_t> panels_;
  Guarded<int8::ExtraStep> steps_;
  Guarded<uint32_t> bounds_;
  Guarded<std::byte> tables_;
  Guarded<int32_t> norms_;
  std::vector<uint32_t> row_offsets_;
  std::vector<uint32_t> segment_offsets_;
  int8::GemmCall call_;
};

/// Checks each of the three forms of output.
void check_outputs(Random& random, const int8::GemmKernel& kernel, const Product& product) {
  int8::GemmCall call = product.call();
  const size_t rows = call.rows.count;
  const size_t columns = call.columns;
  const Guarded<int32_t> row_terms = random.integers<int32_t>(rows, -999, 999);
  if (kernel.dot != Dot::kBoundedQuads && random.flip()) call.row_terms = row_terms.data();
  const auto multiply_into = [&]<class T>(const Guarded<T>& output, size_t stride) {
    call.output = output.data();
    call.output_stride = stride * sizeof(T);
    kernel.multiply(call);
  };
  const Guarded<int32_t> sums(round_up(rows, kernel.tile_rows) * product.padded_columns());
  multiply_into(sums, product.padded_columns());

  const size_t stride = columns + random.size(0, 2);
  const Guarded<float> scales = random.reals(columns, 0, 0.004F);
  const Guarded<float> row_scales = random.reals(rows);
  const Guarded<float> bias = random.reals(columns);
  const Guarded<float> reals((rows - 1) * stride + columns);
  const int8::RealScaling scaling{
      row_scales.data(),           random.size(0, 1), scales.data(), bias.data(), random.flip() ? -9 : -INFINITY,
      random.flip() ? 9 : INFINITY};
  call.reals = scaling;
  multiply_into(reals, stride);
  const Guarded<uint8_t> bytes(reals.size());
  call.reals = {};
  call.scales = scales.data();
  call.range = random_range(random);
  multiply_into(bytes, stride);

  Comparison check;
  for (size_t i = 0; i < reals.size(); ++i) {
    const size_t row = i / stride;
    const size_t column = i % stride;
    if (column >= columns) {
      check(reals.is_untouched(i) && bytes.is_untouched(i), true);
      continue;
    }
    const int32_t sum = product.sum(row, column) + (call.row_terms ? row_terms[row] : 0);
    check(sums[row * product.padded_columns() + column], sum);
    const float real = static_cast<float>(sum) * (row_scales[row * scaling.row_step] * scales[column]) + bias[column];
    check(reals[i], std::clamp(real, scaling.min, scaling.max));
    check(bytes[i], stored(static_cast<float>(sum) * scales[column], call.range));
  }
}

TEST_CASE("each int8 tile multiplies any count of rows, columns and terms, and writes only its output") {
  for (const int8::GemmKernel& kernel : int8::gemm_kernels()) {
    if (!can_run(kernel.dot)) continue;
    Random random(1);
    for (size_t rows = 1; rows <= 2 * kernel.tile_rows; ++rows) {
      for (size_t columns = 1; columns <= (rows == 1 ? 41 : 17); ++columns) {
        const Sizes sizes{rows, columns, random.size(1, 3), random.size(1, 19)};
        INFO(kernel.name, ": ", rows, " rows, ", columns, " columns, ", sizes.segments, " times ", sizes.length);
        const Product product(random, kernel, sizes, UINT8_MAX);
        check_outputs(random, kernel, product);
        const Guarded<int32_t> row_sums(round_up<size_t>(rows, 4));
        int8::sum_rows(product.call().rows, int8::flip_of(kernel.dot), -3, row_sums.data());
        Comparison check;
        for (size_t row = 0; row < rows; ++row) check(row_sums[row], -3 * product.row_sum(row));
      }
    }
  }
}

int short_sum_calls = 0;
int full_calls = 0;

const int8::GemmKernel& bounded_kernel() { return int8::gemm_kernels().back(); }

TEST_CASE("16-bit sums take the tiles that are within their bound, at any length of a block") {
  if (!can_run(Dot::kBoundedQuads)) return;
  int8::GemmKernel counted = bounded_kernel();
  REQUIRE(counted.dot == Dot::kBoundedQuads);
  counted.short_sum_tiles = [](const int8::GemmCall& call) {
    ++short_sum_calls;
    bounded_kernel().short_sum_tiles(call);
  };
  counted.full_tiles = [](const int8::GemmCall& call) {
    ++full_calls;
    bounded_kernel().full_tiles(call);
  };
  Random random(2);
  for (size_t length = 1; length <= 135; ++length) {
    CAPTURE(length);
    const Sizes sizes{random.size(4, 11), random.size(1, 25), random.size(1, 2), length};
    Product product(random, counted, sizes, random.between(5, 30));
    product.offer_short_sums();
    check_outputs(random, counted, product);
  }
  CHECK(short_sum_calls > 100);
  CHECK(full_calls > 100);
}

TEST_CASE("a band is staged with its padding, wherever it lies") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    int8::Band band{.image_rows = random.between(1, 3),
                    .image_row_length = random.between(1, 40),
                    .top = random.between(-2, 2),
                    .left = random.between(-20, 20),
                    .rows = random.between(1, 4),
                    .row_length = random.between(1, 50),
                    .padding = 7};
    const Guarded<uint8_t> image = random.bytes(static_cast<size_t>(band.image_rows) * band.image_row_length);
    band.image = image.data();
    const Dot dot = seed % 2 == 0 ? Dot::kPairs : Dot::kUnsignedQuads;
    const size_t size = int8::staged_size(dot);
    const uint8_t flip = random_flip(random);
    const Guarded<uint8_t> staged(size * band.rows * band.row_length + int8::kStagingSlack);
    int8::stage_band(dot, band, flip, staged.data());
    Comparison check;
    for (int i = 0; i < band.rows * band.row_length; ++i) {
      const int y = band.top + i / band.row_length;
      const int x = band.left + i % band.row_length;
      const bool is_inside = y >= 0 && y < band.image_rows && x >= 0 && x < band.image_row_length;
      check(staged[size * i] + (size == 2 ? 256 * staged[size * i + 1] : 0),
            (is_inside ? image[y * band.image_row_length + x] : band.padding) ^ flip);
    }
  }
}

}  // namespace
}  // namespace lanewise::kernels::tester
