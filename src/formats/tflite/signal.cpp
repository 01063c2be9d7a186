// Spectra, complex numbers and noise.

#include "formats/idioms.h"
#include "formats/tflite/mappings.h"

namespace lanewise::tflite {
namespace {

using namespace idioms;
using enum ElementType;

ValueId pairs_of(const Operator& op) {
  if (op.input_info(0).type != kComplex64) fail(ErrorCode::kModelInvalid, "its input is not complex");
  return op.builder.add("Bitcast", {op.input(0)}, {{"to", kFloat32}});
}

void map_part(const Operator& op, const char*) {
  op.set_output(pick(op.builder, pairs_of(op), -1, op.type == "IMAG" ? 1 : 0));
}

void map_complex_abs(const Operator& op, const char*) {
  Builder& builder = op.builder;
  const ValueId pairs = pairs_of(op);
  const ValueId squares = builder.add("Mul", {pairs, pairs});
  op.set_output(builder.add("Sqrt", {builder.add("ReduceSum", {squares, builder.ints({-1})}, {{"keepdims", false}})}));
}

void map_rfft2d(const Operator& op, const char*) {
  Builder& builder = op.builder;
  const ValueId rows = pick(builder, op.input(1), 0, 0);
  const ValueId columns = pick(builder, op.input(1), 0, 1);
  ValueId spectrum = builder.add("DFT", {unsqueeze(builder, op.input(0), -1), columns}, {{"onesided", true}});
  // Converters write a one-dimensional transform as one of a single row.
  const bool is_one_row = op.fixed_size(0, -2) == 1 && builder[rows].constant && op.constant_ints(1)[0] == 1;
  if (!is_one_row) spectrum = builder.add("DFT", {spectrum, rows}, {{"axis", -3}});
  op.set_output(builder.add("Bitcast", {spectrum}, {{"to", kComplex64}}));
}

ValueId random(const Operator& op, const char* graph_op, ValueId shape) {
  Attributes attributes{{"to", kFloat32}};
  const auto first = op.options.scalar<uint64_t>(0);
  const auto second = op.options.scalar<uint64_t>(1);
  if (first != 0 || second != 0) {
    const uint64_t seed = first ^ (second << 32 | second >> 32);
    attributes.set({"state", Tensor::copy_of(kInt64, {1}, &seed)});
  }
  return op.builder.add(graph_op, std::span(&shape, 1), attributes);
}

void map_random(const Operator& op, const char* graph_op) {
  op.set_output(random(op, graph_op, as_list(op.builder, op.input(0))));
}

/// A sample is the number of classes whose running sum of probabilities a uniform number has reached.
void map_multinomial(const Operator& op, const char*) {
  Builder& builder = op.builder;
  const ValueId sums = builder.add("CumSum", {builder.add("Softmax", {op.input(0)}), builder.scalar(kInt64, -1)});
  const ValueId sizes[] = {dimension(builder, sums, 0), as_list(builder, op.input(1)), builder.ints({1})};
  const ValueId draws = random(op, "RandomUniform", concat(builder, sizes, 0));
  const ValueId reached = builder.add("GreaterOrEqual", {draws, unsqueeze(builder, slice(builder, sums, 1, 0, -1), 1)});
  op.set_output(builder.add("ReduceSum", {cast(builder, reached, kInt64), builder.ints({-1})}, {{"keepdims", false}}));
}

constexpr Mapping kMappings[] = {
    {"COMPLEX_ABS", map_complex_abs},
    {"IMAG", map_part},
    {"MULTINOMIAL", map_multinomial},
    {"RANDOM_STANDARD_NORMAL", map_random, "RandomNormal"},
    {"RANDOM_UNIFORM", map_random, "RandomUniform"},
    {"REAL", map_part},
    {"RFFT2D", map_rfft2d},
};

}  // namespace

std::span<const Mapping> signal_mappings() { return kMappings; }

}  // namespace lanewise::tflite
