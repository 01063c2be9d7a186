#include <doctest/doctest.h>

#include <cfloat>
#include <cmath>
#include <numbers>

#include "kernels/f32/elementwise.h"
#include "kernels/tester.h"

using namespace lanewise::kernels;
using namespace lanewise::kernels::tester;

namespace {

/// A float's last place is from 6e-8 to 1.2e-7 of it.
constexpr double kRelativeError = 5e-7;

struct Function {
  const char* name;
  const ElementwiseFunction& vector;
  double (*exact)(double, double);
};

template <double (*Exact)(double)>
double of_first(double a, double /*b*/) {
  return Exact(a);
}

double softplus(double x) { return std::fmax(x, 0) + std::log1p(std::exp(-std::fabs(x))); }
/// musl gives numbers for some large negative arguments.
double area_cosine(double x) { return x < 1 ? NAN : std::acosh(x); }
double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }

const Function kFunctions[] = {
    {"Ceil", kCeil, of_first<ceil>},
    {"Round", kRound, of_first<nearbyint>},
    {"Sign", kSign, of_first<sign>},
    {"Log", kLog, of_first<log>},
    {"Softplus", kSoftplus, of_first<softplus>},
    {"Sin", kSin, of_first<sin>},
    {"Cos", kCos, of_first<cos>},
    {"Tan", kTan, of_first<tan>},
    {"Asin", kAsin, of_first<asin>},
    {"Acos", kAcos, of_first<acos>},
    {"Atan", kAtan, of_first<atan>},
    {"Sinh", kSinh, of_first<sinh>},
    {"Cosh", kCosh, of_first<cosh>},
    {"Asinh", kAsinh, of_first<asinh>},
    {"Acosh", kAcosh, of_first<area_cosine>},
    {"Atanh", kAtanh, of_first<atanh>},
    {"Pow", kPow, pow},
    {"Atan2", kAtan2, atan2},
};

float awkward_number(Random& random) {
  constexpr float kEdges[] = {0, 1, 2, 3, 0.5F, 2.5F, 89.3F, FLT_MIN, FLT_MAX, 1e-42F, INFINITY, NAN};
  const float sizes[] = {kEdges[random.size(0, std::size(kEdges) - 1)],
                         random.real(0, 1),
                         random.real(0, 10),
                         random.real(0, 200),
                         1 + std::ldexp(random.real(), -random.between(0, 24)),
                         std::ldexp(random.real(0, 1), random.between(-130, 128)),
                         static_cast<float>(random.between(0, 40000) * std::numbers::pi / 2)};
  return sizes[random.size(0, std::size(sizes) - 1)] * (random.between(0, 2) == 0 ? -1.0F : 1.0F);
}

}  // namespace

TEST_CASE("the float functions are within a few units in the last place, at every length and in place") {
  for (const Function& function : kFunctions) {
    Random random(1);
    int wrong = 0;
    for (size_t round = 0; round < 600; ++round) {
      const size_t count = 1 + round % 37;
      const Guarded<float> a(count);
      const Guarded<float> b(count);
      const Guarded<float> out(count);
      for (size_t i = 0; i < count; ++i) {
        out[i] = a[i] = awkward_number(random);
        b[i] = awkward_number(random);
      }
      function.vector.run({round % 2 == 0 ? a.data() : out.data(), b.data(), out.data(), count});
      for (size_t i = 0; i < count; ++i) {
        const double exact = function.exact(a[i], b[i]);
        const bool is_close = std::isnan(exact) ? std::isnan(out[i])
                              : std::isinf(static_cast<float>(exact))
                                  ? out[i] == static_cast<float>(exact)
                                  : std::fabs(out[i] - exact) <= kRelativeError * std::fabs(exact) + 2 * FLT_MIN;
        if (is_close || ++wrong > 3) continue;
        FAIL_CHECK(std::string(function.name), "(", a[i], ", ", b[i], ") is ", out[i], ", off by ", out[i] / exact - 1);
      }
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("a function's result does not depend on its neighbours, which may take the scalar path") {
  for (const Function& function : kFunctions) {
    Random random(2);
    const Guarded<float> a(200);
    const Guarded<float> together(a.size());
    for (float& x : a) x = awkward_number(random);
    const Guarded<float> b = random.reals(a.size(), -4, 4);
    function.vector.run({a.data(), b.data(), together.data(), a.size()});
    Comparison check;
    for (size_t i = 0; i < a.size(); ++i) {
      float alone = 0;
      function.vector.run({&a[i], &b[i], &alone, 1});
      check(alone, together[i]);
    }
  }
}
