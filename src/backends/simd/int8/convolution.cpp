// QuantizedConv and QuantizedConvTranspose as GEMM tiles over windows.

#include <cstring>
#include <numeric>

#include "backends/simd/int8/gemm_plan.h"
#include "backends/simd/int8/winograd_plan.h"
#include "ops/standard/ops.h"

namespace lanewise::simd_int8 {
namespace {

Shape kernel_shape(const OpCall& call) {
  const Shape& weights = call.input(kWeights).shape;
  return weights.slice(1, weights.rank() - 1);
}

GemmImage image_of(const OpCall& call, size_t image, size_t output_offset) {
  const auto images = static_cast<size_t>(call.output().shape[0]);
  return GemmImage::of(call, call.input(kActivations).count() / images * image,
                       call.output().count() / images * image + output_offset, image, false);
}

/// Runs `plan` on each image of the call, from `output_offset` in the image's output on.
void convolve(const RunContext& context, const GemmPlan& plan, const PackedWeights& weights, size_t output_offset) {
  plan.run(context.scratch, context.threads,
           [&](size_t image) { return GemmPlan::Operands{image_of(context.call, image, output_offset), weights}; });
}

class Convolution final : public Kernel {
 public:
  Convolution(const KernelRequest& request, Gemm gemm, const Tensor& weights, bool allows_winograd)
      : packed_(std::move(gemm), weights.as<uint8_t>(), int8::WeightOrder::kByColumn, request.settings,
                allows_winograd),
        allows_winograd_(allows_winograd) {
    packed_inputs = packed_gemm_inputs(request);
  }

  Task plan(const OpCall& call, int threads) const override {
    const Shape& input = call.input(kActivations).shape;
    const PlaneWindow window = PlaneWindow::of(resolve_window(call.attributes(), input, kernel_shape(call)));
    if (allows_winograd_ && WinogradPlan::pays(packed_.gemm(), window)) {
      const WinogradPlan plan(packed_.gemm(), packed_.weights(), window, static_cast<size_t>(input[0]), threads);
      const auto run = [plan](const RunContext& context) {
        plan.run(context.scratch, context.threads, [&](size_t image) { return image_of(context.call, image, 0); });
      };
      return {.name = "winograd_i8_4x4", .run = run, .scratch_bytes = plan.scratch_bytes()};
    }
    const auto is_pointwise = [](const int8::WindowAxis& axis) {
      return axis.kernel == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
    };
    const size_t outputs = packed_.gemm().filter().outputs;
    const GemmGeometry geometry = is_pointwise(window.rows) && is_pointwise(window.columns)
                                      ? GemmGeometry::of_matrix(input.count(1, input.rank() - 1), outputs)
                                      : GemmGeometry::of(window, outputs);
    const GemmPlan plan(packed_, geometry, static_cast<size_t>(input[0]), threads);
    return {.name = plan.name(),
            .run = [this, plan](const RunContext& context) { convolve(context, plan, packed_.weights(), 0); },
            .scratch_bytes = plan.scratch_bytes()};
  }

 private:
  PackedGemm packed_;
  bool allows_winograd_;
};

/// Along one axis of a transposed convolution, the outputs o with (o + pad) % stride == `index` are an ordinary
/// convolution by some of the taps, taken backwards.
struct Phase {
  int index = 0;
  /// The taps are last_tap - i * tap_step for i < taps. There may be none.
  int taps = 0;
  int last_tap = 0;
  int tap_step = 1;
  int dilation = 1;

  static Phase of(int index, int kernel, int stride, int dilation) {
    const int shared = std::gcd(stride, dilation);
    Phase phase{.index = index, .tap_step = stride / shared, .dilation = dilation / shared};
    for (int tap = 0; tap < kernel; ++tap) {
      if (tap * dilation % stride != index) continue;
      ++phase.taps;
      phase.last_tap = tap;
    }
    return phase;
  }

  /// A phase without taps still gives the bias, through one tap of zeros.
  size_t kernel() const { return std::max(taps, 1); }
  int first_output(const int8::WindowAxis& whole) const {
    return ((index - whole.padding) % whole.stride + whole.stride) % whole.stride;
  }
  int8::WindowAxis window(const int8::WindowAxis& whole) const {
    const int first = first_output(whole);
    const int64_t start =
        (int64_t{first} + whole.padding - index) / whole.stride - last_tap * whole.dilation / whole.stride;
    return {.input = whole.input,
            .output = ceil_div(std::max(whole.output - first, 0), whole.stride),
            .kernel = static_cast<int>(kernel()),
            .dilation = dilation,
            .padding = static_cast<int>(-start)};
  }
};

class TransposedConvolution final : public Kernel {
 public:
  TransposedConvolution(const KernelRequest& request, const Tensor& weights) {
    packed_inputs = packed_gemm_inputs(request);
    const FilterShape whole = FilterShape::of(weights.shape, request.attributes());
    const GemmOperands operands = GemmOperands::of(request);
    const auto entry = [&](const Key<Ints>& key, size_t from_end) {
      return static_cast<int>(window_entry(request.attributes(), key, from_end));
    };
    for (int y = 0; y < entry(attr::strides, 2); ++y) {
      for (int x = 0; x < entry(attr::strides, 1); ++x) {
        const Phase rows =
            Phase::of(y, static_cast<int>(whole.rows), entry(attr::strides, 2), entry(attr::dilations, 2));
        const Phase columns =
            Phase::of(x, static_cast<int>(whole.columns), entry(attr::strides, 1), entry(attr::dilations, 1));
        FilterShape filter = whole;
        filter.rows = rows.kernel();
        filter.columns = columns.kernel();
        filter.has_dense_columns = columns.dilation == 1;
        Gemm gemm(request.attributes(), operands, filter);
        const Buffer taps = gather_taps(weights.as<uint8_t>(), whole, gemm, rows, columns);
        parts_.push_back(
            {rows, columns, {std::move(gemm), taps.as<uint8_t>(), int8::WeightOrder::kByColumn, request.settings}});
      }
    }
  }

  Task plan(const OpCall& call, int threads) const override {
    struct Step {
      GemmPlan plan;
      PackedWeights weights;
      size_t output_offset;
    };
    const Shape& input = call.input(kActivations).shape;
    const auto [rows, columns] =
        PlaneWindow::of(resolve_transposed_window(call.attributes(), input, kernel_shape(call)));
    const auto pixel = static_cast<size_t>(call.output().shape.back());
    const size_t row = pixel * columns.output;
    const auto steps = std::make_shared<std::vector<Step>>();
    Task task{.name = "conv_transpose_i8"};
    for (const Part& part : parts_) {
      const GemmGeometry geometry{
          {part.rows.window(rows), part.columns.window(columns)}, pixel * columns.stride, row * rows.stride};
      if (geometry.window.rows.output == 0 || geometry.window.columns.output == 0) continue;
      steps->push_back({{part.packed, geometry, static_cast<size_t>(input[0]), threads},
                        part.packed.weights(),
                        part.rows.first_output(rows) * row + part.columns.first_output(columns) * pixel});
      task.scratch_bytes = std::max(task.scratch_bytes, steps->back().plan.scratch_bytes());
    }
    task.run = [steps](const RunContext& context) {
      for (const Step& step : *steps) convolve(context, step.plan, step.weights, step.output_offset);
    };
    return task;
  }

 private:
  struct Part {
    Phase rows;
    Phase columns;
    PackedGemm packed;
  };

  static Buffer gather_taps(const uint8_t* weights, const FilterShape& whole, const Gemm& gemm, const Phase& rows,
                            const Phase& columns) {
    const FilterShape& filter = gemm.filter();
    Buffer taps(static_cast<int64_t>(filter.outputs) * static_cast<int64_t>(filter.depth()));
    auto* to = taps.as<uint8_t>();
    for (size_t output = 0; output < filter.outputs; ++output) {
      for (size_t tap = 0; tap < filter.rows * filter.columns; ++tap, to += filter.channels) {
        if (rows.taps == 0 || columns.taps == 0) {
          std::memset(to, gemm.output().weight_zero_points()[output], filter.channels);
          continue;
        }
        const size_t y = rows.last_tap - tap / filter.columns * rows.tap_step;
        const size_t x = columns.last_tap - tap % filter.columns * columns.tap_step;
        std::memcpy(to, weights + output * whole.depth() + (y * whole.columns + x) * filter.channels, filter.channels);
      }
    }
    return taps;
  }

  std::vector<Part> parts_;
};

}  // namespace

KernelPtr compile_convolution(const KernelRequest& request) {
  const Attributes& attributes = request.attributes();
  const Tensor weights = request.input(kWeights).constant->load();
  Gemm gemm(attributes, GemmOperands::of(request), FilterShape::of(weights.shape, attributes));
  const auto is_unit = [&](const Key<Ints>& key) {
    return window_entry(attributes, key, 1) == 1 && window_entry(attributes, key, 2) == 1;
  };
  const bool allows_winograd = request.settings.memory_policy == MemoryPolicy::kNormal && is_unit(attr::strides) &&
                               is_unit(attr::dilations) && WinogradPlan::is_exact(gemm, weights);
  return std::make_unique<Convolution>(request, std::move(gemm), weights, allows_winograd);
}

KernelPtr compile_transposed_convolution(const KernelRequest& request) {
  return std::make_unique<TransposedConvolution>(request, request.input(kWeights).constant->load());
}

}  // namespace lanewise::simd_int8
