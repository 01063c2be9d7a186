// QuantizedResize on bytes.

#include "kernels/int8/resize.h"

#include "backends/simd/int8/compilers.h"
#include "backends/simd/int8/stored_bytes.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "ops/quantized/pooling.h"

namespace lanewise::simd_int8 {
namespace {

std::vector<int8::Between> positions_along(const OpCall& call, int axis) {
  const auto step = static_cast<uint32_t>(call.input(0).shape.strides()[axis]);
  const bool is_fixed_point = call.input(0).type != ElementType::kUint8;
  std::vector<int8::Between> positions;
  for (const BilinearTap& tap : bilinear_taps(call, axis)) {
    positions.push_back(
        {tap.lower * step, tap.upper * step, is_fixed_point ? static_cast<float>(tap.weight) / 1024 : tap.fraction});
  }
  return positions;
}

/// The last two input rows that a thread has interpolated along x. Enlarging uses each for several output rows.
class RowCache {
 public:
  RowCache(const int8::ResizeRow& row, float* first, float* second) : row_(row), reals_{first, second} {}

  /// Never evicts `kept`.
  const float* interpolated(const uint8_t* input, const uint8_t* kept) {
    if (input == inputs_[0] || input == inputs_[1]) return reals_[input == inputs_[0] ? 0 : 1];
    const int slot = inputs_[0] == kept ? 1 : 0;
    inputs_[slot] = input;
    int8::interpolate_columns(row_, input, reals_[slot]);
    return reals_[slot];
  }

 private:
  const int8::ResizeRow& row_;
  float* reals_[2];
  const uint8_t* inputs_[2] = {};
};

class Resize {
 public:
  Resize(const OpCall& call, bool exact, int threads)
      : rows_(positions_along(call, 1)),
        columns_(positions_along(call, 2)),
        exact_(exact),
        image_size_(static_cast<size_t>(call.input(0).shape.count(1, 4))),
        row_size_(static_cast<size_t>(call.output().shape.count(2, 4))),
        split_(WorkSplit::of(call.output().count() / row_size_, 3 * static_cast<double>(row_size_), threads)) {}

  int64_t scratch_bytes() const { return exact_ ? 0 : static_cast<int64_t>(cached_size()) * 2 * 4 * split_.threads; }

  void run(const RunContext& context) const {
    const Tensor& input = context.call.input(0);
    const int8::ResizeRow row{columns_, row_size_ / columns_.size(), unsigned_flip(input.type)};
    split_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      float* own = exact_ ? nullptr : reinterpret_cast<float*>(context.scratch) + cached_size() * 2 * thread.index;
      RowCache cache(row, own, exact_ ? nullptr : own + cached_size());
      for (size_t item = begin; item < end; ++item) {
        const uint8_t* image = input.as<uint8_t>() + item / rows_.size() * image_size_;
        const int8::Between& between = rows_[item % rows_.size()];
        uint8_t* output = context.call.output().as<uint8_t>() + item * row_size_;
        if (exact_) {
          int8::interpolate_exactly(row, image, between, output);
          continue;
        }
        const float* lower = cache.interpolated(image + between.lower, image + between.upper);
        const float* upper = cache.interpolated(image + between.upper, image + between.lower);
        int8::interpolate_rows(row, lower, upper, between.fraction, output);
      }
    });
  }

 private:
  size_t cached_size() const { return round_up<size_t>(row_size_, 16) + 16; }

  std::vector<int8::Between> rows_;
  std::vector<int8::Between> columns_;
  bool exact_;
  size_t image_size_;
  size_t row_size_;
  WorkSplit split_;
};

}  // namespace

KernelPtr compile_resize(const KernelRequest& request) {
  return kernel_of([exact = request.settings.exact_rounding](const OpCall& call, int threads) {
    const auto resize = std::make_shared<Resize>(call, exact, threads);
    return Task{.name = "resize_bilinear_i8",
                .run = [resize](const RunContext& context) { resize->run(context); },
                .scratch_bytes = resize->scratch_bytes()};
  });
}

}  // namespace lanewise::simd_int8
