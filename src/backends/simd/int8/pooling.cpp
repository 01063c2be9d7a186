// MaxPool and QuantizedAveragePool on bytes, over one or two axes.

#include "kernels/int8/pooling.h"

#include <algorithm>

#include "backends/simd/int8/compilers.h"
#include "backends/simd/int8/stored_bytes.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "ops/quantized/pooling.h"
#include "ops/standard/ops.h"

namespace lanewise::simd_int8 {
namespace {

/// Up to here a window's sum fits int32.
constexpr int64_t kMaxTaps = int64_t{1} << 22;
/// Up to here float32 tells an average that is a tie from one that is not.
constexpr int64_t kMaxFloatTaps = int64_t{1} << 14;

/// The taps of one window along one axis.
struct TapRange {
  int first_input = 0;
  int inside = 0;
  int with_padding = 0;

  static TapRange of(const int8::WindowAxis& axis, int pad_end, int position) {
    const int64_t start = axis.origin(position);
    const auto taps_before = [&](int64_t limit) {
      return static_cast<int>(
          std::min<int64_t>(ceil_div<int64_t>(std::max<int64_t>(limit - start, 0), axis.dilation), axis.kernel));
    };
    const int inside = taps_before(axis.input) - taps_before(0);
    return {inside > 0 ? static_cast<int>(start + int64_t{taps_before(0)} * axis.dilation) : 0, inside,
            taps_before(int64_t{axis.input} + pad_end)};
  }
};

class Pool {
 public:
  Pool(const OpCall& call, int threads)
      : channels_(static_cast<size_t>(call.output().shape.back())), flip_(unsigned_flip(call.input(0).type)) {
    const Window window =
        resolve_window(call.attributes(), call.input(0).shape, Shape(call.attributes()[attr::kernel]));
    window_ = PlaneWindow::of(window);
    pads_end_ = window.kernel.rank() == 1 ? Shape{0, window.pads_end[0]} : window.pads_end;
    if (!call.node.is(ops::MaxPool)) {
      average_ = AverageParameters::of(call.attributes());
      counts_padding_ = call.attributes()[attr::count_include_pad];
    }
    const double cost = static_cast<double>(ceil_div<size_t>(channels_, 16) * (average_ ? 12 : 3)) *
                        static_cast<double>(window.kernel.count() + 2);
    split_ = WorkSplit::of(call.output().count() / channels_, cost, threads);
  }

  int64_t scratch_bytes() const { return average_ ? static_cast<int64_t>(sums_length()) * 4 * split_.threads : 0; }

  void run(const RunContext& context) const {
    const int8::WindowAxis& rows = window_.rows;
    const int8::WindowAxis& columns = window_.columns;
    split_.run(context.threads, [&](size_t pixel, size_t end, const ThreadInfo& thread) {
      while (pixel < end) {
        const size_t row = pixel / columns.output;
        const auto x = static_cast<int>(pixel % columns.output);
        const TapRange down = TapRange::of(rows, static_cast<int>(pads_end_[0]), static_cast<int>(row % rows.output));
        const TapRange across = TapRange::of(columns, static_cast<int>(pads_end_[1]), x);
        const size_t first = (row / rows.output * rows.input + down.first_input) * columns.input + across.first_input;
        int8::PixelWindow window{.first = context.call.input(0).as<uint8_t>() + first * channels_,
                                 .rows = static_cast<size_t>(down.inside),
                                 .row_step = channels_ * columns.input * rows.dilation,
                                 .columns = static_cast<size_t>(across.inside),
                                 .column_step = channels_ * columns.dilation,
                                 .channels = channels_,
                                 .flip = flip_};
        const size_t count = across.inside < columns.kernel ? 1 : std::min(whole_windows_from(x), end - pixel);
        const size_t step = channels_ * columns.stride;
        uint8_t* output = context.call.output().as<uint8_t>() + pixel * channels_;
        pixel += count;
        if (!average_) {
          int8::max_of_windows(window, count, step, output);
          continue;
        }
        auto* sums = reinterpret_cast<int32_t*>(context.scratch) + thread.index * sums_length();
        for (size_t i = 0; i < count; ++i, window.first += step, output += channels_) {
          average(window, down.with_padding * across.with_padding, sums, output);
        }
      }
    });
  }

 private:
  size_t sums_length() const { return round_up<size_t>(channels_, 16); }

  /// How many windows from `x` on lie wholly within the row, given that the one at `x` does.
  size_t whole_windows_from(int x) const {
    const int8::WindowAxis& columns = window_.columns;
    const int64_t room = columns.input - columns.origin(x) - columns.span(1);
    return static_cast<size_t>(std::min<int64_t>(room / columns.stride + 1, columns.output - x));
  }

  void average(const int8::PixelWindow& window, int padded_count, int32_t* sums, uint8_t* output) const {
    int8::sum_window(window, sums);
    const auto inside = static_cast<int32_t>(window.rows * window.columns);
    const int32_t count = counts_padding_ ? padded_count : inside;
    const int32_t zero_point = average_->input.zero_point;
    // What makes a sum of unsigned bytes one of stored values, with the padding that counts.
    const int32_t to_stored = (count - inside) * zero_point - inside * flip_;
    if (count == 0 || count > kMaxFloatTaps) {
      for (size_t c = 0; c < channels_; ++c) {
        output[c] = static_cast<uint8_t>(average_->apply(int64_t{sums[c]} + to_stored, count));
      }
      return;
    }
    auto* reals = reinterpret_cast<float*>(sums);
    int8::QuantizeRule rule{.output = byte_output(average_->output)};
    if (average_->output.rounding == Rounding::kFixedPoint) {
      int8::average_sums(sums, channels_, -to_stored, 1, static_cast<float>(count), reals);
      rule.multiplies = rule.ties_away = true;
      rule.output.range.zero_point = rule.output.flip;
    } else {
      int8::average_sums(sums, channels_, count * zero_point - to_stored, average_->input.scale,
                         static_cast<float>(count), reals);
      rule.scale = average_->output.affine.scale;
    }
    int8::quantize(rule, reals, channels_, output);
  }

  size_t channels_;
  uint8_t flip_;
  PlaneWindow window_;
  Shape pads_end_;
  std::optional<AverageParameters> average_;
  bool counts_padding_ = false;
  WorkSplit split_;
};

}  // namespace

KernelPtr compile_pool(const KernelRequest& request) {
  const Attributes& attributes = request.attributes();
  const size_t axes = attributes[attr::kernel].size();
  if (request.node.outputs.size() > 1 || !is_byte(request.output().type) || axes < 1 || axes > 2) return nullptr;
  const int64_t width = window_entry(attributes, attr::kernel, 1);
  if (width < 1 || window_entry(attributes, attr::kernel, 2) > kMaxTaps / width) return nullptr;
  return kernel_of([](const OpCall& call, int threads) {
    const Pool pool(call, threads);
    return Task{.name = call.node.is(ops::MaxPool) ? "max_pool_i8" : "average_pool_i8",
                .run = [pool](const RunContext& context) { pool.run(context); },
                .scratch_bytes = pool.scratch_bytes()};
  });
}

}  // namespace lanewise::simd_int8
