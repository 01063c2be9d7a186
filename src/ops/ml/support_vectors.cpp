// The steps of a support vector machine that are no matrix products. Pairs of classes are in the order (0, 1), (0, 2),
// ..., (1, 2), ...

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "base/interrupt.h"
#include "ops/elements.h"
#include "ops/ml/ops.h"
#include "ops/shape_rules.h"

namespace lanewise {
namespace {

using enum ElementType;

void sketch_distances(const Sketch& sketch) {
  expect_float(sketch);
  expect_type_of_first(sketch, {1});
  sketch_with_rank(sketch, 2);
}

void infer_distances(const OpCall& call) {
  const Shape& points = call.input(1).shape;
  expect_rank(points, 2, "the second input");
  expect_dims(&call.input(0), {kUnknownDim, points[1]}, "the input");
  call.output().shape = {call.input(0).shape[0], points[0]};
}

/// A matrix product would be faster, but it loses the distance of near points that are far from the origin.
template <class Real>
void measure_distances(const OpCall& call) {
  const auto features = static_cast<size_t>(call.input(0).shape[1]);
  const auto points = static_cast<size_t>(call.input(1).shape[0]);
  for (size_t i = 0, count = call.output().count(); i < count; ++i) {
    count_steps(features);
    const Real* a = call.input(0).as<Real>() + i / points * features;
    const Real* b = call.input(1).as<Real>() + i % points * features;
    Real sum = 0;
    for (size_t k = 0; k < features; ++k) sum += (a[k] - b[k]) * (a[k] - b[k]);
    call.output().as<Real>()[i] = sum;
  }
}

void evaluate_distances(const OpCall& call) {
  (call.output().type == kFloat32 ? measure_distances<float> : measure_distances<double>)(call);
}

double count_distance_operations(const OpCall& call) {
  return 3.0 * static_cast<double>(call.output().count()) * static_cast<double>(call.input(0).shape[1]);
}

int64_t pair_count(int64_t classes) { return checked_mul(classes, classes - 1) / 2; }

enum CompareInput : uint8_t { kLikenesses, kCoefficients, kClassSizes, kOffsets };

void sketch_compare(const Sketch& sketch) {
  expect_type(sketch, {kLikenesses, kCoefficients, kOffsets}, kFloat32);
  expect_type(sketch, {kClassSizes}, kInt64);
  sketch_with_rank(sketch, 2);
}

void infer_compare(const OpCall& call) {
  const int64_t classes = call.input(kClassSizes).shape.count();
  int64_t vectors = 0;
  for (const int64_t size : call.input(kClassSizes).to_ints()) {
    if (size < 0) fail(ErrorCode::kModelInvalid, "a class has ", size, " support vectors");
    vectors = checked_add(vectors, size);
  }
  expect_dims(&call.input(kLikenesses), {kUnknownDim, vectors}, "the matrix of kernel values");
  expect_count(&call.input(kCoefficients), checked_mul(classes - 1, vectors), "the list of coefficients");
  expect_count(&call.input(kOffsets), pair_count(classes), "the list rho");
  const int64_t rows = call.input(kLikenesses).shape[0];
  call.output().shape = {rows, pair_count(classes)};
  if (call.outputs.size() > 1) call.output(1).shape = {rows, classes};
}

/// Each vector has one coefficient for each class but its own.
void evaluate_compare(const OpCall& call) {
  std::vector<size_t> starts{0};
  for (const int64_t size : call.input(kClassSizes).to_ints()) starts.push_back(starts.back() + size);
  const size_t classes = starts.size() - 1;
  const size_t vectors = starts.back();
  auto* margin = call.output().as<float>();
  for (size_t row = 0; row < static_cast<size_t>(call.output().shape[0]); ++row) {
    const float* likenesses = call.input(kLikenesses).as<float>() + row * vectors;
    const auto weigh = [&](size_t own, size_t other) {
      const float* coefficients = call.input(kCoefficients).as<float>() + (other > own ? other - 1 : other) * vectors;
      count_steps(starts[own + 1] - starts[own]);
      double sum = 0;
      for (size_t k = starts[own]; k < starts[own + 1]; ++k) sum += double{coefficients[k]} * likenesses[k];
      return sum;
    };
    float* wins = call.outputs.size() > 1 ? call.output(1).as<float>() + row * classes : nullptr;
    if (wins) std::fill_n(wins, classes, 0.0F);
    const float* offset = call.input(kOffsets).as<float>();
    for (size_t i = 0; i < classes; ++i) {
      for (size_t j = i + 1; j < classes; ++j, ++margin) {
        *margin = static_cast<float>(weigh(i, j) + weigh(j, i) + *offset++);
        if (wins) ++wins[*margin > 0 ? i : j];
      }
    }
  }
}

void sketch_couple(const Sketch& sketch) {
  expect_type(sketch, {0}, kFloat32);
  sketch_with_rank(sketch, 2);
}

void infer_couple(const OpCall& call) {
  const Shape& shape = call.input(0).shape;
  expect_rank(shape, 2, "the input");
  int64_t classes = kUnknownDim;
  if (shape[1] != kUnknownDim) {
    classes = static_cast<int64_t>(std::sqrt(2.0 * static_cast<double>(shape[1]))) + 1;
    expect_dims(shape, {shape[0], pair_count(classes)}, "the input");
  }
  call.output().shape = {shape[0], classes};
}

/// The second method of Wu, Lin and Weng, "Probability estimates for multi-class classification by pairwise coupling":
/// it minimises p'Qp over the chances p, one class at a time. It stops where LIBSVM does, far from convergence.
void couple(const float* pairs, size_t classes, const Scratch<double>& work, float* chances) {
  constexpr size_t kMostSweeps = 100;
  const double tolerance = 0.005 / static_cast<double>(classes);
  double* p = work.data();
  double* qp = p + classes;
  const auto q = [&](size_t i, size_t j) -> double& { return qp[(i + 1) * classes + j]; };
  for (size_t i = 0; i < classes; ++i) q(i, i) = 0;
  for (size_t i = 0; i < classes; ++i) {
    p[i] = 1 / static_cast<double>(classes);
    for (size_t j = i + 1; j < classes; ++j) {
      const double first_wins = *pairs++;
      q(i, i) += (1 - first_wins) * (1 - first_wins);
      q(j, j) += first_wins * first_wins;
      q(i, j) = q(j, i) = -first_wins * (1 - first_wins);
    }
  }
  const auto measure = [&] {
    count_steps(classes * classes);
    double pqp = 0;
    for (size_t i = 0; i < classes; ++i) {
      qp[i] = 0;
      for (size_t j = 0; j < classes; ++j) qp[i] += q(i, j) * p[j];
      pqp += p[i] * qp[i];
    }
    return pqp;
  };
  for (size_t sweep = 0; sweep < kMostSweeps; ++sweep) {
    double pqp = measure();
    if (std::all_of(qp, qp + classes, [&](double x) { return std::fabs(x - pqp) < tolerance; })) break;
    for (size_t i = 0; i < classes; ++i) {
      const double step = (pqp - qp[i]) / q(i, i);
      const double shrink = 1 / (1 + step);
      p[i] += step;
      pqp = (pqp + step * (step * q(i, i) + 2 * qp[i])) * shrink * shrink;
      for (size_t j = 0; j < classes; ++j) {
        qp[j] = (qp[j] + step * q(i, j)) * shrink;
        p[j] *= shrink;
      }
    }
  }
  std::copy_n(p, classes, chances);
}

void evaluate_couple(const OpCall& call) {
  const auto pairs = static_cast<size_t>(call.input(0).shape[1]);
  const auto classes = static_cast<size_t>(call.output().shape[1]);
  const Scratch<double> work(uint64_t{classes} * (classes + 2));
  for (size_t row = 0; row < static_cast<size_t>(call.output().shape[0]); ++row) {
    couple(call.input(0).as<float>() + row * pairs, classes, work, call.output().as<float>() + row * classes);
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::SquaredDistances,
     .min_inputs = 2,
     .max_inputs = 2,
     .sketch = sketch_distances,
     .infer = infer_distances,
     .evaluate = evaluate_distances,
     .operations = count_distance_operations},
    {.type = ops::ComparePairs,
     .min_inputs = 4,
     .max_inputs = 4,
     .max_outputs = 2,
     .sketch = sketch_compare,
     .infer = infer_compare,
     .evaluate = evaluate_compare,
     .value_inputs = 1U << kClassSizes},
    {.type = ops::CouplePairs, .sketch = sketch_couple, .infer = infer_couple, .evaluate = evaluate_couple},
};

}  // namespace

std::span<const OpDef> support_vector_ops() { return kOps; }

}  // namespace lanewise
