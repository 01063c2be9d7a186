#include "kernels/f32/winograd.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "kernels/tester.h"

namespace lanewise::kernels::tester {
namespace {

constexpr size_t whole_fours(size_t count) { return (count + 3) / 4 * 4; }

/// Random weights, of which some are zero, in both forms.
struct Weights {
  WinogradFilter filter;
  Guarded<float> values;
  Guarded<float> bias;
  Guarded<float> packed;
  Guarded<uint8_t> signs;
  Guarded<float> scratch;

  Weights(Random& random, const WinogradFilter& sizes)
      : filter(sizes),
        values(random.reals(sizes.outputs * sizes.window())),
        bias(random.reals(sizes.outputs)),
        packed(sizes.scheme.points() * sizes.matrix_stride()),
        signs(whole_fours(sizes.outputs) / 4 * sizes.window()),
        scratch(sizes.scratch_floats()) {
    for (size_t i = 0; i < values.size(); i += random.size(1, 9)) values[i] = 0;
    filter.packed = packed.data();
    filter.signs = signs.data();
    pack_winograd(filter, values.data(), bias.data(), scratch.data());
  }
};

/// Every scheme that has kernels, with channel counts that end anywhere in a vector, a panel and a chunk.
std::vector<WinogradFilter> filters() {
  std::vector<WinogradFilter> all;
  Random random(1);
  for (const WinogradAxis& y : kWinogradAxes) {
    for (const WinogradAxis& x : kWinogradAxes) {
      for (size_t repeat = 0; repeat < 4 && y.span() + x.span() <= 14; ++repeat) {
        const size_t parts = x.taps == 4 ? 1 + repeat : 1;
        const size_t width = parts * x.taps - (parts > 1 ? random.size(0, 3) : 0);
        const size_t inputs = parts > 1 ? 4 * random.size(1, 2) : repeat == 0 ? random.size(65, 68) : random.size(1, 9);
        all.push_back(
            {{y, x, parts}, repeat == 1 ? random.size(65, 68) : random.size(1, repeat == 0 ? 4 : 13), width, inputs});
      }
    }
  }
  return all;
}

TEST_CASE("Winograd's transforms convolve one tile, also where it is cut or dilated") {
  Random random(2);
  for (const WinogradFilter& sizes : filters()) {
    const auto [y, x, parts] = sizes.scheme;
    const size_t inputs = sizes.inputs;
    const size_t outputs = sizes.outputs;
    INFO(y.tile, " of ", y.taps, " by ", x.tile, " of ", sizes.width, ", from ", inputs, " to ", outputs);
    const Weights weights(random, sizes);
    const Guarded<float> importances(whole_fours(inputs));
    find_importances(weights.values.data(), weights.values.size() / inputs, inputs, importances.data());
    const size_t row = whole_fours(sizes.depth());
    const Guarded<float> points(sizes.scheme.points() * row);
    WinogradInput input{.height = random.between(4, 9),
                        .width = random.between(5, 20),
                        .channels = inputs,
                        .y = random.between(-1, 0),
                        .x = random.between(-2, 1),
                        .y_step = random.between(1, 2),
                        .x_step = random.between(1, 2),
                        .importances = importances.data(),
                        .point_stride = row};
    const Guarded<float> image = random.reals(input.height * input.width * inputs);
    input.image = image.data();
    const auto pixel = [&](size_t down, size_t across, size_t channel) -> double {
      const ptrdiff_t at_y = input.y + static_cast<ptrdiff_t>(down) * input.y_step;
      const ptrdiff_t at_x = input.x + static_cast<ptrdiff_t>(across) * input.x_step;
      const bool is_inside = at_y >= 0 && at_y < input.height && at_x >= 0 && at_x < input.width;
      return is_inside ? image[(at_y * input.width + at_x) * inputs + channel] : 0;
    };

    Comparison check(5e-4);
    for (size_t part = 0; part < parts; ++part) {
      WinogradInput patch = input;
      patch.x += static_cast<ptrdiff_t>(part * x.taps) * input.x_step;
      patch.points = points.data() + part * inputs;
      double energy = 0;
      for (size_t i = 0; i < sizes.scheme.points() * inputs; ++i) {
        const double value = pixel(i / inputs / x.span(), part * x.taps + i / inputs % x.span(), i % inputs);
        energy += value * value * importances[i % inputs];
      }
      check(transform_winograd_input(sizes.scheme, patch), energy);
    }
    double last_energy = 0;
    for (size_t c = 0; c < inputs; ++c) last_energy += std::pow(image[image.size() - inputs + c], 2) * importances[c];
    check(pixel_energy(image.end() - inputs, importances.data(), inputs), last_energy);

    const Guarded<float> products(sizes.scheme.points() * outputs);
    for (size_t point = 0; point < sizes.scheme.points(); ++point) {
      gemm({}, {.a = points.data() + point * row,
                .rows = 1,
                .depth = sizes.depth(),
                .packed = weights.packed.data() + point * sizes.matrix_stride(),
                .last_column = outputs,
                .out = products.data() + point * outputs});
    }
    const size_t rows = random.size(1, y.tile);
    const size_t columns = random.flip() ? x.tile : random.size(1, x.tile);
    const Guarded<float> residual = random.reals(rows * columns * outputs);
    const Guarded<float> out(residual.size());
    const WinogradOutput output{products.data(),
                                outputs,
                                outputs,
                                out.data(),
                                columns * outputs,
                                outputs,
                                rows,
                                columns,
                                random.flip() ? residual.data() : nullptr,
                                -2,
                                3};
    transform_winograd_output(sizes.scheme, output);
    for (size_t i = 0; i < out.size(); ++i) {
      double sum = weights.bias[i % outputs] + (output.residual ? residual[i] : 0);
      for (size_t k = 0; k < sizes.window(); ++k) {
        sum += weights.values[i % outputs * sizes.window() + k] *
               pixel(i / outputs / columns + k / inputs / sizes.width, i / outputs % columns + k / inputs % sizes.width,
                     k % inputs);
      }
      check(out[i], std::clamp(sum, -2.0, 3.0));
    }
  }
}

TEST_CASE("weights come back from their transformed form, with exact zeros and signs") {
  Random random(3);
  for (const WinogradFilter& sizes : filters()) {
    INFO(sizes.scheme.y.taps, " by ", sizes.width, ", from ", sizes.inputs, " to ", sizes.outputs);
    const Weights weights(random, sizes);
    Comparison check(3e-5);
    for (size_t column = 0; column < sizes.outputs; ++column) {
      if (column % 8 == 0) recover_panel(weights.filter, column, weights.scratch.data());
      const size_t width = panel_width(column / 8 * 8, sizes.outputs);
      check(weights.scratch[column % 8], weights.bias[column]);
      for (size_t k = 0; k < sizes.window(); ++k) {
        const float recovered = weights.scratch[(1 + k) * width + column % 8];
        const float plain = weights.values[column * sizes.window() + k];
        check(recovered, plain);
        check(recovered * INFINITY, plain * INFINITY);
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::kernels::tester
