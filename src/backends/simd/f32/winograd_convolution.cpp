// Convolution by Winograd's algorithm, a block of tiles at a time: transform the inputs, multiply for each of
// the points, and transform back. The transforms spread the rounding error of a large value, or a NaN, over a whole
// tile. A tile whose range is that wide is computed directly instead, with weights that are recovered for it.

#include <cmath>
#include <utility>

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/f32/winograd_choice.h"
#include "backends/simd/parallel.h"
#include "backends/simd/window_axes.h"
#include "kernels/copy.h"
#include "kernels/f32/winograd.h"
#include "kernels/fetch.h"

namespace lanewise {
namespace {

/// Keeps the points' rows out of each other's cache sets.
constexpr size_t kSkewFloats = 16;
constexpr size_t kWidthsInFetch = 4;

/// A tile is too wide when it has this many times the energy of one of its windows. Up to there, an output's error
/// stays near 1e-4 of what its own window gives.
constexpr float kWidestEnergyRatio = 1 << 14;

class WinogradTask {
 public:
  WinogradTask(const kernels::WinogradFilter& weights, const float* importances, const OpCall& call, size_t tile_rows,
               int threads)
      : weights_(weights),
        importances_(importances),
        input_row_(round_up<size_t>(weights.depth(), 4)),
        output_row_(round_up<size_t>(weights.outputs, 4)) {
    const Window window = resolve_window(call.attributes(), call.input(0).shape, kernel_of(call.input(1).shape));
    y_ = window_axis(window, 1);
    x_ = window_axis(window, 0);
    tiles_across_ = winograd_tile_count(x_.output, weights.scheme.x.tile, x_.dilation);
    tiles_down_ = winograd_tile_count(y_.output, weights.scheme.y.tile, y_.dilation);
    tile_count_ = call.input(0).shape[0] * tiles_down_ * tiles_across_;

    // Small weights stay in the cache beside a small block. Large ones are read once for each, so blocks are large.
    const size_t most_tiles = tile_rows * (weights.depth() * weights.outputs <= 64 * 64 ? 2 : 10);
    size_t blocks = ceil_div(tile_count_, most_tiles);
    shares_blocks_ = threads > 1 && blocks < 2 * static_cast<size_t>(threads);
    if (!shares_blocks_) blocks = round_up<size_t>(blocks, threads);
    block_tiles_ = std::min(tile_count_, round_up(ceil_div(tile_count_, blocks), tile_rows));

    const size_t points = weights.scheme.points();
    const double tile_products = static_cast<double>(weights.depth()) * static_cast<double>(weights.outputs) / 4;
    const auto block_tiles = static_cast<double>(block_tiles_);
    const int sharing = shares_blocks_ ? threads : 1;
    by_block_ = WorkSplit::of(ceil_div(tile_count_, block_tiles_),
                              block_tiles * static_cast<double>(points) * tile_products, shares_blocks_ ? 1 : threads);
    by_tile_ = WorkSplit::of(block_tiles_, 2.0 * static_cast<double>(points * input_row_), sharing);
    by_point_ = WorkSplit::of(points, block_tiles * tile_products, sharing);
    input_stride_ = block_tiles_ * input_row_ + kSkewFloats;
    output_stride_ = block_tiles_ * output_row_ + kSkewFloats;
    by_panel_ = WorkSplit::of(ceil_div<size_t>(weights.outputs, 8),
                              8 * block_tiles * static_cast<double>(weights.window()), sharing);
    const int64_t floats = static_cast<int64_t>(input_stride_ + output_stride_) * static_cast<int64_t>(points) +
                           static_cast<int64_t>(weights.scratch_floats()) * by_panel_.threads;
    thread_bytes_ = scratch_bytes_for(floats + static_cast<int64_t>(ceil_div<size_t>(block_tiles_, sizeof(float))));
    list_jumps();
  }

  int64_t scratch_bytes() const { return thread_bytes_ * by_block_.threads; }

  void operator()(const RunContext& context, kernels::GemmTile tile, const EpilogueRun& epilogue) const {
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

  /// Along a dilated axis, a tile's outputs lie as far apart as the taps, and neighbouring tiles interleave.
  Corner corner_of(size_t tile) const {
    const auto start = [](size_t index, size_t size, size_t dilation) {
      return dilation == 1 ? index * size : index / dilation * dilation * size + index % dilation;
    };
    const size_t line = tile / tiles_across_;
    return {line / tiles_down_, start(line % tiles_down_, weights_.scheme.y.tile, y_.dilation),
            start(tile % tiles_across_, weights_.scheme.x.tile, x_.dilation)};
  }
  size_t rows_from(Corner corner) const {
    return std::min(weights_.scheme.y.tile, ceil_div<size_t>(y_.output - corner.y, y_.dilation));
  }
  size_t columns_from(Corner corner) const {
    return std::min(weights_.scheme.x.tile, ceil_div<size_t>(x_.output - corner.x, x_.dilation));
  }

  /// How a direct convolution walks over the pixels that `copy_patch` leaves.
  void list_jumps() {
    const kernels::WinogradAxis& x = weights_.scheme.x;
    const auto place = [&](size_t tap) {
      const size_t across = tap % x_.kernel;
      const size_t point = tap / x_.kernel * x.span() + across % x.taps;
      return point * input_stride_ + across / x.taps * weights_.inputs;
    };
    for (size_t tap = 0; tap < y_.kernel * x_.kernel; ++tap) {
      jumps_.push_back(static_cast<ptrdiff_t>((place(tap + 1) - place(tap) - weights_.inputs) * sizeof(float)));
    }
    jumps_.back() = 0;
  }

  void run_block(const RunContext& context, kernels::GemmTile tile, const EpilogueRun& epilogue, size_t first,
                 float* inputs) const {
    const size_t count = std::min(block_tiles_, tile_count_ - first);
    float* outputs = inputs + weights_.scheme.points() * input_stride_;
    float* panels = outputs + weights_.scheme.points() * output_stride_;
    auto* is_direct = reinterpret_cast<bool*>(panels + weights_.scratch_floats() * by_panel_.threads);
    by_tile_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      const float* input = context.call.input(0).as<float>();
      for (size_t i = begin; i < std::min(end, count); ++i) {
        const Corner corner = corner_of(first + i);
        is_direct[i] = is_too_wide(input, corner, transform_input(input, corner, inputs + i * input_row_));
        if (is_direct[i]) copy_patch(input, corner, inputs + i * input_row_);
      }
    });
    by_point_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      for (size_t point = begin; point < end; ++point) multiply_point(tile, point, count, inputs, outputs);
    });
    if (std::ranges::count(is_direct, is_direct + count, true) != 0) {
      by_panel_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
        float* panel = panels + (shares_blocks_ ? thread.index : 0) * weights_.scratch_floats();
        for (size_t column = 8 * begin; column < 8 * end; column += 8) {
          kernels::recover_panel(weights_, column, panel);
          for (size_t i = 0; i < count; ++i) {
            if (!is_direct[i]) continue;
            convolve_patch(tile, inputs + i * input_row_, panel, column,
                           output_of(nullptr, corner_of(first + i), epilogue));
          }
        }
      });
    }
    by_tile_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      ChainRun rest = epilogue.rest_run();
      for (size_t i = begin; i < std::min(end, count); ++i) {
        const Corner corner = corner_of(first + i);
        const kernels::WinogradOutput output = output_of(outputs + i * output_row_, corner, epilogue);
        if (!is_direct[i]) kernels::transform_winograd_output(weights_.scheme, output);
        if (epilogue.rest) apply_rest(rest, static_cast<size_t>(output.out - epilogue.out), output);
      }
    });
  }

  /// Returns the tile's energy.
  float transform_input(const float* input, Corner corner, float* points) const {
    kernels::WinogradInput patch{.image = input + corner.image * y_.input * x_.input * weights_.inputs,
                                 .height = static_cast<ptrdiff_t>(y_.input),
                                 .width = static_cast<ptrdiff_t>(x_.input),
                                 .channels = weights_.inputs,
                                 .y = static_cast<ptrdiff_t>(y_.origin(corner.y)),
                                 .x = static_cast<ptrdiff_t>(x_.origin(corner.x)),
                                 .y_step = static_cast<ptrdiff_t>(y_.dilation),
                                 .x_step = static_cast<ptrdiff_t>(x_.dilation),
                                 .importances = importances_,
                                 .points = points,
                                 .point_stride = input_stride_};
    float energy = 0;
    for (size_t part = 0; part < weights_.scheme.parts; ++part) {
      energy += kernels::transform_winograd_input(weights_.scheme, patch);
      patch.x += static_cast<ptrdiff_t>(weights_.scheme.x.taps) * patch.x_step;
      patch.points += weights_.inputs;
    }
    return energy;
  }

  /// The pixel that lies this many taps from the start of the window of `corner`, or null in the padding.
  const float* pixel_at(const float* input, Corner corner, size_t down, size_t across) const {
    const int64_t y = y_.origin(corner.y + down * y_.dilation);
    const int64_t x = x_.origin(corner.x + across * x_.dilation);
    if (y < 0 || x < 0 || std::cmp_greater_equal(y, y_.input) || std::cmp_greater_equal(x, x_.input)) return nullptr;
    return input + ((corner.image * y_.input + y) * x_.input + x) * weights_.inputs;
  }

  bool is_too_wide(const float* input, Corner corner, float energy) const {
    if (!std::isfinite(energy)) return true;
    const float least = energy / kWidestEnergyRatio;
    const auto energy_at = [&](size_t down, size_t across, size_t channels) {
      const float* pixel = pixel_at(input, corner, down, across);
      return pixel ? kernels::pixel_energy(pixel, importances_, channels) : 0;
    };
    // Every window holds one of at most four pixels in the middle, and a few of their channels nearly always settle it.
    const size_t few = std::min<size_t>(weights_.inputs, 16);
    const size_t height = weights_.scheme.y.tile;
    const size_t width = weights_.scheme.x.tile;
    bool is_settled = true;
    for (size_t y = std::min<size_t>(y_.kernel, height) - 1; y < height; ++y) {
      for (size_t x = std::min<size_t>(x_.kernel, width) - 1; x < width; ++x)
        is_settled &= energy_at(y, x, few) >= least;
    }
    if (is_settled) return false;
    const size_t columns = columns_from(corner);
    for (size_t i = 0, count = rows_from(corner) * columns; i < count; ++i) {
      float window = 0;
      for (size_t tap = 0; tap < jumps_.size() && window < least; ++tap) {
        window += energy_at(i / columns + tap / x_.kernel, i % columns + tap % x_.kernel, weights_.inputs);
      }
      if (window < least) return true;
    }
    return false;
  }

  /// Puts the tile's pixels in the place of its points.
  void copy_patch(const float* input, Corner corner, float* points) const {
    const kernels::WinogradScheme& scheme = weights_.scheme;
    const size_t bytes = weights_.inputs * sizeof(float);
    for (size_t point = 0; point < scheme.points(); ++point) {
      for (size_t part = 0; part < scheme.parts; ++part) {
        float* to = points + point * input_stride_ + part * weights_.inputs;
        const size_t across = part * scheme.x.taps + point % scheme.x.span();
        if (const float* pixel = pixel_at(input, corner, point / scheme.x.span(), across)) {
          kernels::copy_bytes(pixel, to, bytes);
        } else {
          kernels::zero_bytes(to, bytes);
        }
      }
    }
  }

  void convolve_patch(kernels::GemmTile tile, const float* pixels, const float* panel, size_t column,
                      const kernels::WinogradOutput& output) const {
    const kernels::Patches patches{output.columns, 0, jumps_.size(), weights_.inputs, jumps_.data()};
    for (size_t row = 0; row < output.rows; ++row) {
      kernels::gemm(tile, {.a = pixels + row * weights_.scheme.x.span() * input_stride_,
                           .a_stride = input_stride_,
                           .rows = output.columns,
                           .depth = jumps_.size() * weights_.inputs,
                           .packed = panel,
                           .last_column = std::min<size_t>(weights_.outputs - column, 8),
                           .out = output.out + row * output.line_stride + column,
                           .out_stride = output.pixel_stride,
                           .residual = output.residual ? output.residual + row * output.line_stride + column : nullptr,
                           .residual_stride = output.pixel_stride,
                           .min = output.min,
                           .max = output.max,
                           .patches = &patches});
    }
  }

  void multiply_point(kernels::GemmTile tile, size_t point, size_t tiles, const float* inputs, float* outputs) const {
    // A narrow block of weights is still in the first-level cache for the second tile of rows.
    const size_t width = round_up<size_t>(std::max<size_t>(4096 / weights_.depth(), 1), 16);
    const float* packed = weights_.packed + point * weights_.matrix_stride();
    const bool fetches =
        kernels::pays_to_fetch(tiles, weights_.scheme.points() * weights_.matrix_stride() * sizeof(float), false);
    for (size_t column = 0; column < weights_.outputs; column += width) {
      if (fetches && column % (kWidthsInFetch * width) == 0) {
        const size_t count = std::min(kWidthsInFetch * width, weights_.outputs - column);
        kernels::fetch_block(packed + column * (weights_.depth() + 1),
                             kernels::packed_floats(weights_.depth(), count) * sizeof(float));
      }
      kernels::gemm(tile, {.a = inputs + point * input_stride_,
                           .a_stride = input_row_,
                           .rows = tiles,
                           .depth = weights_.depth(),
                           .packed = packed,
                           .first_column = column,
                           .last_column = std::min(column + width, weights_.outputs),
                           .out = outputs + point * output_stride_,
                           .out_stride = output_row_});
    }
  }

  kernels::WinogradOutput output_of(const float* points, Corner corner, const EpilogueRun& epilogue) const {
    const size_t channels = weights_.outputs;
    const size_t offset = ((corner.image * y_.output + corner.y) * x_.output + corner.x) * channels;
    return {.points = points,
            .point_stride = output_stride_,
            .channels = channels,
            .out = epilogue.out + offset,
            .line_stride = y_.dilation * x_.output * channels,
            .pixel_stride = x_.dilation * channels,
            .rows = rows_from(corner),
            .columns = columns_from(corner),
            .residual = epilogue.residual ? epilogue.residual + offset : nullptr,
            .min = epilogue.min,
            .max = epilogue.max};
  }

  static void apply_rest(ChainRun& rest, size_t offset, const kernels::WinogradOutput& output) {
    const size_t pixels = output.pixel_stride == output.channels ? output.columns : 1;
    for (size_t row = 0; row < output.rows; ++row) {
      for (size_t column = 0; column < output.columns; column += pixels) {
        const size_t begin = offset + row * output.line_stride + column * output.pixel_stride;
        rest.apply(begin, begin + pixels * output.channels);
      }
    }
  }

  kernels::WinogradFilter weights_;
  const float* importances_;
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
  WorkSplit by_panel_;
  size_t input_stride_ = 0;
  size_t output_stride_ = 0;
  int64_t thread_bytes_ = 0;
  std::vector<ptrdiff_t> jumps_;
};

class WinogradConvolution final : public GemmAlgorithm {
 public:
  WinogradConvolution(const Weights& given, const kernels::WinogradScheme& scheme) {
    const Shape& shape = given.weights.shape;
    filter_ = {scheme, static_cast<size_t>(shape[0]), static_cast<size_t>(kernel_of(shape).back()),
               static_cast<size_t>(shape.back())};
    packed_ = allocate_packed(filter_.depth(), filter_.outputs, scheme.points());
    signs_ = Buffer(ceil_div<int64_t>(shape[0], 4) * static_cast<int64_t>(filter_.window()));
    importances_ = Buffer(scratch_bytes_for(shape.back()));
    filter_.packed = packed_.as<float>();
    filter_.signs = signs_.as<uint8_t>();
    const float* weights = given.weights.as<float>();
    kernels::find_importances(weights, given.weights.count() / filter_.inputs, filter_.inputs,
                              importances_.as<float>());
    const Buffer scratch(scratch_bytes_for(static_cast<int64_t>(filter_.scratch_floats())));
    kernels::pack_winograd(filter_, weights, given.bias.as<float>(), scratch.as<float>());
  }

  GemmTask plan(const OpCall& call, size_t tile_rows, int threads) const override {
    const WinogradTask task(filter_, importances_.as<float>(), call, tile_rows, threads);
    return {"conv_f32_winograd", task, task.scratch_bytes()};
  }

 private:
  kernels::WinogradFilter filter_;
  Buffer packed_;
  Buffer signs_;
  Buffer importances_;
};

}  // namespace

GemmAlgorithmPtr make_winograd_convolution(const Weights& weights, const kernels::WinogradScheme& scheme) {
  return std::make_shared<WinogradConvolution>(weights, scheme);
}

}  // namespace lanewise
