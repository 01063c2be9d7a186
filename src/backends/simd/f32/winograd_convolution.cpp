// Convolution by Winograd's algorithm, a block of tiles at a time: transform the inputs, multiply for each of
// the points, and transform back. The transforms would spread a NaN or an infinity over a whole tile, so a tile that
// holds one is done again without it, and gets its products one by one.

#include <cmath>
#include <utility>

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "backends/simd/window_axes.h"
#include "kernels/f32/reduce.h"
#include "kernels/f32/winograd.h"

namespace lanewise {
namespace {

/// Keeps the points' rows out of each other's cache sets.
constexpr size_t kSkewFloats = 16;

struct WinogradWeights {
  kernels::WinogradScheme scheme;
  size_t inputs;
  size_t outputs;
  size_t matrix_stride;
  Buffer packed;
  /// Of the untransformed weights: all that matters in a product with an infinity.
  Buffer signs;
};

class WinogradTask {
 public:
  WinogradTask(const WinogradWeights& weights, const OpCall& call, size_t tile_rows, int threads)
      : weights_(weights),
        input_row_(round_up<size_t>(weights.inputs, 4)),
        output_row_(round_up<size_t>(weights.outputs, 4)) {
    const Window window = resolve_window(call.attributes(), call.input(0).shape, kernel_of(call.input(1).shape));
    y_ = WindowAxis::of(window, 1);
    x_ = WindowAxis::of(window, 0);
    tiles_across_ = ceil_div(x_.output, weights.scheme.x.tile);
    tiles_down_ = ceil_div(y_.output, weights.scheme.y.tile);
    tile_count_ = call.input(0).shape[0] * tiles_down_ * tiles_across_;

    // Small weights stay in the cache beside a small block. Large ones are read once for each, so blocks are large.
    const size_t most_tiles = tile_rows * (weights.inputs * weights.outputs <= 64 * 64 ? 2 : 10);
    size_t blocks = ceil_div(tile_count_, most_tiles);
    shares_blocks_ = threads > 1 && blocks < 2 * static_cast<size_t>(threads);
    if (!shares_blocks_) blocks = round_up<size_t>(blocks, threads);
    block_tiles_ = std::min(tile_count_, round_up(ceil_div(tile_count_, blocks), tile_rows));

    const size_t points = weights.scheme.points();
    const double tile_products = static_cast<double>(weights.inputs) * static_cast<double>(weights.outputs) / 4;
    const auto block_tiles = static_cast<double>(block_tiles_);
    const int sharing = shares_blocks_ ? threads : 1;
    by_block_ = WorkSplit::of(ceil_div(tile_count_, block_tiles_),
                              block_tiles * static_cast<double>(points) * tile_products, shares_blocks_ ? 1 : threads);
    by_tile_ = WorkSplit::of(block_tiles_, 2.0 * static_cast<double>(points * input_row_), sharing);
    by_point_ = WorkSplit::of(points, block_tiles * tile_products, sharing);
    input_stride_ = block_tiles_ * input_row_ + kSkewFloats;
    output_stride_ = block_tiles_ * output_row_ + kSkewFloats;
    thread_bytes_ =
        scratch_bytes_for(static_cast<int64_t>(input_stride_ + output_stride_) * static_cast<int64_t>(points));
  }

  int64_t scratch_bytes() const { return thread_bytes_ * by_block_.threads; }

  void operator()(const RunContext& context, kernels::GemmTile tile, const Epilogue& epilogue) const {
    by_block_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      auto* inputs = reinterpret_cast<float*>(context.scratch + thread_bytes_ * thread.index);
      for (size_t block = begin; block < end; ++block) run_block(context, tile, epilogue, block * block_tiles_, inputs);
    });
  }

 private:
  struct Corner {
    size_t image;
    size_t y;
    size_t x;
  };
  Corner corner_of(size_t tile) const {
    const size_t line = tile / tiles_across_;
    return {line / tiles_down_, line % tiles_down_ * weights_.scheme.y.tile,
            tile % tiles_across_ * weights_.scheme.x.tile};
  }

  void run_block(const RunContext& context, kernels::GemmTile tile, const Epilogue& epilogue, size_t first,
                 float* inputs) const {
    const size_t count = std::min(block_tiles_, tile_count_ - first);
    float* outputs = inputs + weights_.scheme.points() * input_stride_;
    by_tile_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      for (size_t i = begin; i < std::min(end, count); ++i) {
        transform_input(context.call.input(0).as<float>(), corner_of(first + i), inputs + i * input_row_);
      }
    });
    by_point_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      for (size_t point = begin; point < end; ++point) multiply_point(tile, point, count, inputs, outputs);
    });
    by_tile_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      ChainRun rest = epilogue.rest_run();
      for (size_t i = begin; i < std::min(end, count); ++i) {
        float* points = outputs + i * output_row_;
        const Corner corner = corner_of(first + i);
        const float* residual = epilogue.residual;
        if (!has_finite_inputs(points)) {
          const float* input = context.call.input(0).as<float>();
          transform_finite_input(input, corner, inputs + i * input_row_);
          for (size_t point = 0; point < weights_.scheme.points(); ++point) {
            multiply_point(tile, point, 1, inputs + i * input_row_, points);
          }
          write_other_products(input, corner, epilogue);
          residual = epilogue.out;
        }
        transform_output(points, corner, residual, epilogue, rest);
      }
    });
  }

  void transform_input(const float* input, Corner corner, float* points) const {
    kernels::transform_winograd_input(weights_.scheme,
                                      {.image = input + corner.image * y_.input * x_.input * weights_.inputs,
                                       .height = static_cast<ptrdiff_t>(y_.input),
                                       .width = static_cast<ptrdiff_t>(x_.input),
                                       .channels = weights_.inputs,
                                       .y = static_cast<ptrdiff_t>(y_.origin(corner.y)),
                                       .x = static_cast<ptrdiff_t>(x_.origin(corner.x)),
                                       .points = points,
                                       .point_stride = input_stride_});
  }

  /// Along each axis, the first two points and the last cover all inputs, and each point reaches every channel.
  bool has_finite_inputs(const float* products) const {
    const size_t height = weights_.scheme.y.span();
    const size_t width = weights_.scheme.x.span();
    const size_t second = width > 1 ? output_stride_ : 0;
    const size_t last = (width - 1) * output_stride_;
    const auto sum_of = [&](size_t row) {
      const float* first = products + row * width * output_stride_;
      return first[0] + first[second] + first[last];
    };
    return std::isfinite(sum_of(0) + sum_of(height > 1 ? 1 : 0) + sum_of(height - 1));
  }

  /// The pixel at this distance from the start of the window of `corner`, or null in the padding.
  const float* pixel_at(const float* input, Corner corner, size_t down, size_t across) const {
    const int64_t y = y_.origin(corner.y + down);
    const int64_t x = x_.origin(corner.x + across);
    if (y < 0 || x < 0 || std::cmp_greater_equal(y, y_.input) || std::cmp_greater_equal(x, x_.input)) return nullptr;
    return input + ((corner.image * y_.input + y) * x_.input + x) * weights_.inputs;
  }

  /// As `transform_input`, with zeros for what is not finite.
  [[gnu::noinline]] void transform_finite_input(const float* input, Corner corner, float* points) const {
    constexpr size_t kChannels = 16;
    constexpr size_t kMaxPoints = 64;
    float patch[kMaxPoints * kChannels] = {};
    const size_t width = weights_.scheme.x.span();
    for (size_t first = 0; first < weights_.inputs; first += kChannels) {
      const size_t count = std::min(kChannels, weights_.inputs - first);
      for (size_t i = 0; i < weights_.scheme.points(); ++i) {
        const float* pixel = pixel_at(input, corner, i / width, i % width);
        for (size_t c = 0; c < count; ++c) {
          patch[i * count + c] = pixel && std::isfinite(pixel[first + c]) ? pixel[first + c] : 0;
        }
      }
      kernels::transform_winograd_input(weights_.scheme, {.image = patch,
                                                          .height = static_cast<ptrdiff_t>(weights_.scheme.y.span()),
                                                          .width = static_cast<ptrdiff_t>(width),
                                                          .channels = count,
                                                          .points = points + first,
                                                          .point_stride = input_stride_});
    }
  }

  /// Sets a tile of the output to its residual, plus the products of the inputs that are not finite.
  [[gnu::noinline]] void write_other_products(const float* input, Corner corner, const Epilogue& epilogue) const {
    const size_t channels = weights_.outputs;
    for (size_t y = corner.y; y < std::min(corner.y + weights_.scheme.y.tile, y_.output); ++y) {
      for (size_t x = corner.x; x < std::min(corner.x + weights_.scheme.x.tile, x_.output); ++x) {
        const size_t offset = ((corner.image * y_.output + y) * x_.output + x) * channels;
        float* out = epilogue.out + offset;
        for (size_t c = 0; c < channels; ++c) out[c] = epilogue.residual ? epilogue.residual[offset + c] : 0;
        add_other_products(input, {corner.image, y, x}, out);
      }
    }
  }

  void add_other_products(const float* input, Corner position, float* out) const {
    const size_t taps = y_.kernel * x_.kernel;
    const size_t depth = weights_.inputs;
    const auto* signs = weights_.signs.as<uint8_t>();
    for (size_t tap = 0; tap < taps; ++tap) {
      const float* pixel = pixel_at(input, position, tap / x_.kernel, tap % x_.kernel);
      if (!pixel || kernels::all_finite(pixel, depth)) continue;
      for (size_t i = 0; i < depth; ++i) {
        if (std::isfinite(pixel[i])) continue;
        bool is_settled = true;
        for (size_t c = 0; c < weights_.outputs; ++c) {
          out[c] += pixel[i] * kernels::sign_at(signs, (c * taps + tap) * depth + i);
          is_settled &= std::isnan(out[c]);
        }
        if (is_settled) return;
      }
    }
  }

  void multiply_point(kernels::GemmTile tile, size_t point, size_t tiles, const float* inputs, float* outputs) const {
    // A narrow block of weights is still in the first-level cache for the second tile of rows.
    const size_t width = round_up<size_t>(std::max<size_t>(4096 / weights_.inputs, 1), 16);
    for (size_t column = 0; column < weights_.outputs; column += width) {
      kernels::gemm(tile, {.a = inputs + point * input_stride_,
                           .a_stride = input_row_,
                           .rows = tiles,
                           .depth = weights_.inputs,
                           .packed = weights_.packed.as<float>() + point * weights_.matrix_stride,
                           .first_column = column,
                           .last_column = std::min(column + width, weights_.outputs),
                           .out = outputs + point * output_stride_,
                           .out_stride = output_row_});
    }
  }

  void transform_output(const float* points, Corner corner, const float* residual, const Epilogue& epilogue,
                        ChainRun& rest) const {
    const size_t channels = weights_.outputs;
    const size_t offset = ((corner.image * y_.output + corner.y) * x_.output + corner.x) * channels;
    const kernels::WinogradOutput output{.points = points,
                                         .point_stride = output_stride_,
                                         .channels = channels,
                                         .out = epilogue.out + offset,
                                         .line_stride = x_.output * channels,
                                         .rows = std::min(weights_.scheme.y.tile, y_.output - corner.y),
                                         .columns = std::min(weights_.scheme.x.tile, x_.output - corner.x),
                                         .residual = residual ? residual + offset : nullptr,
                                         .min = epilogue.min,
                                         .max = epilogue.max};
    kernels::transform_winograd_output(weights_.scheme, output);
    rest.apply(corner.image * y_.output + corner.y, output.rows, corner.x * channels,
               (corner.x + output.columns) * channels, output.line_stride);
  }

  const WinogradWeights& weights_;
  size_t input_row_;
  size_t output_row_;
  WindowAxis y_;
  WindowAxis x_;
  size_t tiles_across_ = 0;
  size_t tiles_down_ = 0;
  size_t tile_count_ = 0;
  size_t block_tiles_ = 0;
  /// With too few blocks to go round, all threads work on each stage of one block.
  bool shares_blocks_ = false;
  WorkSplit by_block_;
  WorkSplit by_tile_;
  WorkSplit by_point_;
  size_t input_stride_ = 0;
  size_t output_stride_ = 0;
  int64_t thread_bytes_ = 0;
};

class WinogradConvolution final : public GemmAlgorithm {
 public:
  WinogradConvolution(const Weights& given, const kernels::WinogradScheme& scheme) {
    const auto outputs = static_cast<size_t>(given.weights.shape[0]);
    const auto inputs = static_cast<size_t>(given.weights.shape.back());
    weights_ = {scheme,
                inputs,
                outputs,
                kernels::packed_floats(inputs, outputs),
                allocate_packed(inputs, outputs, scheme.points()),
                Buffer(ceil_div<int64_t>(given.weights.shape.count(), 4))};
    kernels::pack_signs(given.weights.as<float>(), given.weights.count(), weights_.signs.as<uint8_t>());
    const Buffer scratch = allocate_packed(inputs, 8, (scheme.y.taps + 1) * scheme.x.taps);
    kernels::pack_winograd(scheme, given.weights.as<float>(), given.bias.as<float>(), inputs, outputs,
                           weights_.packed.as<float>(), scratch.as<float>());
  }

  GemmTask plan(const OpCall& call, size_t tile_rows, int threads) const override {
    const WinogradTask task(weights_, call, tile_rows, threads);
    return {"conv_f32_winograd", task, task.scratch_bytes()};
  }

 private:
  WinogradWeights weights_{};
};

}  // namespace

GemmAlgorithmPtr make_winograd_convolution(const Weights& weights, const kernels::WinogradScheme& scheme) {
  return std::make_shared<WinogradConvolution>(weights, scheme);
}

}  // namespace lanewise
