#include "backends/simd/lowering/links.h"

#include <algorithm>

#include "backends/simd/lowering/elementwise_table.h"
#include "kernels/words.h"
#include "ops/quantized/parameters.h"

namespace lanewise {
namespace {

using enum ElementType;

/// Arithmetic on lists this short is that of shapes, which a chain would take longer to plan than to do.
constexpr int64_t kMostDims = limits::kMaxRank;

/// The next type that holds every value of this one, or none.
ElementType wider(ElementType type) {
  if (type == kFloat16) return kFloat32;
  if (!is_integer(type) && type != kBool) return kNone;
  return size_of(type) < 4 ? kInt32 : size_of(type) == 4 ? kInt64 : kNone;
}

/// Whether a constant holds none of the divisors that fail or trap, which the reference kernel looks for.
bool is_safe_divisor(const Value& divisor) {
  if (!divisor.constant || divisor.constant->bytes() > Constant::kSmallBytes) return false;
  return std::ranges::none_of(divisor.constant->load().to_ints(), [](int64_t x) { return x == 0 || x == -1; });
}

class LinkWriter {
 public:
  explicit LinkWriter(Chain& chain) : chain_(chain) {}

  bool has_failed() const { return has_failed_; }

  uint32_t add(Chain::Link link, ElementType result) {
    has_failed_ |= !link.function;
    link.result_size = static_cast<uint8_t>(size_of(result));
    chain_.links.push_back(link);
    return static_cast<uint32_t>(chain_.leaf_count + chain_.links.size() - 1);
  }

  uint32_t convert(uint32_t operand, ElementType from, ElementType to) {
    if (from == to) return operand;
    const kernels::ElementwiseFunction* direct = vector_function_of(ops::Cast, from, to);
    const bool is_narrow = size_of(from) < 4 || from == kUint32;
    const ElementType between = is_narrow ? wider(from) : to == kFloat16 ? kFloat32 : size_of(to) < 4 ? kInt32 : kInt64;
    if (direct || between == from || between == to || (is_float(from) && is_float(to) && !is_float(between)) ||
        (!is_narrow && (to == kBool || to == kUint64))) {
      return add({direct, operand, operand, operand}, to);
    }
    return convert(convert(operand, from, between), between, to);
  }

 private:
  Chain& chain_;
  bool has_failed_ = false;
};

void add_function(LinkWriter& writer, const Graph& graph, const Node& node) {
  const auto type_of = [&](size_t input) { return graph.values[node.inputs[input]].type; };
  const ElementType output = graph.values[node.outputs[0]].type;
  const bool swaps = node.is(ops::Greater) || node.is(ops::GreaterOrEqual);
  const OpRef op = !swaps ? node.type : node.is(ops::Greater) ? ops::Less : ops::LessOrEqual;
  const uint32_t first = node.is(ops::Where) ? 1 : 0;
  const bool is_test = op == ops::Equal || op == ops::Less || op == ops::LessOrEqual || op == ops::IsNaN;

  ElementType lanes = type_of(first);
  Chain::Link link;
  while (lanes != kNone && !(link.function = vector_function_of(op, lanes, is_test ? kBool : lanes))) {
    lanes = wider(lanes);
  }
  const auto real = [&](const Key<double>& key) { return static_cast<float>(node.attributes[key]); };
  link.first = real(node.is(ops::Clip) ? attr::min : node.is(ops::Elu) ? attr::alpha : attr::slope);
  link.second = real(node.is(ops::Clip) ? attr::max : attr::offset);
  if (link.function) {
    uint32_t operands[3] = {};
    const size_t count = node.inputs.size();
    for (uint32_t i = first; i < count; ++i) operands[i] = writer.convert(i, type_of(i), lanes);
    link.a = operands[swaps ? 1 : 0];
    link.b = operands[swaps || count == 1 ? 0 : 1];
    link.c = operands[count - 1];
  }
  const uint32_t result = writer.add(link, is_test ? kBool : lanes);
  if (!is_test && link.function) writer.convert(result, lanes, output);
}

/// Bytes have kernels of their own, which work in one pass.
Chain quantization_links(const Node& node, ElementType from, ElementType to) {
  Chain chain{.leaf_count = 1};
  if (node.is(ops::Dequantize) && size_of(from) == 2) {
    const Affine input = Affine::of(node.attributes, attr::input);
    chain.links.push_back({.function = from == kInt16 ? &kernels::kDequantizeSigned : &kernels::kDequantizeUnsigned,
                           .first = input.scale,
                           .second = static_cast<float>(input.zero_point)});
  } else if (node.is(ops::Quantize) && size_of(to) == 2) {
    const QuantizedOutput output = QuantizedOutput::of(node.attributes);
    chain.links.push_back(
        {.function = output.rounding == Rounding::kNearestEven ? &kernels::kRoundSteps : &kernels::kRoundStepsAway,
         .first = output.affine.scale,
         .second = static_cast<float>(output.affine.zero_point)});
    chain.links.push_back({&kernels::kStoreWords, 1, 1, 1, static_cast<float>(output.range.min),
                           static_cast<float>(output.range.max), 2});
  }
  return chain;
}

}  // namespace

Chain links_of(const Graph& graph, const Node& node) {
  if (!node.has(kElementwise) || node.inputs.size() > 3) return {};
  const Value& output = graph.values[node.outputs[0]];
  const ElementType type = graph.values[node.inputs[0]].type;
  if (node.has(kQuantized)) return quantization_links(node, type, output.type);
  if (output.type != kFloat32 && output.is_static() && output.shape->count() <= kMostDims) return {};
  const bool divides = node.is(ops::Div) || node.is(ops::FloorDiv) || node.is(ops::Mod) || node.is(ops::Fmod);
  if (divides && !is_float(type) && !is_safe_divisor(graph.values[node.inputs[1]])) return {};
  // Its digits would be lost on the way to the base's type.
  if (node.is(ops::Pow) && graph.values[node.inputs[1]].type == kFloat64) return {};

  Chain chain{.leaf_count = node.inputs.size()};
  LinkWriter writer(chain);
  if (node.is(ops::Cast)) {
    writer.convert(0, type, output.type);
  } else {
    add_function(writer, graph, node);
  }
  return writer.has_failed() ? Chain{} : chain;
}

}  // namespace lanewise
