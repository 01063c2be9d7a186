#pragma once

#include <utility>
#include <vector>

#include "backends/simd/int8/gemm.h"
#include "backends/simd/parallel.h"

namespace lanewise::simd_int8 {

/// Where a product reads and writes within one image. A matrix is one row of pixels.
struct GemmGeometry {
  PlaneWindow window;
  /// In elements of the output.
  size_t pixel_stride = 0;
  size_t row_stride = 0;

  /// For an output that is dense.
  static GemmGeometry of(const PlaneWindow& window, size_t outputs);
  static GemmGeometry of_matrix(int64_t rows, size_t outputs);
};

/// The input of `rows` by `columns` pixels that starts where the window of output (`y`, `x`) does.
int8::Band band_of(const Gemm& gemm, const PlaneWindow& window, const GemmImage& image, int y, int x, int rows,
                   int columns);

/// The start of each thread's scratch memory tells which block's input it holds, so that a thread which takes more of
/// that block's channels need not prepare it again.
struct PreparedBlock {
  static constexpr int64_t kBytes = Buffer::kAlignment;

  static void forget(std::byte* scratch, int64_t thread_bytes, int threads) {
    for (int i = 0; i < threads; ++i) *reinterpret_cast<size_t*>(scratch + i * thread_bytes) = SIZE_MAX;
  }
  static bool changes(std::byte* own, size_t block) {
    return std::exchange(*reinterpret_cast<size_t*>(own), block) != block;
  }
};

/// Cuts a product into blocks of pixels and of channels that fit the caches. A block's windows are read where they lie
/// in the input, or, when they need padding or another form, in a staged copy of the band that they cover.
class GemmPlan {
 public:
  struct Operands {
    GemmImage image;
    PackedWeights weights;
  };

  /// `product` must outlive the plan.
  GemmPlan(const Gemm& gemm, const GemmGeometry& geometry, size_t images, int threads, bool has_short_sums = false);
  GemmPlan(const PackedGemm& packed, const GemmGeometry& geometry, size_t images, int threads)
      : GemmPlan(packed.gemm(), geometry, images, threads, packed.weights().short_sum_tables != nullptr) {}

  std::string_view name() const;
  int64_t scratch_bytes() const { return thread_bytes_ * split_.threads; }
  void run(std::byte* scratch, int threads, FunctionRef<Operands(size_t image)> operands_of) const;

 private:
  struct Scratch;
  struct PixelBlock;

  void choose_pixel_blocks(size_t images, int threads);
  void choose_channel_blocks(size_t images, int threads);
  void list_offsets();
  int64_t band_bytes(int rows, int columns) const;
  size_t pixel_blocks() const { return static_cast<size_t>(blocks_down_) * blocks_across_; }
  size_t channel_blocks() const { return gemm_.filter().groups * blocks_per_group_; }
  PixelBlock prepare(const GemmImage& image, size_t index, bool is_new, const Scratch& scratch) const;
  /// `knows_rows` says that the scratch still has what was worked out about these pixels for the channels before.
  void multiply(const Operands& operands, const PixelBlock& pixels, size_t index, bool knows_rows,
                const Scratch& scratch) const;
  void multiply_and_finish(const Operands& operands, const OutputBlock& block, const int8::GemmCall& call,
                           const Scratch& scratch) const;
  bool is_vector() const { return geometry_.window.rows.output == 1 && geometry_.window.columns.output == 1; }

  const Gemm& gemm_;
  GemmGeometry geometry_;
  size_t input_channels_;
  bool stages_;
  bool rounds_in_kernel_;
  bool has_short_sums_;
  /// A block of pixels is some whole rows, or a piece of one.
  int block_rows_ = 1;
  int block_columns_ = 1;
  int blocks_down_ = 1;
  int blocks_across_ = 1;
  size_t block_channels_ = 0;
  size_t blocks_per_group_ = 1;
  std::vector<uint32_t> pixel_offsets_;
  std::vector<uint32_t> segment_offsets_;
  int64_t norms_offset_ = 0;
  int64_t sums_offset_ = 0;
  int64_t band_offset_ = 0;
  int64_t thread_bytes_ = 0;
  WorkSplit split_;
};

}  // namespace lanewise::simd_int8
