// Any convolution, as a matrix product whose rows are read from the image in place. Where windows reach into the
// padding, each thread first copies the few lines that it needs into a padded band.

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "backends/simd/window_axes.h"
#include "kernels/copy.h"
#include "kernels/fetch.h"

namespace lanewise {
namespace {

constexpr size_t kBandFloats = 24 << 10;

struct PackedGroups {
  size_t groups;
  /// Of one group.
  size_t depth;
  size_t columns;
  Buffer packed;
};

class DirectTask {
 public:
  DirectTask(const PackedGroups& weights, const OpCall& call, size_t tile_rows, int threads)
      : weights_(weights), channels_(call.input(0).shape.back()) {
    const Window window = resolve_window(call.attributes(), call.input(0).shape, kernel_of(call.input(1).shape));
    z_ = window_axis(window, 2);
    y_ = window_axis(window, 1);
    x_ = window_axis(window, 0);
    // A single line is cut into bands like any other image when it stands upright.
    if (y_.input == 1 && y_.output == 1 && y_.kernel == 1 && y_.padding == 0) std::swap(x_, y_);
    copies_ = x_.is_padded() || y_.is_padded() || z_.is_padded() || z_.kernel > 1;

    const size_t planes = call.input(0).shape[0] * z_.output;
    blocks_ = GemmBlocks::of(tile_rows, y_.output * x_.output, weights.depth, weights.columns, planes, threads);
    const int64_t line_floats =
        checked_mul(copies_ ? x_.span(x_.output) : static_cast<int64_t>(x_.input), static_cast<int64_t>(channels_));
    checked_byte_size(ElementType::kFloat32, {line_floats});
    line_floats_ = static_cast<size_t>(line_floats);
    choose_band(planes, threads);
    if (copies_) {
      const Shape band{static_cast<int64_t>(z_.kernel), y_.span(band_lines_), line_floats};
      thread_bytes_ = scratch_bytes_for(checked_byte_size(ElementType::kFloat32, band) / 4);
    }
    list_runs();
    column_blocks_ = ceil_div(weights.columns, blocks_.columns);
    blocks_.rows = band_lines_ * x_.output;
    split_ = WorkSplit::of(planes * bands_ * column_blocks_,
                           blocks_.cost(weights.depth) * static_cast<double>(weights.groups), threads);
  }

  int64_t scratch_bytes() const { return thread_bytes_ * split_.threads; }

  void operator()(const RunContext& context, kernels::GemmTile tile, const EpilogueRun& epilogue) const {
    split_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      auto* band = reinterpret_cast<float*>(context.scratch + thread_bytes_ * thread.index);
      const float* input = context.call.input(0).as<float>();
      ChainRun rest = epilogue.rest_run();
      for (size_t item = begin; item < end; ++item) {
        const size_t plane = item / column_blocks_ / bands_;
        const size_t line = item / column_blocks_ % bands_ * band_lines_;
        const size_t column = item % column_blocks_ * blocks_.columns;
        const size_t lines = std::min(band_lines_, y_.output - line);
        if (copies_ && (item == begin || column == 0)) copy_band(input, plane, line, lines, band);
        const size_t first_line =
            (plane / z_.output * z_.input + plane % z_.output * z_.stride) * y_.input + line * y_.stride;
        multiply_band(tile, copies_ ? band : input + first_line * line_floats_, (plane * y_.output + line) * x_.output,
                      lines * x_.output, column, epilogue, rest);
      }
    });
  }

 private:
  void choose_band(size_t planes, int threads) {
    size_t lines = ceil_div(blocks_.rows, x_.output);
    // Taller bands copy fewer lines twice.
    if (copies_) lines = std::max(lines, std::min<size_t>(kBandFloats / line_floats_ / y_.stride, 4 * y_.kernel));
    bands_ = ceil_div(y_.output, lines);
    if (threads > 1 && planes == 1 && bands_ > 1) bands_ = round_up<size_t>(bands_, threads);
    band_lines_ = ceil_div(y_.output, bands_);
    bands_ = ceil_div(y_.output, band_lines_);
  }

  /// Finds the longest runs of consecutive floats that a window divides into.
  void list_runs() {
    run_length_ = channels_ / weights_.groups;
    size_t x_runs = x_.kernel;
    size_t y_runs = y_.kernel;
    if (weights_.groups == 1 && (x_.dilation == 1 || x_runs == 1)) {
      run_length_ *= std::exchange(x_runs, 1);
      if (run_length_ == line_floats_ && y_.dilation == 1) run_length_ *= std::exchange(y_runs, 1);
    }
    const size_t plane_floats = static_cast<size_t>(y_.span(band_lines_)) * line_floats_;
    size_t previous_end = 0;
    for (size_t run = 0; run < z_.kernel * y_runs * x_runs; ++run) {
      const size_t start = run / x_runs / y_runs * plane_floats + run / x_runs % y_runs * y_.dilation * line_floats_ +
                           run % x_runs * x_.dilation * channels_;
      if (run > 0) jumps_.push_back(static_cast<ptrdiff_t>((start - previous_end) * sizeof(float)));
      previous_end = start + run_length_;
    }
    jumps_.push_back(0);
  }

  void copy_band(const float* input, size_t plane, size_t first_line, size_t lines, float* band) const {
    const int64_t width = x_.span(x_.output);
    const int64_t before = std::clamp<int64_t>(x_.padding, 0, width);
    const int64_t after = std::clamp<int64_t>(x_.padding + static_cast<int64_t>(x_.input), before, width);
    const size_t pixel_bytes = channels_ * sizeof(float);
    for (size_t k = 0; k < z_.kernel; ++k) {
      const int64_t z = z_.origin(plane % z_.output) + static_cast<int64_t>(k * z_.dilation);
      float* to = band + k * static_cast<size_t>(y_.span(band_lines_)) * line_floats_;
      const int64_t top = y_.origin(first_line);
      for (int64_t y = top; y < top + y_.span(lines); ++y, to += line_floats_) {
        if (z < 0 || z >= static_cast<int64_t>(z_.input) || y < 0 || y >= static_cast<int64_t>(y_.input) ||
            before == after) {
          kernels::zero_bytes(to, line_floats_ * sizeof(float));
          continue;
        }
        const size_t pixel = ((plane / z_.output * z_.input + z) * y_.input + y) * x_.input + (before - x_.padding);
        if (before > 0) kernels::zero_bytes(to, before * pixel_bytes);
        kernels::copy_bytes(input + pixel * channels_, to + before * channels_, (after - before) * pixel_bytes);
        if (after < width) kernels::zero_bytes(to + after * channels_, (width - after) * pixel_bytes);
      }
    }
  }

  void multiply_band(kernels::GemmTile tile, const float* source, size_t first_pixel, size_t pixels, size_t column,
                     const EpilogueRun& epilogue, ChainRun& rest) const {
    const size_t columns = weights_.columns;
    const size_t width = weights_.groups * columns;
    const size_t last_column = std::min(column + blocks_.columns, columns);
    const kernels::Patches patches{x_.output, y_.stride * line_floats_, jumps_.size(), run_length_, jumps_.data()};
    for (size_t group = 0; group < weights_.groups; ++group) {
      const size_t offset = first_pixel * width + group * columns;
      kernels::gemm(tile,
                    {.a = source + group * (channels_ / weights_.groups),
                     .a_stride = x_.stride * channels_,
                     .rows = pixels,
                     .depth = weights_.depth,
                     .packed = weights_.packed.as<float>() + group * kernels::packed_floats(weights_.depth, columns),
                     .first_column = column,
                     .last_column = last_column,
                     .out = epilogue.out + offset,
                     .out_stride = width,
                     .residual = epilogue.residual ? epilogue.residual + offset : nullptr,
                     .residual_stride = width,
                     .min = epilogue.min,
                     .max = epilogue.max,
                     .patches = &patches,
                     .fetches = kernels::pays_to_fetch(pixels, weights_.packed.size(), first_pixel == 0)});
    }
    // Each pixel is a row for each group.
    rest.apply(first_pixel * weights_.groups, pixels * weights_.groups, column, last_column, columns);
  }

  const PackedGroups& weights_;
  size_t channels_;
  WindowAxis z_;
  WindowAxis y_;
  WindowAxis x_;
  bool copies_ = false;
  /// Of the band, or of the input where that is read in place.
  size_t line_floats_ = 0;
  size_t band_lines_ = 0;
  size_t bands_ = 0;
  size_t run_length_ = 0;
  std::vector<ptrdiff_t> jumps_;
  GemmBlocks blocks_;
  size_t column_blocks_ = 0;
  WorkSplit split_;
  int64_t thread_bytes_ = 0;
};

class DirectConvolution final : public GemmAlgorithm {
 public:
  DirectConvolution(const Weights& given, size_t groups) {
    const auto outputs = static_cast<size_t>(given.weights.shape[0]);
    const size_t depth = given.weights.count() / outputs;
    const size_t columns = outputs / groups;
    weights_ = {groups, depth, columns, allocate_packed(depth, columns, groups)};
    for (size_t group = 0; group < groups; ++group) {
      kernels::pack_matrix({given.weights.as<float>() + group * columns * depth, depth, columns, 1, depth},
                           given.bias ? given.bias.as<float>() + group * columns : nullptr,
                           weights_.packed.as<float>() + group * kernels::packed_floats(depth, columns));
    }
  }

  GemmTask plan(const OpCall& call, size_t tile_rows, int threads) const override {
    DirectTask task(weights_, call, tile_rows, threads);
    const int64_t scratch_bytes = task.scratch_bytes();
    return {weights_.groups > 1 ? "conv_f32_grouped" : "conv_f32_direct", std::move(task), scratch_bytes};
  }

 private:
  PackedGroups weights_{};
};

}  // namespace

GemmAlgorithmPtr make_direct_convolution(const Weights& weights, size_t groups) {
  return std::make_shared<DirectConvolution>(weights, groups);
}

}  // namespace lanewise
