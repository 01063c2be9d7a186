#include "backends/simd/lowering/fuse_int8_epilogues.h"

#include <algorithm>
#include <array>

#include "backends/simd/int8/gemm_output.h"
#include "ops/registry.h"
#include "passes/optimize/fold_into_weights.h"

namespace lanewise::simd_int8 {
namespace {

constexpr std::array<std::string_view, 3> kProducts{"QuantizedConv", "QuantizedConvTranspose", "QuantizedMatMul"};

/// Each attribute of a residual add under its own name, and under its name in a fused product.
using AddNames = std::array<const char*, 7>;
constexpr AddNames kAddNames{"input", "input2", "output", "to", "rounding", "min", "max"};
constexpr AddNames kSwappedNames{"input2", "input", "output", "to", "rounding", "min", "max"};
constexpr AddNames kFusedNames{"sum_input", "sum_input2", "sum_output", "sum_to", "sum_rounding", "sum_min", "sum_max"};

void copy_add_attributes(const Attributes& from, const AddNames& from_names, Attributes& to, const AddNames& to_names) {
  for (size_t i = 0; i < from_names.size(); ++i) {
    if (!from.has(from_names[i])) continue;
    if (i < 3) {
      to.set({to_names[i], from.quantization(from_names[i])});
    } else if (i < 5) {
      to.set({to_names[i], from.integer(from_names[i])});
    } else {
      to.set({to_names[i], from.real(from_names[i])});
    }
  }
}

void sketch_fused(const Sketch& sketch) {
  op_named(sketch.node.type).sketch(sketch);
  const Attributes& attributes = sketch.attributes();
  ElementType& type = sketch.output().type;
  type = attributes.has("table") ? attributes.tensor("table").type : attributes.choice("sum_to", type);
}

void refuse_fused(const OpCall& /*call*/) { fail(ErrorCode::kInternal, "only the simd backend runs a fused product"); }

const OpDef& fused_op(std::string_view name) {
  static const auto ops = [] {
    std::array<OpDef, kProducts.size()> fused;
    for (size_t i = 0; i < fused.size(); ++i) {
      fused[i] = op_named(kProducts[i]);
      fused[i].max_inputs = kResidual + 1;
      fused[i].sketch = sketch_fused;
      fused[i].evaluate = refuse_fused;
      fused[i].traits |= kImpure;
    }
    return fused;
  }();
  return *std::ranges::find(ops, name, &OpDef::name);
}

class Fuser {
 public:
  Fuser(Rewriter& rewriter, const SimdSettings& settings) : rewriter_(rewriter), settings_(settings) {}

  bool fuse_padding(const Node& node) const {
    const Node* pad = rewriter_.producer_of(node.inputs[kActivations], "Pad");
    if (!pad || node.input(kRunZeroPoints) != kNoValue ||
        node.attributes.choice<Padding>("padding") != Padding::kExplicit) {
      return false;
    }
    const std::optional<double> fill = pad->input(2) == kNoValue ? 0 : rewriter_.scalar_value(pad->input(2));
    if (fill != Affine::of(node.attributes, "input").zero_point) {
      return false;
    }
    std::optional<std::vector<int64_t>> pads = spatial_padding(rewriter_, *pad);
    const std::span<const int64_t> own = node.attributes.ints("pads");
    if (!pads || (!own.empty() && own.size() != pads->size())) return false;
    for (size_t i = 0; i < own.size(); ++i) {
      if (own[i] < 0 || own[i] > INT32_MAX) return false;
      (*pads)[i] += own[i];
    }
    Node fused = node;
    fused.inputs[kActivations] = pad->inputs[0];
    fused.attributes.set({"pads", *pads});
    return replace(node, *node.op, fused);
  }

  bool fuse_residual(const Node& node) const {
    const Value& a = rewriter_[node.inputs[0]];
    const Value& b = rewriter_[node.inputs[1]];
    if (!a.is_static() || a.shape != b.shape) return false;
    if (!binary_rule(node.type, node.attributes, a.type, b.type, settings_.exact_rounding)) return false;
    for (size_t side = 0; side < 2; ++side) {
      const Node* product = packed_product(node.inputs[side]);
      if (!product || product->input(kResidual) != kNoValue || product->attributes.has("table")) continue;
      Node fused = *product;
      fused.inputs.resize(kResidual, kNoValue);
      fused.inputs.push_back(node.inputs[1 - side]);
      copy_add_attributes(node.attributes, side == 0 ? kAddNames : kSwappedNames, fused.attributes, kFusedNames);
      return replace(node, fused_op(fused.type), fused);
    }
    return false;
  }

  bool fuse_lookup(const Node& node) const {
    Tensor table = node.attributes.tensor("table");
    const Node* lookup = rewriter_.sole_producer(node.inputs[0], "Lookup");
    const Node* before = lookup ? lookup : packed_product(node.inputs[0]);
    if (!before || !is_byte(table.type) || !is_byte(rewriter_[node.inputs[0]].type)) return false;
    if (before->attributes.has("table")) {
      const Tensor& first = before->attributes.tensor("table");
      const Tensor both = Tensor::allocate(table.type, first.shape);
      for (size_t i = 0, count = first.count(); i < count; ++i) {
        both.as<uint8_t>()[i] = table.as<uint8_t>()[first.as<uint8_t>()[i]];
      }
      table = both;
    }
    Node fused = *before;
    fused.attributes.set({"table", table});
    return replace(node, lookup ? *lookup->op : fused_op(fused.type), fused);
  }

 private:
  /// The product that alone gives `id` to its only user, if a packed kernel will run it.
  const Node* packed_product(ValueId id) const {
    const Node* node = rewriter_.producer(id);
    if (!node || std::ranges::count(kProducts, node->type) == 0 || rewriter_.uses(id) != 1) return nullptr;
    const ConstantPtr& weights = rewriter_[node->inputs[kWeights]].constant;
    const bool is_packed = weights && (!node->is("QuantizedMatMul") || weights->shape().rank() == 2);
    return is_packed && covers_gemm({rewriter_.graph(), *node, settings_}) ? node : nullptr;
  }

  bool replace(const Node& node, const OpDef& op, const Node& fused) const {
    rewriter_.set_origin(fused.name, fused.origin);
    return rewriter_.replace(node, rewriter_.add_with_outputs(op, fused.inputs, 1, fused.attributes)[0]);
  }

  Rewriter& rewriter_;
  const SimdSettings& settings_;
};

}  // namespace

void fuse_epilogues(Graph& graph, const SimdSettings& settings) {
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    const Fuser fuser(rewriter, settings);
    if (node.is("QuantizedConv")) return fuser.fuse_padding(node);
    if (node.is("QuantizedAdd")) return fuser.fuse_residual(node);
    return node.is("Lookup") && fuser.fuse_lookup(node);
  });
}

Attributes residual_attributes(const Attributes& fused) {
  Attributes attributes;
  copy_add_attributes(fused, kFusedNames, attributes, kAddNames);
  return attributes;
}

}  // namespace lanewise::simd_int8
