#include "passes/optimize/fold_padding.h"

#include <algorithm>

#include "ops/quantized/parameters.h"
#include "ops/shape_rules.h"
#include "passes/pattern.h"

namespace lanewise {
namespace {

using namespace pattern;

constexpr Symbol padded{0};
constexpr Pattern kPad = op(ops::Pad).as(padded);
constexpr Pattern kPaddedWindow = either(op(ops::Conv, kPad), op(ops::QuantizedConv, kPad), op(ops::MaxPool, kPad));

/// What a constant-mode Pad adds at the starts and then the ends of the spatial axes, if it leaves the others alone.
std::optional<std::vector<int64_t>> spatial_padding(const Rewriter& rewriter, const Node& pad) {
  const int rank = rewriter[pad.inputs[0]].rank();
  const auto is_known = [&](size_t input) {
    return pad.input(input) == kNoValue || rewriter[pad.inputs[input]].constant;
  };
  if (pad.attributes[attr::pad_mode] != PadMode::kConstant || rank < 3 || !is_known(1) || !is_known(3))
    return std::nullopt;
  const std::vector<int64_t> amounts = rewriter[pad.inputs[1]].constant->load().to_ints();
  const std::vector<int64_t> axes =
      (pad.input(3) == kNoValue ? Tensor::from_ints(first_axes(rank).span()) : rewriter[pad.inputs[3]].constant->load())
          .to_ints();
  if (amounts.size() != 2 * axes.size()) return std::nullopt;
  std::vector<int64_t> spatial(size_t{2} * (rank - 2));
  for (size_t i = 0; i < amounts.size(); ++i) {
    const int64_t listed = axes[i % axes.size()];
    const int64_t axis = listed < 0 ? listed + rank : listed;
    if (amounts[i] == 0) continue;
    if (amounts[i] < 0 || amounts[i] > INT16_MAX || axis < 1 || axis > rank - 2) return std::nullopt;
    spatial[i / axes.size() * (rank - 2) + axis - 1] = amounts[i];
  }
  return spatial;
}

/// Whether a MaxPool may skip padding of this value, as it skips its own.
bool never_wins(const Rewriter& rewriter, const Node& pool, const Node& pad, double value,
                std::span<const int64_t> amounts) {
  const std::span<const int64_t> kernel = pool.attributes[attr::kernel];
  if (pool.attributes[attr::ceil_mode] || 2 * kernel.size() != amounts.size()) return false;
  if (!std::ranges::all_of(pool.attributes[attr::dilations], [](int64_t dilation) { return dilation == 1; }))
    return false;
  for (size_t i = 0; i < amounts.size(); ++i) {
    if (amounts[i] >= kernel[i % kernel.size()]) return false;
  }
  const Node* clip = rewriter.producer_of(pad.inputs[0], ops::Clip);
  if (!clip) return value <= -std::numeric_limits<float>::max();
  return value <= std::min(clip->attributes[attr::min], clip->attributes[attr::max]);
}

/// Whether padding of this value is the same to `window` as its own.
bool is_neutral(const Rewriter& rewriter, const Node& window, const Node& pad, double value, Ints amounts) {
  constexpr size_t kRunZeroPoints = 4;
  if (window.is(ops::QuantizedConv)) {
    return window.input(kRunZeroPoints) == kNoValue && value == Affine::of(window.attributes, attr::input).zero_point;
  }
  if (rewriter[pad.inputs[0]].type != ElementType::kFloat32) return false;
  return window.is(ops::Conv) ? value == 0 : never_wins(rewriter, window, pad, value, amounts);
}

ValueId widen_padding(const Match& found) {
  const Node& pad = found.node(padded);
  Node window = *found.root;
  std::optional<std::vector<int64_t>> amounts = spatial_padding(found.graph, pad);
  const std::optional<double> value = pad.input(2) == kNoValue ? 0 : found.graph.scalar_value(pad.inputs[2]);
  const Ints own = window.attributes[attr::pads];
  if (!amounts || !value || window.attributes[attr::padding] != Padding::kExplicit) return kNoValue;
  if (!own.empty() && own.size() != amounts->size()) return kNoValue;
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i] < 0 || own[i] > INT16_MAX) return kNoValue;
    (*amounts)[i] += own[i];
  }
  if (!is_neutral(found.graph, window, pad, *value, *amounts)) return kNoValue;
  window.attributes.set({attr::pads, *amounts});
  window.inputs[0] = pad.inputs[0];
  return found.graph.add_copy(std::move(window));
}

}  // namespace

bool fold_padding(Rewriter& rewriter, const Node& node) { return fuse(rewriter, node, kPaddedWindow, &widen_padding); }

}  // namespace lanewise
