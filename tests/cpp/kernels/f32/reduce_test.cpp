#include "kernels/f32/reduce.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kernels/tester.h"

namespace lanewise::kernels::tester {
namespace {

constexpr Reducer kReducers[] = {Reducer::kSum, Reducer::kMax, Reducer::kMin, Reducer::kPoolMax};

double reduced(Reducer reducer, const std::vector<double>& values) {
  double result = reducer == Reducer::kSum ? 0 : values[0];
  for (const double value : values) {
    result = reducer == Reducer::kSum   ? result + value
             : reducer == Reducer::kMin ? std::min(result, value)
                                        : std::max(result, value);
  }
  return result;
}

TEST_CASE("a value that is not finite is found wherever it lies, and not past the end") {
  Random random(1);
  for (size_t count = 1; count <= 40; ++count) {
    const Guarded<float> values = random.reals(count, -1e30F, 1e30F);
    Comparison check;
    check(all_finite(values.data(), count), true);
    for (float& value : values) {
      value = random.flip() ? NAN : -INFINITY;
      check(all_finite(values.data(), count), false);
      value = 0;
    }
  }
}

TEST_CASE("float windows and rows of any length are reduced") {
  Random random(2);
  for (const Reducer reducer : kReducers) {
    for (size_t length = 1; length <= 70; ++length) {
      INFO("reducer ", static_cast<int>(reducer), ", length ", length);
      const size_t outputs = random.size(1, 6);
      const size_t rows = random.size(1, 3);
      const size_t columns = random.size(1, 3);
      const size_t line = (outputs + columns - 1) * length;
      const float scale = reducer == Reducer::kSum ? 0.5F : 1;
      const Guarded<float> input = random.reals(rows * line);
      const Guarded<float> out(outputs * length);
      reduce_windows(reducer,
                     {input.data(), outputs, length, rows, line, columns, length, length, out.data(), length, scale});
      Comparison check(1e-5);
      for (size_t i = 0; i < out.size(); ++i) {
        std::vector<double> window(rows * columns);
        for (size_t tap = 0; tap < window.size(); ++tap)
          window[tap] = input[i + tap / columns * line + tap % columns * length];
        check(out[i], scale * reduced(reducer, window));
      }
      if (reducer == Reducer::kPoolMax) continue;
      const Guarded<float> totals(input.size() / length);
      reduce_rows(reducer, input.data(), totals.size(), length, scale, totals.data());
      for (size_t row = 0; row < totals.size(); ++row) {
        check(totals[row], scale * reduced(reducer, {&input[row * length], &input[(row + 1) * length]}));
      }
    }
  }
}

TEST_CASE("the float softmax takes rows and columns of any length") {
  Random random(3);
  for (size_t length = 1; length <= 40; ++length) {
    CAPTURE(length);
    const size_t rows = random.size(1, 6);
    const Guarded<float> input = random.reals(rows * length, -8, 8);
    const auto share = [&](size_t index, size_t first, size_t step, size_t count) {
      double sum = 0;
      for (size_t i = 0; i < count; ++i) sum += std::exp(double{input[first + i * step]} - input[index]);
      return 1 / sum;
    };
    const Guarded<float> across(input.size());
    const Guarded<float> logarithms(input.size());
    const Guarded<float> down(input.size());
    softmax_rows(input.data(), rows, length, false, across.data());
    softmax_rows(input.data(), rows, length, true, logarithms.data());
    const Guarded<float> logarithms_down(input.size());
    softmax_columns(input.data(), rows, length, length, false, down.data());
    softmax_columns(input.data(), rows, length, length, true, logarithms_down.data());
    Comparison check(1e-5);
    for (size_t i = 0; i < input.size(); ++i) {
      const double expected = share(i, i / length * length, 1, length);
      check(across[i], expected);
      check(logarithms[i], std::log(expected));
      check(down[i], share(i, i % length, length, rows));
      check(logarithms_down[i], std::log(share(i, i % length, length, rows)));
    }
  }
}

TEST_CASE("rows of any length are normalised") {
  Random random(4);
  for (size_t length = 1; length <= 70; ++length) {
    CAPTURE(length);
    const Guarded<float> input = random.reals(random.size(1, 3) * length);
    const Guarded<float> scale = random.reals(length);
    const Guarded<float> bias = random.reals(length);
    const Guarded<float> out(input.size());
    const RowNormalization rule{length, random.flip() ? scale.data() : nullptr, random.flip() ? bias.data() : nullptr,
                                0.01F, random.flip()};
    normalize_rows(rule, input.data(), input.size() / length, out.data());
    Comparison check(1e-5);
    for (size_t first = 0; first < input.size(); first += length) {
      const auto count = static_cast<double>(length);
      const double mean =
          rule.subtract_mean ? reduced(Reducer::kSum, {&input[first], &input[first + length]}) / count : 0;
      double variance = rule.epsilon;
      for (size_t i = 0; i < length; ++i) variance += std::pow(input[first + i] - mean, 2) / count;
      for (size_t i = 0; i < length; ++i) {
        check(out[first + i], (input[first + i] - mean) / std::sqrt(variance) * (rule.scale ? scale[i] : 1) +
                                  (rule.bias ? bias[i] : 0));
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::kernels::tester
