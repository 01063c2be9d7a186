#include "kernels/f32/elementwise.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/tester.h"

namespace lanewise::kernels::tester {
namespace {

constexpr float kFirst = 0.25F;
constexpr float kSecond = 0.75F;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double gelu_tanh(double x) {
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
}

struct Definition {
  const ElementwiseFunction& function;
  double (*scalar)(double a, double b);
};

const Definition kDefinitions[] = {
    {kAdd, [](double a, double b) { return a + b; }},
    {kSub, [](double a, double b) { return a - b; }},
    {kMul, [](double a, double b) { return a * b; }},
    {kDiv, [](double a, double b) { return a / b; }},
    {kMin, [](double a, double b) { return std::min(a, b); }},
    {kMax, [](double a, double b) { return std::max(a, b); }},
    {kPRelu, [](double a, double b) { return a < 0 ? a * b : a; }},
    {kAbs, [](double a, double) { return std::abs(a); }},
    {kNeg, [](double a, double) { return -a; }},
    {kFloor, [](double a, double) { return std::floor(a); }},
    {kSqrt, [](double a, double) { return std::sqrt(a); }},
    {kReciprocal, [](double a, double) { return 1 / a; }},
    {kHardSwish, [](double a, double) { return a * std::clamp(a / 6 + 0.5, 0.0, 1.0); }},
    {kExp, [](double a, double) { return std::exp(a); }},
    {kSigmoid, [](double a, double) { return sigmoid(a); }},
    {kSilu, [](double a, double) { return a * sigmoid(a); }},
    {kTanh, [](double a, double) { return std::tanh(a); }},
    {kErf, [](double a, double) { return std::erf(a); }},
    {kGelu, [](double a, double) { return a * std::erfc(-a / std::numbers::sqrt2) / 2; }},
    {kGeluTanh, [](double a, double) { return gelu_tanh(a); }},
    {kClip, [](double a, double) { return std::clamp<double>(a, kFirst, kSecond); }},
    {kHardSigmoid, [](double a, double) { return std::clamp(a * kFirst + kSecond, 0.0, 1.0); }},
    {kElu, [](double a, double) { return a < 0 ? kFirst * std::expm1(a) : a; }},
};

TEST_CASE("arithmetic and activations take any count of floats, in place too") {
  Random random(1);
  for (const Definition& definition : kDefinitions) {
    for (size_t count = 1; count <= 35; ++count) {
      INFO("function ", &definition - kDefinitions, ", count ", count);
      const Guarded<float> a = random.reals(count, -6, 6);
      const Guarded<float> b = random.reals(count, -6, 6);
      const Guarded<float> out(count);
      const bool is_in_place = random.flip();
      if (is_in_place) std::ranges::copy(a, out.begin());
      definition.function.run({.a = is_in_place ? out.data() : a.data(),
                               .b = b.data(),
                               .out = out.data(),
                               .count = count,
                               .first = kFirst,
                               .second = kSecond});
      Comparison check(5e-6);
      for (size_t i = 0; i < count; ++i) check(out[i], definition.scalar(a[i], b[i]));
    }
  }
}

}  // namespace
}  // namespace lanewise::kernels::tester
