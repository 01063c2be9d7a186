#include <numbers>

#include "formats/onnx/converters.h"
#include "ops/signal/ops.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

Term convert_dft(SourceNode& node) {
  const Term& x = node.input();
  Attributes attributes = node.copy({attr::inverse, attr::onesided});
  const Term axis = node.optional(2);
  if (!axis || axis.known_scalar()) {
    const int64_t fallback = node.opset() < 20 ? node.integer("axis", 1) : -2;
    attributes.set({attr::signal_axis, axis ? axis.value().constant->load().int_at(0) : fallback});
    return emit(ops::DFT, {x, node.optional(1)}, attributes);
  }
  // An axis that is known only in the run becomes the second of four.
  const Term position = reshape(axis, {1});
  const Term before = slice(dims_of(x), 0, 0, position);
  const Term after = slice(dims_of(x), 0, position + 1, -1);
  const Term folded = reshape(x, {reduce(ops::ReduceProd, before, {}), emit(ops::Gather, {dims_of(x), position}),
                                  reduce(ops::ReduceProd, after, {}), dim_of(x, -1)});
  attributes.set({attr::signal_axis, 1});
  const Term y = emit(ops::DFT, {folded, node.optional(1)}, attributes);
  return reshape(y, {before, dim_of(y, 1), after, dim_of(y, 3)});
}

Term convert_stft(SourceNode& node) {
  return emit_outputs(ops::STFT, node.inputs(), 1, {{attr::stft_onesided, node.integer("onesided", 1)}})[0];
}

Term as_output_type(SourceNode& node, const Term& x) { return cast(x, node.data_type("output_datatype", {kFloat32})); }

/// `constant - first * cos(angle) + second * cos(2 * angle)`, over one period.
Term cosine_window(SourceNode& node, double constant, double first, double second = 0) {
  const Term period = cast(to_scalar(node.input()), kFloat64) + (node.integer("periodic", 1) != 0 ? 0 : -1);
  const Term angle = cast(count_to(node.input()), kFloat64) * (2 * std::numbers::pi) / period;
  return as_output_type(node, emit(ops::Cos, {angle}) * -first + emit(ops::Cos, {angle * 2}) * second + constant);
}

Term convert_hann(SourceNode& node) { return cosine_window(node, 0.5, 0.5); }
Term convert_blackman(SourceNode& node) { return cosine_window(node, 0.42, 0.5, 0.08); }

Term convert_hamming(SourceNode& node) {
  if (node.opset() < 29) return cosine_window(node, 25.0 / 46, 21.0 / 46);
  return cosine_window(node, node.real("alpha", 0.54), node.real("beta", 0.46));
}

Term convert_mel_weight_matrix(SourceNode& node) {
  enum Input : uint8_t { kBands, kLength, kRate, kLowest, kHighest };
  constexpr double kCornerHertz = 700;
  const auto real = [&](Input input) { return cast(to_scalar(node.input(input)), kFloat64); };
  // The mel scale's constant factor cancels, as the edges are only spaced evenly on it.
  const auto mel = [&](Input input) { return emit(ops::Log, {real(input) * (1 / kCornerHertz) + 1}); };
  const Term edge_count = real(kBands) + 2;
  const Term mels = cast(count_to(edge_count), kFloat64) * ((mel(kHighest) - mel(kLowest)) / edge_count) + mel(kLowest);
  const Term edges =
      emit(ops::Floor, {(emit(ops::Exp, {mels}) + -1) * kCornerHertz * (real(kLength) + 1) / real(kRate)});
  const Term lower = slice(edges, 0, 0, -2);
  const Term centre = slice(edges, 0, 1, -1);
  const Term upper = slice(edges, 0, 2);
  const Term bins = unsqueeze(cast(count_to(real(kLength) * 0.5 + 1), kFloat64), {1});
  const Term slope =
      where(emit(ops::Less, {bins, centre}), (bins - lower) / (centre - lower), (upper - bins) / (upper - centre));
  return as_output_type(
      node, where(emit(ops::Equal, {bins, centre}), bins.scalar(1), emit(ops::Clip, {slope}, {{attr::min, 0.0}})));
}

constexpr Converter kConverters[] = {
    {"BlackmanWindow", convert_blackman},  //
    {"DFT", convert_dft},
    {"HammingWindow", convert_hamming},
    {"HannWindow", convert_hann},
    {"MelWeightMatrix", convert_mel_weight_matrix},
    {"STFT", convert_stft},
};

}  // namespace

std::span<const Converter> signal_converters() { return kConverters; }

}  // namespace lanewise::onnx
