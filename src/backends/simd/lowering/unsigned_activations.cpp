#include "backends/simd/lowering/unsigned_activations.h"

#include <algorithm>

#include "backends/simd/int8/gemm_output.h"
#include "ops/quantized/ops.h"
#include "passes/rewriter.h"
#include "quant/table.h"

namespace lanewise::simd_int8 {
namespace {

/// Whether it only moves or compares the elements of its first input, or for Concat of all, or may do so.
bool keeps_elements(const Node& node) {
  return node.has(kMovesElements) || node.has(kComparesElements) || node.has(kShapeOnly) || node.is(ops::Concat) ||
         node.is(ops::Pad) || node.is(ops::Resize);
}

class Unsigner {
 public:
  explicit Unsigner(Rewriter& rewriter) : rewriter_(rewriter) {}

  bool rewrite(const Node& node) {
    if (const Tensor table = table_of(node)) return rewrite_lookup(node, node.inputs[variable_side(node)], table);
    if (node.is(ops::Quantize) && rewrite_cast_bytes(node)) return true;
    if (node.has(kRealValued)) return rewrite_arithmetic(node);
    return keeps_elements(node) && rewrite_movement(node);
  }

 private:
  static Tensor flip_table(ElementType from, ElementType to) {
    const int32_t offset = unsigned_flip(from) - unsigned_flip(to);
    return make_table(from, to, [offset](int32_t stored) { return stored + offset; });
  }

  /// The uint8 value that `id` is the int8 form of, or `kNoValue`.
  ValueId unsigned_form(ValueId id) const {
    const Node* lookup = rewriter_.producer_of(id, ops::Lookup);
    if (!lookup || rewriter_[id].type != ElementType::kInt8 ||
        rewriter_[lookup->inputs[0]].type != ElementType::kUint8) {
      return kNoValue;
    }
    const auto table = int8::ByteTable::of(lookup->attributes[attr::table].as<uint8_t>());
    return table.is_flip && table.entries[0] == int8::kTopBit ? lookup->inputs[0] : kNoValue;
  }

  /// Lets `fresh` stand for `old`, through a flip if it has become unsigned.
  bool replace(ValueId old, ValueId fresh) {
    if (rewriter_[fresh].type == rewriter_[old].type) return rewriter_.replace(old, fresh);
    if (Value& raised = rewriter_.graph().values[fresh]; raised.name.empty()) {
      raised.name = rewriter_[old].name;
      raised.named_order = rewriter_[old].named_order;
      raised.named_signed = true;
    }
    const Tensor table = flip_table(ElementType::kUint8, ElementType::kInt8);
    return rewriter_.replace(old, rewriter_.add(ops::Lookup, {fresh}, {{attr::table, table}}));
  }

  bool replace_all(const Node& node, const std::vector<ValueId>& inputs, const Attributes& attributes) {
    const std::vector<ValueId> outputs = rewriter_.add_with_outputs(*node.op, inputs, node.outputs.size(), attributes);
    for (size_t i = 0; i < outputs.size(); ++i) replace(node.outputs[i], outputs[i]);
    return true;
  }

  /// The input that is not a constant.
  size_t variable_side(const Node& node) const { return node.inputs.size() > 1 && rewriter_[node.inputs[0]].constant; }

  /// The node's result for each byte, if it is a function of one byte to one byte.
  Tensor table_of(const Node& node) {
    const bool is_binary = node.has(kQuantized) && node.has(kElementwise) && node.inputs.size() == 2;
    if (!is_binary && !node.is(ops::Requantize) && !node.is(ops::Lookup)) return {};
    const size_t side = variable_side(node);
    const Value& input = rewriter_[node.inputs[side]];
    if (!is_byte(input.type) || !is_byte(rewriter_[node.outputs[0]].type)) return {};
    if (is_binary) {
      const Value& other = rewriter_[node.inputs[1 - side]];
      if (!other.constant || other.constant->shape().count() != 1 || other.rank() > std::max(input.rank(), 0))
        return {};
    }
    std::vector<ValueId> inputs = node.inputs;
    inputs[side] = rewriter_.constant(all_stored_values(input.type));
    return rewriter_[rewriter_.add(node.type, inputs, node.attributes)].constant->load();
  }

  /// Models that take a picture's bytes often cast them to floats, only to quantize those.
  bool rewrite_cast_bytes(const Node& node) {
    const Node* cast = rewriter_.producer_of(node.inputs[0], ops::Cast);
    if (!cast || !is_byte(rewriter_[cast->inputs[0]].type) || !is_byte(rewriter_[node.outputs[0]].type)) return false;
    const ValueId bytes = rewriter_.constant(all_stored_values(rewriter_[cast->inputs[0]].type));
    const ValueId reals = rewriter_.add(ops::Cast, std::span(&bytes, 1), cast->attributes);
    const ValueId table = rewriter_.add(ops::Quantize, std::span(&reals, 1), node.attributes);
    return rewrite_lookup(node, cast->inputs[0], rewriter_[table].constant->load());
  }

  bool rewrite_lookup(const Node& node, ValueId input, const Tensor& own) {
    // Each byte of `input`, as the node would be given it.
    Tensor given = all_stored_values(ElementType::kUint8);
    while (const Node* before = rewriter_.producer_of(input, ops::Lookup)) {
      if (!is_byte(rewriter_[before->inputs[0]].type)) break;
      given = composed(before->attributes[attr::table], given, 0);
      input = before->inputs[0];
    }
    const Tensor table = composed(given, own, unsigned_flip(own.type));
    const auto bytes = int8::ByteTable::of(table.as<uint8_t>());
    const ElementType type = rewriter_[input].type;
    // A table that keeps the order and the spacing needs no pass of its own.
    if (bytes.is_flip && bytes.entries[0] == unsigned_flip(type) && (type == own.type || type == ElementType::kUint8)) {
      return replace(node.outputs[0], input);
    }
    return replace(node.outputs[0], rewriter_.add(ops::Lookup, {input}, {{attr::table, table}}));
  }

  static Tensor composed(const Tensor& first, const Tensor& second, uint8_t flip) {
    return make_table(ElementType::kUint8, ElementType::kUint8,
                      [&](int32_t byte) { return second.as<uint8_t>()[first.as<uint8_t>()[byte]] ^ flip; });
  }

  static void raise_zero_points(Attributes& attributes, const Key<QuantizationPtr>& key) {
    Quantization raised = attributes.has(key) ? *attributes[key] : Quantization{{1}, {0}};
    for (int32_t& zero_point : raised.zero_points) zero_point += int8::kTopBit;
    attributes.set({key, std::make_shared<const Quantization>(std::move(raised))});
  }

  bool rewrite_arithmetic(const Node& node) {
    // With 16-bit operands, these run on the reference backend and have rules of their own.
    const auto is_wide = [&](ValueId id) { return id != kNoValue && size_of(rewriter_[id].type) == 2; };
    if (std::ranges::any_of(node.inputs, is_wide) || is_wide(node.outputs[0])) return false;
    std::vector<ValueId> inputs = node.inputs;
    Attributes attributes = node.attributes;
    const Key<QuantizationPtr>* const keys[] = {&attr::input, node.has(kLayer) ? &attr::weights : &attr::input2};
    for (size_t i = 0; i < std::min<size_t>(inputs.size(), 2); ++i) {
      const ValueId source = unsigned_form(inputs[i]);
      if (source == kNoValue || node.input(kRunZeroPoints) != kNoValue || (i == 1 && !attributes.has(*keys[1])))
        continue;
      inputs[i] = source;
      raise_zero_points(attributes, *keys[i]);
    }
    const bool gives_int8 = rewriter_[node.outputs[0]].type == ElementType::kInt8;
    if (gives_int8) {
      attributes.set({attr::to, ElementType::kUint8});
      raise_zero_points(attributes, attr::output);
    }
    return (gives_int8 || inputs != node.inputs) && replace_all(node, inputs, attributes);
  }

  bool rewrite_movement(const Node& node) {
    std::vector<ValueId> inputs = node.inputs;
    for (size_t i = 0; i < (node.is(ops::Concat) ? inputs.size() : 1); ++i) {
      inputs[i] = unsigned_form(inputs[i]);
      if (inputs[i] == kNoValue) return false;
    }
    if (node.is(ops::Resize)) {
      const bool extrapolates = node.attributes[attr::resize_mapping] == ResizeMapping::kCrop;
      if (node.attributes[attr::resize_filter] != ResizeFilter::kNearest || extrapolates) return false;
    }
    if (node.is(ops::Pad)) {
      const std::optional<double> fill = node.input(2) == kNoValue ? 0 : rewriter_.scalar_value(node.input(2));
      if (!fill) return false;
      inputs.resize(std::max<size_t>(inputs.size(), 3));
      inputs[2] = rewriter_.scalar(ElementType::kUint8, *fill + int8::kTopBit);
    }
    return replace_all(node, inputs, node.attributes);
  }

  Rewriter& rewriter_;
};

}  // namespace

void make_activations_unsigned(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) { return Unsigner(rewriter).rewrite(node); });
}

}  // namespace lanewise::simd_int8
