#include "backends/simd/int8/gemm_plan.h"

#include <algorithm>

#include "kernels/copy.h"
#include "kernels/int8/row_sums.h"
#include "kernels/int8/short_sums.h"

namespace lanewise::simd_int8 {
namespace {

/// A block's input and its weights share the second-level cache.
constexpr int64_t kBandBytes = 64 << 10;
constexpr size_t kWeightBytes = 128 << 10;
/// Each block of pixels reads all the weights, so it has at least this many pixels unless its band is far too large.
constexpr int kFewPixels = 60;
constexpr int kManyPixels = 240;
constexpr int64_t kLargestBandBytes = 16 * kBandBytes;
/// Sums that a tile cannot round are finished in pieces that stay in the first-level cache.
constexpr size_t kSumRows = 30;
constexpr size_t kSumChannels = 128;
constexpr size_t kBlocksPerThread = 6;

/// The least multiple of `unit` that cuts `count` into no more pieces than `size` does.
template <class T>
T evened(T count, T size, T unit) {
  return round_up(ceil_div(count, ceil_div(count, size)), unit);
}

}  // namespace

struct GemmPlan::Scratch {
  int32_t* window_sums;
  int32_t* norms;
  int32_t* sums;
  uint8_t* band;
};

struct GemmPlan::PixelBlock {
  const uint8_t* input = nullptr;
  size_t count = 0;
  size_t first_column = 0;
  size_t output_offset = 0;
};

GemmGeometry GemmGeometry::of(const PlaneWindow& window, size_t outputs) {
  return {window, outputs, window.columns.output * outputs};
}

GemmGeometry GemmGeometry::of_matrix(int64_t rows, size_t outputs) {
  return of({.columns = {.input = static_cast<int>(rows), .output = static_cast<int>(rows)}}, outputs);
}

int8::Band band_of(const Gemm& gemm, const PlaneWindow& window, const GemmImage& image, int y, int x, int rows,
                   int columns) {
  const auto channels = static_cast<int>(gemm.filter().groups * gemm.filter().channels);
  return {.image = image.input,
          .image_rows = window.rows.input,
          .image_row_length = window.columns.input * channels,
          .top = window.rows.origin(y),
          // Clamping changes nothing that is read, and keeps it within an int.
          .left = std::clamp(window.columns.origin(x), -columns, window.columns.input) * channels,
          .rows = rows,
          .row_length = columns * channels,
          .padding = gemm.output().padding(image)};
}

GemmPlan::GemmPlan(const Gemm& gemm, const GemmGeometry& geometry, size_t images, int threads, bool has_short_sums)
    : gemm_(gemm), geometry_(geometry), input_channels_(gemm.filter().groups * gemm.filter().channels) {
  const auto& [rows, columns] = geometry.window;
  const int8::Dot dot = gemm.kernel().dot;
  stages_ = int8::staged_size(dot) > 1 || gemm.output().input_flip() != int8::flip_of(dot) || rows.is_padded() ||
            columns.is_padded();
  // A single row is faster through the matrix-vector kernel, which gives only sums.
  rounds_in_kernel_ = gemm.output().rounds_in_kernel() && !gemm.weight_offsets() && !is_vector();
  has_short_sums_ = has_short_sums && !is_vector();

  const size_t outputs = gemm.filter().outputs * rows.output * columns.output;
  const double output_cost = static_cast<double>(gemm.filter().depth() * int8::staged_size(dot)) / 10 + 1.5;
  threads = WorkSplit::of(images * outputs, output_cost, threads).threads;
  choose_pixel_blocks(images, threads);
  choose_channel_blocks(images, threads);
  const auto aligned = [](size_t count) { return round_up<int64_t>(4 * static_cast<int64_t>(count), 64); };
  const size_t pixels = static_cast<size_t>(block_rows_) * block_columns_;
  const size_t norms = ceil_div(pixels, gemm.kernel().tile_rows) * int8::ShortSumTable::of(gemm.layout()).list_length();
  norms_offset_ = PreparedBlock::kBytes + aligned(pixels + int8::kMaxTileRows);
  sums_offset_ = norms_offset_ + (has_short_sums_ ? aligned(norms) : 0);
  band_offset_ = sums_offset_ + (rounds_in_kernel_ ? 0 : aligned((kSumRows + int8::kMaxTileRows) * block_channels_));
  const int64_t band = stages_ ? band_bytes(block_rows_, block_columns_) + int64_t{int8::kStagingSlack} : 0;
  thread_bytes_ = band_offset_ + round_up<int64_t>(checked_byte_size(ElementType::kUint8, {band}), 64);
  list_offsets();
  const size_t blocks = pixel_blocks() * channel_blocks();
  split_ =
      WorkSplit::of(images * blocks, output_cost * static_cast<double>(outputs) / static_cast<double>(blocks), threads);
}

std::string_view GemmPlan::name() const {
  if (is_vector()) return gemm_.kernel().vector_name;
  return has_short_sums_ ? "gemm_i8_bounded16_4x8" : gemm_.kernel().name;
}

int64_t GemmPlan::band_bytes(int rows, int columns) const {
  const int64_t pixels = checked_mul(geometry_.window.rows.span(rows), geometry_.window.columns.span(columns));
  const size_t pixel_bytes = input_channels_ * int8::staged_size(gemm_.kernel().dot);
  return checked_mul(pixels, static_cast<int64_t>(pixel_bytes));
}

void GemmPlan::choose_pixel_blocks(size_t images, int threads) {
  const int height = geometry_.window.rows.output;
  const int width = geometry_.window.columns.output;
  const bool joins_rows = geometry_.row_stride == width * geometry_.pixel_stride;
  const auto tile_rows = static_cast<int>(gemm_.kernel().tile_rows);
  for (int pixels = kManyPixels;; pixels = pixels * 3 / 4) {
    block_columns_ = std::min(width, evened(width, pixels, pixels < tile_rows ? 1 : tile_rows));
    block_rows_ = joins_rows ? evened(height, std::max(pixels / width, 1), 1) : 1;
    blocks_across_ = ceil_div(width, block_columns_);
    blocks_down_ = ceil_div(height, block_rows_);
    const int64_t band = band_bytes(block_rows_, block_columns_);
    // Threads that share out pixels keep to their own part of the image from layer to layer.
    const bool shares_out = threads == 1 || images * pixel_blocks() >= kBlocksPerThread * threads;
    const bool is_small = pixels <= kFewPixels && band <= kLargestBandBytes;
    if ((band <= kBandBytes && shares_out) || is_small || pixels == 1) return;
  }
}

void GemmPlan::choose_channel_blocks(size_t images, int threads) {
  const int8::PanelLayout& layout = gemm_.layout();
  const size_t width = layout.kernel->panel_columns;
  // The matrix-vector kernel takes 32 columns at a time.
  const size_t unit = block_rows_ * block_columns_ == 1 ? 32 : width;
  size_t channels = std::max<size_t>(kWeightBytes / layout.panel_bytes(), 1) * width;
  if (!rounds_in_kernel_) channels = std::min(channels, kSumChannels);
  if (threads > 1) {
    const size_t pieces = ceil_div(kBlocksPerThread * threads, images * pixel_blocks() * gemm_.filter().groups);
    channels = std::min(channels, std::max<size_t>(ceil_div(layout.columns, pieces), 32));
  }
  block_channels_ = evened(layout.columns, channels, unit);
  blocks_per_group_ = ceil_div(layout.columns, block_channels_);
}

void GemmPlan::list_offsets() {
  const auto& [rows, columns] = geometry_.window;
  const size_t pixel = input_channels_ * int8::staged_size(gemm_.kernel().dot);
  const size_t row = pixel * static_cast<size_t>(stages_ ? columns.span(block_columns_) : columns.input);
  for (size_t y = 0; y < static_cast<size_t>(block_rows_); ++y) {
    for (size_t x = 0; x < static_cast<size_t>(block_columns_); ++x) {
      pixel_offsets_.push_back(y * rows.stride * row + x * columns.stride * pixel);
    }
  }
  const size_t segments_per_row = gemm_.layout().segments / rows.kernel;
  for (size_t i = 0; i < gemm_.layout().segments; ++i) {
    segment_offsets_.push_back(i / segments_per_row * rows.dilation * row +
                               i % segments_per_row * columns.dilation * pixel);
  }
}

GemmPlan::PixelBlock GemmPlan::prepare(const GemmImage& image, size_t index, bool is_new,
                                       const Scratch& scratch) const {
  const auto& [rows, columns] = geometry_.window;
  const int y = static_cast<int>(index / blocks_across_) * block_rows_;
  const int x = static_cast<int>(index % blocks_across_) * block_columns_;
  const int height = std::min(block_rows_, rows.output - y);
  const int width = std::min(block_columns_, columns.output - x);
  PixelBlock block{scratch.band, static_cast<size_t>(height) * width, static_cast<size_t>(x),
                   y * geometry_.row_stride + x * geometry_.pixel_stride};
  if (!stages_) {
    block.input =
        image.input + (static_cast<size_t>(rows.origin(y)) * columns.input + columns.origin(x)) * input_channels_;
    return block;
  }
  if (is_new) {
    const int8::Dot dot = gemm_.kernel().dot;
    const int8::Band band = band_of(gemm_, geometry_.window, image, y, x, static_cast<int>(rows.span(height)),
                                    static_cast<int>(columns.span(block_columns_)));
    int8::stage_band(dot, band, gemm_.output().input_flip() ^ int8::flip_of(dot), scratch.band);
  }
  return block;
}

void GemmPlan::multiply(const Operands& operands, const PixelBlock& pixels, size_t index, bool knows_rows,
                        const Scratch& scratch) const {
  const int8::GemmKernel& kernel = gemm_.kernel();
  const int8::PanelLayout& layout = gemm_.layout();
  const GemmOutput& output = gemm_.output();
  const size_t group = index / blocks_per_group_;
  const size_t column = index % blocks_per_group_ * block_channels_;
  const size_t staged_size = int8::staged_size(kernel.dot);
  const OutputBlock block{.first_row = pixels.first_column,
                          .rows = pixels.count,
                          .first_channel = group * layout.columns + column,
                          .channels = std::min(block_channels_, layout.columns - column),
                          .offset = pixels.output_offset + group * layout.columns + column,
                          .stride = geometry_.pixel_stride};
  int8::GemmCall call{.rows = {pixels.input + group * gemm_.filter().channels * staged_size, pixel_offsets_.data(),
                               pixels.count, segment_offsets_, layout.segment_length * staged_size},
                      .panels = operands.weights.panels + group * static_cast<size_t>(layout.bytes()) +
                                column / kernel.panel_columns * layout.panel_bytes(),
                      .panel_bytes = layout.panel_bytes(),
                      .columns = block.channels,
                      .bias = operands.weights.bias + block.first_channel};
  const size_t first_panel = (group * round_up(layout.columns, kernel.panel_columns) + column) / kernel.panel_columns;
  if (operands.weights.extra_bounds) {
    call.extra_steps = operands.weights.extra_steps;
    call.extra_bounds = operands.weights.extra_bounds + first_panel * kernel.panel_columns / 4;
  }
  const bool has_new_rows = !knows_rows || column == 0;
  if (has_short_sums_) {
    call.short_sums = {operands.weights.short_sum_tables + first_panel * int8::ShortSumTable::of(layout).bytes(),
                       scratch.norms, output.center(operands.image)};
    if (has_new_rows) int8::measure_rows(call.rows, kernel.tile_rows, call.short_sums.center, scratch.norms);
  }
  const int32_t shared_offset = gemm_.shared_weight_offset();
  if ((shared_offset != 0 || gemm_.weight_offsets()) && has_new_rows) {
    int8::sum_rows(call.rows, int8::flip_of(kernel.dot), shared_offset != 0 ? shared_offset : 1, scratch.window_sums);
  }
  if (shared_offset != 0) call.row_terms = scratch.window_sums;

  call.output = operands.image.output + block.offset * output.element_size();
  call.output_stride = block.stride * output.element_size();
  if (rounds_in_kernel_) {
    call.scales = output.scales() + block.first_channel;
    call.range = output.range();
    kernel.multiply(call);
  } else if (output.gives_reals() && operands.image.zero_point_step == 0 && !gemm_.weight_offsets() && !is_vector()) {
    // What the run adds is the same for every row, so the sums can start from it.
    kernels::copy_bytes(call.bias, scratch.sums, round_up(block.channels, kernel.panel_columns) * sizeof(int32_t));
    output.add_run_terms(operands.image, block, {scratch.sums, 0, 1, block.channels}, operands.weights.centered_sums);
    call.bias = scratch.sums;
    call.reals = output.real_scaling(operands.image, block);
    kernel.multiply(call);
  } else {
    multiply_and_finish(operands, block, call, scratch);
  }
  output.apply_fused(operands.image, block);
}

void GemmPlan::multiply_and_finish(const Operands& operands, const OutputBlock& block, const int8::GemmCall& call,
                                   const Scratch& scratch) const {
  const int8::GemmKernel& kernel = gemm_.kernel();
  const size_t rows_at_once = kSumRows - kSumRows % kernel.tile_rows;
  for (size_t row = 0; row < block.rows; row += rows_at_once) {
    OutputBlock piece = block;
    piece.first_row += row;
    piece.offset += row * block.stride;
    piece.rows = std::min(rows_at_once, block.rows - row);
    int8::GemmCall part = kernel.rows_of(call, row, piece.rows);
    part.output = scratch.sums;
    part.output_stride = block_channels_ * sizeof(int32_t);
    kernel.multiply(part);
    const int8::SumBlock sums{scratch.sums, block_channels_, piece.rows, piece.channels};
    if (const int32_t* offsets = gemm_.weight_offsets()) {
      int8::add_outer_product(sums, scratch.window_sums + row, 1, offsets + block.first_channel);
    }
    gemm_.output().finish(operands.image, piece, sums, operands.weights.centered_sums);
  }
}

void GemmPlan::run(std::byte* scratch, int threads, FunctionRef<Operands(size_t)> operands_of) const {
  PreparedBlock::forget(scratch, thread_bytes_, split_.threads);
  split_.run(threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
    std::byte* own = scratch + thread.index * thread_bytes_;
    const Scratch parts{reinterpret_cast<int32_t*>(own + PreparedBlock::kBytes),
                        reinterpret_cast<int32_t*>(own + norms_offset_), reinterpret_cast<int32_t*>(own + sums_offset_),
                        reinterpret_cast<uint8_t*>(own + band_offset_)};
    Operands operands;
    PixelBlock pixels;
    for (size_t item = begin; item < end; ++item) {
      const size_t block = item / channel_blocks();
      const size_t channel_block = item % channel_blocks();
      if (item == begin || channel_block == 0) {
        if (item == begin || block % pixel_blocks() == 0) operands = operands_of(block / pixel_blocks());
        pixels = prepare(operands.image, block % pixel_blocks(), PreparedBlock::changes(own, block), parts);
      }
      multiply(operands, pixels, channel_block, item != begin, parts);
    }
  });
}

}  // namespace lanewise::simd_int8
