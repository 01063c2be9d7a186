// Spectra, complex numbers and noise.

#include "formats/term.h"
#include "formats/tflite/mappings.h"
#include "ops/signal/ops.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

Term pairs_of(const Operator& op) {
  if (op.input_info(0).type != kComplex64) fail(ErrorCode::kModelInvalid, "its input is not complex");
  return emit(ops::Bitcast, {op.input(0)}, {{attr::to, kFloat32}});
}

void map_part(const Operator& op, OpRef) { op.set_output(pick(pairs_of(op), -1, op.type == "IMAG" ? 1 : 0)); }

void map_complex_abs(const Operator& op, OpRef) {
  const Term pairs = pairs_of(op);
  const Term squares = pairs * pairs;
  op.set_output(emit(ops::Sqrt, {emit(ops::ReduceSum, {squares, op.builder.ints({-1})}, {{attr::keepdims, false}})}));
}

void map_rfft2d(const Operator& op, OpRef) {
  const Term rows = pick(op.input(1), 0, 0);
  const Term columns = pick(op.input(1), 0, 1);
  Term spectrum = emit(ops::DFT, {unsqueeze(op.input(0), {-1}), columns}, {{attr::onesided, true}});
  // Converters write a one-dimensional transform as one of a single row.
  const bool is_one_row = op.fixed_size(0, -2) == 1 && rows.value().constant && op.constant_ints(1)[0] == 1;
  if (!is_one_row) spectrum = emit(ops::DFT, {spectrum, rows}, {{attr::signal_axis, -3}});
  op.set_output(emit(ops::Bitcast, {spectrum}, {{attr::to, kComplex64}}));
}

Term random(const Operator& op, OpRef graph_op, Term shape) {
  Attributes attributes{{attr::to, kFloat32}};
  const auto first = op.options.scalar<uint64_t>(0);
  const auto second = op.options.scalar<uint64_t>(1);
  if (first != 0 || second != 0) {
    const uint64_t seed = first ^ (second << 32 | second >> 32);
    attributes.set({attr::state, Tensor::copy_of(kInt64, {1}, &seed)});
  }
  return emit(graph_op, {shape}, attributes);
}

void map_random(const Operator& op, OpRef graph_op) { op.set_output(random(op, graph_op, as_list(op.input(0)))); }

/// A sample is the number of classes whose running sum of probabilities a uniform number has reached.
void map_multinomial(const Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const Term sums = emit(ops::CumSum, {emit(ops::Softmax, {op.input(0)}), builder.scalar(kInt64, -1)});
  const Term sizes[] = {dim_of(sums, 0), as_list(op.input(1)), builder.ints({1})};
  const Term draws = random(op, ops::RandomUniform, concat(sizes, 0));
  const Term reached = emit(ops::GreaterOrEqual, {draws, unsqueeze(slice(sums, 1, 0, -1), {1})});
  op.set_output(emit(ops::ReduceSum, {cast(reached, kInt64), builder.ints({-1})}, {{attr::keepdims, false}}));
}

constexpr Mapping kMappings[] = {
    {"COMPLEX_ABS", map_complex_abs},
    {"IMAG", map_part},
    {"MULTINOMIAL", map_multinomial},
    {"RANDOM_STANDARD_NORMAL", map_random, ops::RandomNormal},
    {"RANDOM_UNIFORM", map_random, ops::RandomUniform},
    {"REAL", map_part},
    {"RFFT2D", map_rfft2d},
};

}  // namespace

std::span<const Mapping> signal_mappings() { return kMappings; }

}  // namespace lanewise::tflite
