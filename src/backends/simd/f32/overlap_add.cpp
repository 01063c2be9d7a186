// ConvTranspose with too few output channels to fill a product's tile. A whole row of the kernel gives the columns, so
// each input pixel yields a run of output pixels, and those runs are added where they overlap.

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "backends/simd/window_axes.h"
#include "kernels/copy.h"
#include "kernels/f32/add_runs.h"
#include "kernels/f32/elementwise.h"

namespace lanewise {
namespace {

constexpr size_t kBlockRows = 60;

class OverlapAdd final : public GemmAlgorithm {
 public:
  explicit OverlapAdd(const Weights& given)
      : outputs_(given.weights.shape[0]),
        depth_(given.weights.shape.back()),
        columns_(kernel_of(given.weights.shape).back() * outputs_),
        bias_(given.bias ? given.bias : Tensor::zeros(ElementType::kFloat32, {given.weights.shape[0]})) {
    const size_t rows = given.weights.count() / depth_ / columns_;
    const size_t width = columns_ / outputs_;
    const auto filter_bytes = static_cast<ptrdiff_t>(depth_ * sizeof(float));
    packed_ = allocate_packed(depth_, columns_, rows);
    const Buffer matrix(static_cast<int64_t>(columns_) * filter_bytes);
    for (size_t row = 0; row < rows; ++row) {
      kernels::copy_grid({given.weights.as<std::byte>() + row * width * filter_bytes, filter_bytes,
                          static_cast<ptrdiff_t>(rows * width) * filter_bytes, matrix.as<std::byte>(),
                          static_cast<ptrdiff_t>(outputs_) * filter_bytes, filter_bytes, width, outputs_,
                          depth_ * sizeof(float)});
      kernels::pack_matrix({matrix.as<float>(), depth_, columns_, 1, depth_}, nullptr,
                           packed_.as<float>() + row * kernels::packed_floats(depth_, columns_));
    }
  }

  GemmTask plan(const OpCall& call, size_t /*tile_rows*/, int threads) const override {
    const Window window =
        resolve_transposed_window(call.attributes(), call.input(0).shape, kernel_of(call.input(1).shape));
    const WindowAxis y = window_axis(window, 1);
    const WindowAxis x = window_axis(window, 0);
    // The inputs at a piece's ends are multiplied for its neighbour too, so a piece is many windows long.
    const auto piece = static_cast<size_t>(
        std::min<int64_t>(x.output, std::max<int64_t>(16 * x.span(1), int64_t{kBlockRows} * x.stride)));
    const size_t pieces = ceil_div<size_t>(x.output, piece);
    const size_t piece_inputs = piece / x.stride + 1;
    const double cost = static_cast<double>(piece_inputs) * static_cast<double>(ceil_div(y.kernel, y.stride)) *
                        static_cast<double>(columns_) * static_cast<double>(depth_ + 8) / 4;
    const WorkSplit split = WorkSplit::of(call.input(0).shape[0] * y.output * pieces, cost, threads);
    const int64_t thread_bytes = scratch_bytes_for(static_cast<int64_t>(columns_) * int64_t{kBlockRows});
    const auto run = [=, this](const RunContext& context, kernels::GemmTile tile, const EpilogueRun& epilogue) {
      split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
        ChainRun rest = epilogue.rest_run();
        for (size_t item = begin; item < end; ++item) {
          const size_t line = item / pieces;
          const size_t first = item % pieces * piece;
          const size_t floats = std::min(piece, x.output - first) * outputs_;
          const size_t start = (line * x.output + first) * outputs_;
          float* out = epilogue.out + start;
          kernels::copy_grid({.from = bias_.as<std::byte>(),
                              .to = reinterpret_cast<std::byte*>(out),
                              .to_column_stride = static_cast<ptrdiff_t>(outputs_ * sizeof(float)),
                              .columns = floats / outputs_,
                              .item_size = outputs_ * sizeof(float)});
          for (size_t row = 0; row < static_cast<size_t>(y.kernel); ++row) {
            const std::optional<size_t> source = transposed_source(y, line % y.output, row);
            if (!source) continue;
            add_line(tile, x,
                     context.call.input(0).as<float>() + (line / y.output * y.input + *source) * x.input * depth_, row,
                     first, {out, floats}, reinterpret_cast<float*>(context.scratch + thread_bytes * thread.index));
          }
          kernels::clip({out, nullptr, out, floats, epilogue.min, epilogue.max});
          rest.apply(start, start + floats);
        }
      });
    };
    return {"deconv_f32_overlap_add", run, thread_bytes * split.threads, false};
  }

 private:
  /// Adds what one input line gives through one row of the kernel to the output pixels from `first` on.
  void add_line(kernels::GemmTile tile, const WindowAxis& x, const float* input, size_t row, size_t first,
                std::span<float> out, float* products) const {
    const int64_t start = static_cast<int64_t>(first) + x.padding;
    const auto inputs_before = [&](int64_t position) {
      return static_cast<size_t>(
          std::min<int64_t>(ceil_div<int64_t>(std::max<int64_t>(position, 0), x.stride), x.input));
    };
    const size_t end = inputs_before(start + static_cast<int64_t>(out.size() / outputs_));
    for (size_t pixel = inputs_before(start - x.span(1) + 1); pixel < end; pixel += kBlockRows) {
      const size_t rows = std::min(kBlockRows, end - pixel);
      kernels::gemm(tile, {.a = input + pixel * depth_,
                           .a_stride = depth_,
                           .rows = rows,
                           .depth = depth_,
                           .packed = packed_.as<float>() + row * kernels::packed_floats(depth_, columns_),
                           .last_column = columns_,
                           .out = products,
                           .out_stride = columns_});
      const int64_t place = static_cast<int64_t>(pixel) * x.stride - start;
      kernels::add_runs(products, rows, columns_, static_cast<ptrdiff_t>(place * static_cast<int64_t>(outputs_)),
                        x.stride * outputs_, out.size(), out.data());
    }
  }

  size_t outputs_;
  size_t depth_;
  size_t columns_;
  Tensor bias_;
  Buffer packed_;
};

}  // namespace

GemmAlgorithmPtr make_overlap_add(const Weights& weights) { return std::make_shared<OverlapAdd>(weights); }

}  // namespace lanewise
