// ConvTranspose, a piece of an output line at a time. Each tap is a matrix product of input pixels that is added to
// every stride-th output pixel, so no zeros are multiplied and nothing is scattered afterwards.

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "backends/simd/window_axes.h"
#include "kernels/copy.h"
#include "kernels/f32/elementwise.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

constexpr size_t kPieceFloats = 8 << 10;

class TransposedConvolution final : public GemmAlgorithm {
 public:
  TransposedConvolution(const Weights& given, const Attributes& attributes)
      : groups_(attributes[attr::groups]),
        outputs_(given.weights.shape[0]),
        depth_(given.weights.shape.back()),
        bias_(given.bias ? given.bias : Tensor::zeros(ElementType::kFloat32, {given.weights.shape[0]})) {
    const Shape kernel = kernel_of(given.weights.shape);
    const auto all_are = [&](const Key<Ints>& key, int64_t value) {
      return std::ranges::all_of(attributes[key], [&](int64_t each) { return each == value; });
    };
    const bool windows_tile = groups_ == 1 && kernel.rank() <= 2 && Shape(attributes[attr::strides]) == kernel &&
                              all_are(attr::dilations, 1) && all_are(attr::pads, 0) &&
                              all_are(attr::output_padding, 0) && !attributes.has(attr::output_shape);
    if (windows_tile) {
      pack_lines(given.weights, static_cast<size_t>(kernel.back()));
    } else {
      pack_taps(given.weights, static_cast<size_t>(kernel.count()));
    }
  }

  GemmTask plan(const OpCall& call, size_t /*tile_rows*/, int threads) const override {
    const Window window =
        resolve_transposed_window(call.attributes(), call.input(0).shape, kernel_of(call.input(1).shape));
    const WindowAxis z = window_axis(window, 2);
    const WindowAxis y = window_axis(window, 1);
    const WindowAxis x = window_axis(window, 0);
    const size_t piece_width =
        std::min(x.output, x.stride * round_up<size_t>(ceil_div(kPieceFloats / outputs_ + 1, x.stride), 30));
    const size_t pieces = ceil_div(x.output, piece_width);
    const double taps = static_cast<double>(window.kernel.count()) / static_cast<double>(window.strides.count());
    const WorkSplit split = WorkSplit::of(
        call.input(0).shape[0] * z.output * y.output * pieces,
        static_cast<double>(piece_width * outputs_) * (static_cast<double>(depth_) * taps + 4) / 4, threads);
    const auto run = [=, this](const RunContext& context, kernels::GemmTile tile, const EpilogueRun& epilogue) {
      split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
        ChainRun rest = epilogue.rest_run();
        for (size_t item = begin; item < end; ++item) {
          const size_t line = item / pieces;
          const size_t first = item % pieces * piece_width;
          const Piece piece{context.call.input(0).as<float>() +
                                line / y.output / z.output * z.input * y.input * x.input * groups_ * depth_,
                            epilogue.out + line * x.output * outputs_,
                            line / y.output % z.output,
                            line % y.output,
                            first,
                            std::min(first + piece_width, x.output),
                            tile};
          is_by_line_ ? multiply_line(piece, y, x, epilogue) : add_taps(piece, z, y, x, epilogue);
          rest.apply((line * x.output + piece.first) * outputs_, (line * x.output + piece.last) * outputs_);
        }
      });
    };
    return {.name = is_by_line_ ? "deconv_f32_tiled" : "deconv_f32", .run = run, .takes_residual = false};
  }

 private:
  /// The pixels [first, last) of output line `y` of plane `z`, which begins at `line`.
  struct Piece {
    const float* image;
    float* line;
    size_t z;
    size_t y;
    size_t first;
    size_t last;
    kernels::GemmTile tile;
  };

  /// Where windows neither overlap nor leave gaps, one product for each kernel row gives a whole line.
  void pack_lines(const Tensor& weights, size_t kernel_width) {
    is_by_line_ = true;
    const size_t taps = weights.count() / outputs_ / depth_;
    const size_t columns = kernel_width * outputs_;
    packed_ = allocate_packed(depth_, columns, taps / kernel_width);
    const Tensor matrix =
        Tensor::allocate(ElementType::kFloat32, {static_cast<int64_t>(columns), static_cast<int64_t>(depth_) + 1});
    float* bias = matrix.as<float>() + columns * depth_;
    for (size_t row = 0; row < taps / kernel_width; ++row) {
      for (size_t column = 0; column < columns; ++column) {
        const size_t filter = column % outputs_ * taps + row * kernel_width + column / outputs_;
        kernels::copy_bytes(weights.as<float>() + filter * depth_, matrix.as<float>() + column * depth_,
                            depth_ * sizeof(float));
        bias[column] = bias_.as<float>()[column % outputs_];
      }
      kernels::pack_matrix({matrix.as<float>(), depth_, columns, 1, depth_}, bias,
                           packed_.as<float>() + row * kernels::packed_floats(depth_, columns));
    }
  }

  void pack_taps(const Tensor& weights, size_t taps) {
    const size_t columns = outputs_ / groups_;
    packed_ = allocate_packed(depth_, columns, taps * groups_);
    for (size_t i = 0; i < taps * groups_; ++i) {
      const float* first = weights.as<float>() + (i % groups_ * columns * taps + i / groups_) * depth_;
      kernels::pack_matrix({first, depth_, columns, 1, taps * depth_}, nullptr,
                           packed_.as<float>() + i * kernels::packed_floats(depth_, columns));
    }
  }

  void multiply_line(const Piece& piece, const WindowAxis& y, const WindowAxis& x, const EpilogueRun& epilogue) const {
    const size_t columns = x.stride * outputs_;
    kernels::gemm(piece.tile,
                  {.a = piece.image + (piece.y / y.stride * x.input + piece.first / x.stride) * depth_,
                   .a_stride = depth_,
                   .rows = (piece.last - piece.first) / x.stride,
                   .depth = depth_,
                   .packed = packed_.as<float>() + piece.y % y.stride * kernels::packed_floats(depth_, columns),
                   .last_column = columns,
                   .out = piece.line + piece.first * outputs_,
                   .out_stride = columns,
                   .min = epilogue.min,
                   .max = epilogue.max});
  }

  void add_taps(const Piece& piece, const WindowAxis& z, const WindowAxis& y, const WindowAxis& x,
                const EpilogueRun& epilogue) const {
    float* out = piece.line + piece.first * outputs_;
    const size_t pixel_bytes = outputs_ * sizeof(float);
    kernels::copy_grid({.from = bias_.as<std::byte>(),
                        .to = reinterpret_cast<std::byte*>(out),
                        .to_column_stride = static_cast<ptrdiff_t>(pixel_bytes),
                        .columns = piece.last - piece.first,
                        .item_size = pixel_bytes});
    for (size_t row = 0; row < z.kernel * y.kernel; ++row) {
      const std::optional<size_t> plane = transposed_source(z, piece.z, row / y.kernel);
      const std::optional<size_t> source = transposed_source(y, piece.y, row % y.kernel);
      if (!plane || !source) continue;
      const float* line = piece.image + (*plane * y.input + *source) * x.input * groups_ * depth_;
      for (size_t column = 0; column < x.kernel; ++column) add_tap(piece, x, line, row * x.kernel + column, column);
    }
    if (epilogue.min == -INFINITY && epilogue.max == INFINITY) return;
    kernels::clip({out, nullptr, out, (piece.last - piece.first) * outputs_, epilogue.min, epilogue.max});
  }

  void add_tap(const Piece& piece, const WindowAxis& x, const float* line, size_t tap, size_t column) const {
    const int64_t shift = static_cast<int64_t>(column * x.dilation) - x.padding;
    const auto stride = static_cast<int64_t>(x.stride);
    const auto inputs_before = [&](size_t position) {
      return std::min(ceil_div(std::max<int64_t>(static_cast<int64_t>(position) - shift, 0), stride),
                      static_cast<int64_t>(x.input));
    };
    const int64_t first = inputs_before(piece.first);
    const auto rows = static_cast<size_t>(inputs_before(piece.last) - first);
    const size_t columns = outputs_ / groups_;
    for (size_t group = 0; group < groups_ && rows > 0; ++group) {
      float* out = piece.line + static_cast<size_t>(first * stride + shift) * outputs_ + group * columns;
      kernels::gemm(piece.tile,
                    {.a = line + (static_cast<size_t>(first) * groups_ + group) * depth_,
                     .a_stride = groups_ * depth_,
                     .rows = rows,
                     .depth = depth_,
                     .packed = packed_.as<float>() + (tap * groups_ + group) * kernels::packed_floats(depth_, columns),
                     .last_column = columns,
                     .out = out,
                     .out_stride = x.stride * outputs_,
                     .residual = out,
                     .residual_stride = x.stride * outputs_});
    }
  }

  size_t groups_;
  size_t outputs_;
  /// The input channels of one group.
  size_t depth_;
  Tensor bias_;
  bool is_by_line_ = false;
  Buffer packed_;
};

}  // namespace

GemmAlgorithmPtr make_transposed_convolution(const Weights& weights, const Attributes& attributes) {
  return std::make_shared<TransposedConvolution>(weights, attributes);
}

}  // namespace lanewise
