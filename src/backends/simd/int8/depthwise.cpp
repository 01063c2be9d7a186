// Depthwise QuantizedConv: sliding kernels for the usual windows, and a list of taps for any other.

#include "kernels/int8/depthwise.h"

#include <algorithm>

#include "backends/simd/int8/gemm.h"
#include "backends/simd/parallel.h"
#include "kernels/copy.h"
#include "kernels/int8/fitting.h"
#include "ops/standard/ops.h"

namespace lanewise::simd_int8 {
namespace {

using int8::kGroupChannels;

/// The part of a window's rows that one piece of an output row reads stays in the first-level cache.
constexpr size_t kPieceBytes = 24 << 10;
constexpr size_t kFewOutputs = 28;

const int8::SlidingKernel* sliding_kernel(int8::Dot dot, const FilterShape& filter, int64_t stride) {
  if (filter.rows != filter.columns || filter.outputs < kGroupChannels) return nullptr;
  for (const int8::SlidingKernel& kernel : int8::sliding_kernels()) {
    if (kernel.dot == dot && kernel.size == static_cast<int>(filter.rows) && kernel.stride == stride) return &kernel;
  }
  return nullptr;
}

class Depthwise final : public Kernel {
 public:
  Depthwise(const KernelRequest& request, const Tensor& weights)
      : filter_(FilterShape::of(weights.shape, request.attributes())),
        output_(request.attributes(), GemmOperands::of(request), filter_.outputs, filter_.depth()),
        centered_sums_(static_cast<int64_t>(filter_.outputs) * 4) {
    packed_inputs = packed_gemm_inputs(request);
    const int64_t stride = window_entry(request.attributes(), attr::strides, 1);
    const int8::SlidingKernel* fastest = sliding_kernel(dot_for(request.settings.cpu), filter_, stride);
    const int8::SlidingKernel* wide = sliding_kernel(int8::Dot::kPairs, filter_, stride);
    name_ = fastest ? fastest->name : "depthwise_i8_taps";
    slides_ = fastest != nullptr;

    // Weights less their zero point may need nine bits, but seldom do in more than a few channels.
    int64_t bytes = 0;
    for (size_t group = 0; group < ceil_div(filter_.outputs, kGroupChannels); ++group) {
      const int8::SlidingKernel* kernel = fastest == wide || fits_bytes(weights, group, fastest->dot) ? fastest : wide;
      if (spans_.empty() || spans_.back().kernel != kernel) spans_.push_back({kernel, group, 0, bytes});
      ++spans_.back().groups;
      bytes += static_cast<int64_t>(group_bytes(kernel));
    }
    packed_ = Buffer::zeroed(bytes);
    for (const Span& span : spans_) {
      for (size_t i = 0; i < span.groups; ++i) {
        pack_group(weights, span.kernel ? span.kernel->dot : int8::Dot::kPairs, span.first_group + i,
                   packed_.as<std::byte>() + span.offset + i * group_bytes(span.kernel));
      }
    }
  }

  Task plan(const OpCall& call, int threads) const override;

 private:
  /// Neighbouring groups of channels that one kernel takes.
  struct Span {
    const int8::SlidingKernel* kernel;
    size_t first_group;
    size_t groups;
    int64_t offset;
  };

  struct Plan {
    PlaneWindow window;
    size_t piece_outputs = 0;
    size_t pieces = 1;
    size_t images = 0;
    /// Offsets in each thread's scratch, which starts with a row of padding.
    int64_t taps_offset = 0;
    int64_t sums_offset = 0;
    int64_t thread_bytes = 0;
    WorkSplit split;
    /// Has work when the input must first be made unsigned, or its channels repeated.
    WorkSplit expansion;
  };

  /// Some neighbouring outputs of one row.
  struct Piece {
    const GemmImage& image;
    int y;
    int x;
    int outputs;
    std::byte* scratch;
  };

  size_t group_bytes(const int8::SlidingKernel* kernel) const {
    return kernel ? int8::depthwise_group_bytes(kernel->dot, filter_.rows, filter_.columns)
                  : int8::depthwise_group_bytes(int8::Dot::kPairs, filter_.depth(), 1);
  }
  size_t first_channel(size_t group) const {
    return slides_ ? std::min(group * kGroupChannels, filter_.outputs - kGroupChannels) : group * kGroupChannels;
  }
  size_t sums_stride() const { return round_up(filter_.outputs, kGroupChannels); }
  bool rounds_in_kernel() const { return slides_ && output_.rounds_in_kernel(); }

  int32_t centered(const Tensor& weights, size_t channel, size_t tap) const {
    const uint8_t flip = unsigned_flip(weights.type);
    return (weights.as<uint8_t>()[channel * filter_.depth() + tap] ^ flip) - flip -
           output_.weight_zero_points()[channel];
  }

  bool fits_bytes(const Tensor& weights, size_t group, int8::Dot dot) const {
    for (size_t channel = first_channel(group); channel < first_channel(group) + kGroupChannels; ++channel) {
      for (size_t tap = 0; tap < filter_.depth(); ++tap) {
        const int32_t weight = centered(weights, channel, tap);
        if (weight < INT8_MIN || weight > INT8_MAX) return false;
        // The instruction pairs each even row of the window with the next.
        const bool is_second = tap / filter_.columns % 2 == 1;
        if (is_second && -(weight + centered(weights, channel, tap - filter_.columns)) > int8::largest_pair_sum(dot)) {
          return false;
        }
      }
    }
    return true;
  }

  void pack_group(const Tensor& weights, int8::Dot dot, size_t group, std::byte* memory) {
    auto* header = reinterpret_cast<int8::DepthwiseGroup*>(memory);
    const size_t columns = slides_ ? filter_.columns : 1;
    const size_t rows = filter_.depth() / columns;
    const size_t depth = int8::depth_of(dot);
    const size_t width = 4 / depth;
    const size_t parts = ceil_div(rows, depth);
    for (size_t lane = 0, channel = first_channel(group); lane < kGroupChannels && channel < filter_.outputs;
         ++lane, ++channel) {
      int32_t sum = 0;
      for (size_t row = 0; row < rows; ++row) {
        std::byte* to = memory + sizeof *header + (row / depth * kGroupChannels + lane) * 4 + row % depth * width;
        for (size_t column = 0; column < columns; ++column, to += parts * kGroupChannels * 4) {
          const int32_t weight = centered(weights, channel, row * columns + column);
          sum += weight;
          to[0] = static_cast<std::byte>(weight);
          if (width == 2) to[1] = static_cast<std::byte>(weight >> 8);
        }
      }
      centered_sums_.as<int32_t>()[channel] = sum;
      header->bias[lane] = output_.start_of_sum(channel, int8::flip_of(dot), sum, sum);
      header->scales[lane] = output_.scales()[channel];
    }
  }

  void slide(const Plan& plan, const Piece& piece, uint8_t padding, void* output) const;
  void compute(const Plan& plan, const Piece& piece, uint8_t padding) const;
  void run(const Plan& plan, const RunContext& context) const;

  FilterShape filter_;
  GemmOutput output_;
  Buffer centered_sums_;
  Buffer packed_;
  std::vector<Span> spans_;
  std::string_view name_;
  bool slides_ = false;
};

// A dilated row is several plain ones, each through every dilation-th column.
void Depthwise::slide(const Plan& plan, const Piece& piece, uint8_t padding, void* output) const {
  const auto& [rows, columns] = plan.window;
  const size_t channels = filter_.outputs;
  const int dilation = columns.dilation;
  const size_t stride = rounds_in_kernel() ? channels : sums_stride();
  int8::SlidingCall call{.input_step = channels * dilation,
                         .channels = channels,
                         .gives_bytes = rounds_in_kernel(),
                         .range = output_.range(),
                         .output_step = stride * dilation};
  kernels::fill_bytes(&padding, 1, call.padding, sizeof call.padding);
  for (int phase = 0; phase < std::min(dilation, piece.outputs); ++phase) {
    const int start = columns.origin(piece.x + phase);
    call.columns_before = ceil_div(std::max(-start, 0), dilation);
    const int first = std::min(start + call.columns_before * dilation, columns.input);
    call.columns_inside = ceil_div(columns.input - first, dilation);
    for (int i = 0, y = rows.origin(piece.y); i < rows.kernel; ++i, y += rows.dilation) {
      call.rows[i] = y < 0 || y >= rows.input
                         ? reinterpret_cast<const uint8_t*>(piece.scratch)
                         : piece.image.input + (static_cast<size_t>(y) * columns.input + first) * channels;
    }
    call.output = static_cast<std::byte*>(output) + phase * stride * (call.gives_bytes ? 1 : sizeof(int32_t));
    call.outputs = ceil_div(piece.outputs - phase, dilation);
    for (const Span& span : spans_) {
      call.first_group = span.first_group;
      call.groups = span.groups;
      call.packed = packed_.as<std::byte>() + span.offset;
      span.kernel->run(call);
    }
  }
}

void Depthwise::compute(const Plan& plan, const Piece& piece, uint8_t padding) const {
  const size_t channels = filter_.outputs;
  const OutputBlock block{.rows = static_cast<size_t>(piece.outputs),
                          .channels = channels,
                          .offset = (static_cast<size_t>(piece.y) * plan.window.columns.output + piece.x) * channels,
                          .stride = channels};
  auto* sums = reinterpret_cast<int32_t*>(piece.scratch + plan.sums_offset);
  if (slides_) {
    slide(plan, piece, padding, rounds_in_kernel() ? static_cast<void*>(piece.image.output + block.offset) : sums);
  } else {
    int8::depthwise_taps({piece.image.input, plan.window.rows, plan.window.columns, channels,
                          reinterpret_cast<const uint8_t*>(piece.scratch), piece.y, piece.x, piece.outputs,
                          packed_.as<std::byte>(), reinterpret_cast<const uint8_t**>(piece.scratch + plan.taps_offset),
                          sums});
  }
  if (!rounds_in_kernel()) {
    output_.finish(piece.image, block, {sums, sums_stride(), block.rows, channels}, centered_sums_.as<int32_t>());
  }
  output_.apply_fused(piece.image, block);
}

void Depthwise::run(const Plan& plan, const RunContext& context) const {
  const int8::WindowAxis& rows = plan.window.rows;
  const int8::WindowAxis& columns = plan.window.columns;
  const size_t copies = filter_.outputs / filter_.groups;
  const auto* input = context.call.input(kActivations).as<uint8_t>();
  if (plan.expansion.count > 0) {
    auto* expanded = reinterpret_cast<uint8_t*>(context.scratch + plan.thread_bytes * plan.split.threads);
    plan.expansion.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo&) {
      int8::repeat_bytes(input + begin, end - begin, copies, output_.input_flip(), expanded + begin * copies);
    });
    input = expanded;
  }
  plan.split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
    std::byte* scratch = context.scratch + thread.index * plan.thread_bytes;
    const size_t items_per_image = rows.output * plan.pieces;
    GemmImage image;
    bool has_padding = false;
    for (size_t item = begin; item < end; ++item) {
      const size_t within = item % items_per_image;
      if (item == begin || within == 0) {
        const size_t index = item / items_per_image;
        image = GemmImage::of(context.call, 0, index * rows.output * columns.output * filter_.outputs, index, false);
        image.input = input + index * rows.input * columns.input * filter_.outputs;
        has_padding = false;
      }
      const auto y = static_cast<int>(within / plan.pieces);
      const auto x = static_cast<int>(within % plan.pieces * plan.piece_outputs);
      const uint8_t padding = output_.padding(image) ^ output_.input_flip();
      if (!has_padding && (!slides_ || rows.origin(y) < 0 || rows.origin(y) + rows.span(1) > rows.input)) {
        kernels::fill_bytes(&padding, 1, scratch, static_cast<size_t>(plan.taps_offset));
        has_padding = true;
      }
      compute(plan, {image, y, x, std::min(static_cast<int>(plan.piece_outputs), columns.output - x), scratch},
              padding);
    }
  });
}

Task Depthwise::plan(const OpCall& call, int threads) const {
  const Tensor& input = call.input(kActivations);
  const Shape& weights = call.input(kWeights).shape;
  Plan plan{
      .window = PlaneWindow::of(resolve_window(call.attributes(), input.shape, weights.slice(1, weights.rank() - 1))),
      .images = static_cast<size_t>(input.shape[0])};
  const auto& [rows, columns] = plan.window;
  const size_t channels = filter_.outputs;
  const size_t width = columns.output;
  const size_t output_bytes = channels * (filter_.rows * std::min(columns.stride, 2) + (rounds_in_kernel() ? 1 : 5));
  const size_t most = std::max(kPieceBytes / output_bytes, slides_ ? kFewOutputs * columns.dilation : 1);
  plan.piece_outputs = ceil_div(width, ceil_div(width, most));
  plan.pieces = ceil_div(width, plan.piece_outputs);

  const auto aligned = [](int64_t count, size_t size) {
    return round_up<int64_t>(checked_mul(count, static_cast<int64_t>(size)), Buffer::kAlignment);
  };
  const auto outputs = static_cast<int64_t>(plan.piece_outputs);
  plan.taps_offset = aligned(slides_ ? std::min<int64_t>(columns.span(outputs), columns.input) : 1, channels);
  plan.sums_offset = plan.taps_offset + aligned(static_cast<int64_t>(filter_.depth()) + 1, sizeof(void*));
  plan.thread_bytes = plan.sums_offset + (rounds_in_kernel() ? 0 : aligned(4 * outputs, sums_stride()));
  const double cost = static_cast<double>(plan.piece_outputs * channels) * static_cast<double>(filter_.depth() + 2) / 2;
  plan.split = WorkSplit::of(plan.images * rows.output * plan.pieces, cost, threads);

  const size_t copies = channels / filter_.groups;
  const bool expands = copies > 1 || output_.input_flip() != 0;
  if (expands) plan.expansion = WorkSplit::of(input.count(), copies > 2 ? 3 : 0.4, threads, 64);
  const int64_t expanded_bytes = expands ? aligned(input.shape.count(), copies) : 0;
  return {.name = name_,
          .run = [this, plan](const RunContext& context) { run(plan, context); },
          .scratch_bytes = checked_add(checked_mul(plan.thread_bytes, plan.split.threads), expanded_bytes)};
}

}  // namespace

KernelPtr compile_depthwise(const KernelRequest& request) {
  return std::make_unique<Depthwise>(request, request.input(kWeights).constant->load());
}

}  // namespace lanewise::simd_int8
