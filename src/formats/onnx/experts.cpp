// Mixtures of experts. Each expert is a network of ordinary matrix products over the tokens that chose it, so its
// weights are packed once and an expert that no token chose costs next to nothing.

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "formats/onnx/converters.h"
#include "ops/quantized/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

/// One expert's part of a tensor that starts with an axis of experts; absent if that is.
Term part_of(const Term& all, int64_t expert) {
  if (!all) return all;
  const ConstantPtr& whole = all.value().constant;
  if (!whole || expert >= all.dim(0)) return pick(all, 0, expert);
  const Shape shape = whole->shape().slice(1, all.rank());
  // A folded Gather would read all the experts for each of them. This reads them once, and lets go with the last.
  const auto make = [whole, expert, shape] {
    const int64_t offset = expert * checked_byte_size(whole->type(), shape);
    return Tensor::copy_of(whole->type(), shape, whole->keep().as<std::byte>() + offset);
  };
  return {all.builder, all.builder->constant(Constant::deferred(whole->type(), shape, make)), all.narrow};
}

/// The values in the bytes of a vector, the low bits first.
Term unpacked(const Term& bytes, int64_t bits) {
  const Term shifts = cast(count_to(bytes.integer(8 / bits)) * static_cast<double>(bits), kUint8);
  const Term shifted = emit(ops::ShiftRight, {unsqueeze(bytes, {1}), shifts});
  return reshape(emit(ops::BitwiseAnd, {shifted, bytes.scalar((1 << bits) - 1)}), {-1});
}

/// One of the three matrices of every expert, as [experts, outputs, inputs].
struct Projection {
  Term weights;
  Term bias;
  /// The rest is for quantized weights.
  Term scales = {};
  Term zero_points = {};
  int64_t bits = 0;

  Term operator()(const Term& x, int64_t expert) const {
    if (bits != 0) return quantized_product(x, expert);
    return emit(ops::MatMul, {x, part_of(weights, expert), part_of(bias, expert)}, {{attr::transpose_b, true}});
  }

 private:
  Term quantized_product(const Term& x, int64_t expert) const {
    constexpr int64_t kOwnBlockSize = 32;
    if (weights.rank() != 3 || !weights.value().is_static() || scales.dim(-1) < 1) {
      fail(ErrorCode::kUnsupported, "its weights and scales must have dims that are known at load");
    }
    const int64_t columns = weights.dim(1);
    const int64_t depth = checked_mul(weights.dim(2), 8 / bits);
    Term stored = part_of(weights, expert);
    Term block_scales = part_of(scales, expert);
    Term zeros = part_of(zero_points, expert);
    int64_t block_size = depth / scales.dim(-1);
    if (scales.rank() == 2) {
      // One scale for a whole row is repeated for blocks of the size that the product kernels like.
      block_size = kOwnBlockSize;
      const int64_t blocks = ceil_div(depth, block_size);
      const auto for_blocks = [&](const Term& list) { return expand(unsqueeze(list, {1}), {columns, blocks}); };
      block_scales = for_blocks(block_scales);
      if (zeros) zeros = for_blocks(cast(slice(unpacked(zeros, bits), 0, 0, columns), kFloat32));
      const int64_t missing = (blocks * block_size - depth) * bits / 8;
      if (missing > 0) stored = emit(ops::Pad, {stored, x.ints({0, 0, 0, missing})});
    }
    return emit(
        ops::MatMulNBits, {x, stored, block_scales, zeros, part_of(bias, expert)},
        {{attr::depth, depth}, {attr::columns, columns}, {attr::block_size, block_size}, {attr::weight_bits, bits}});
  }
};

class Experts {
 public:
  Experts(SourceNode& node, const Projection& up, const Projection& down, const Projection& linear)
      : up_(up),
        down_(down),
        linear_(linear),
        activation_(node.choice("activation_type", {"relu", "gelu", "silu", "identity", "swiglu"})),
        is_interleaved_(node.integer("swiglu_fusion", 0) != 2),
        alpha_(node.real("activation_alpha", 1)),
        beta_(node.real("activation_beta", 0)),
        limit_(node.real("swiglu_limit", HUGE_VAL)) {
    node.require_value("swiglu_limit_after_activation", 0);
  }

  Term operator()(const Term& x, int64_t expert) const {
    const Term hidden = up_(x, expert);
    const Term linear = linear_.weights ? linear_(x, expert) : Term{};
    if (activation_ == kSwiglu) return down_(linear ? swiglu(hidden, linear) : fused_swiglu(hidden), expert);
    return down_(linear ? activated(hidden) * linear : activated(hidden), expert);
  }

 private:
  enum Activation : uint8_t { kRelu, kGelu, kSilu, kIdentity, kSwiglu };

  Term activated(const Term& x) const {
    if (activation_ == kRelu) return emit(ops::Clip, {x}, {{attr::min, 0.0}});
    return activation_ == kIdentity ? x : emit(activation_ == kGelu ? ops::GeluTanh : ops::Silu, {x});
  }

  Term swiglu(const Term& gate, const Term& linear) const {
    const Term capped = emit(ops::Clip, {gate}, {{attr::max, limit_}});
    const Term bounded = emit(ops::Clip, {linear}, {{attr::min, -limit_}, {attr::max, limit_}});
    return capped * emit(ops::Sigmoid, {capped * alpha_}) * (bounded + beta_);
  }

  Term fused_swiglu(const Term& both) const {
    if (!is_interleaved_) {
      const std::vector<Term> halves = emit_outputs(ops::Split, {both}, 2, {{attr::axis, 1}});
      return swiglu(halves[0], halves[1]);
    }
    const Term gate = slice(both, 1, 0, INT64_MAX, 2);
    return swiglu(gate, slice(both, 1, 1, INT64_MAX, 2));
  }

  Projection up_;
  Projection down_;
  Projection linear_;
  int activation_;
  bool is_interleaved_;
  double alpha_;
  double beta_;
  double limit_;
};

/// Sends each token to its k best experts, and adds up their results in the `shares` [tokens, experts] that it gives
/// them. A slot is one choice of one token.
Term mix(SourceNode& node, const Experts& experts, const Term& shares, bool normalizes) {
  node.require_value("use_sparse_mixer", 0);
  const Term& x = node.input();
  const int64_t count = node.input(2).dim(0);
  const int64_t k = node.integer("k", 1);
  if (count == kUnknownDim) fail(ErrorCode::kUnsupported, "its count of experts must be known at load");
  if (k < 1 || k > count) fail(ErrorCode::kModelInvalid, "it picks ", k, " of its ", count, " experts");
  const Term tokens = emit(ops::Flatten, {x}, {{attr::flatten_axis, -1}});
  const auto for_tokens = [&](const Term& table) { return reshape(table, {dim_of(tokens, 0), count}); };
  const Term chosen = emit_outputs(ops::TopK, {for_tokens(node.input(1)), x.ints({k})}, 2)[1];
  Term gates = emit(ops::GatherElements, {for_tokens(shares), chosen}, {{attr::axis, 1}});
  if (normalizes) gates = gates / reduce(ops::ReduceSum, gates, x.ints({1}));

  const Term choices = reshape(chosen, {-1});
  std::vector<Term> slots;
  std::vector<Term> results;
  for (int64_t expert = 0; expert < count; ++expert) {
    slots.push_back(squeeze(emit(ops::NonZero, {emit(ops::Equal, {choices, x.integer(expert)})}), 0));
    results.push_back(experts(emit(ops::Gather, {tokens, slots.back() / x.integer(k)}), expert));
  }
  const Term places = emit(ops::ScatterElements, {choices, concat(slots, 0), count_to(dim_of(choices, 0))});
  const Term by_token = emit(ops::Gather, {concat(results, 0), reshape(places, {dims_of(chosen)})});
  return reshape(reduce(ops::ReduceSum, by_token * unsqueeze(gates, {2}), x.ints({1}), false), {dims_of(x)});
}

Term convert_float(SourceNode& node) {
  const Experts experts(node, {node.input(2), node.optional(3)}, {node.input(4), node.optional(5)},
                        {node.optional(6), node.optional(7)});
  return mix(node, experts, emit(ops::Softmax, {node.input(1)}), node.flag("normalize_routing_weights"));
}

Term convert_quantized(SourceNode& node) {
  enum Input : uint8_t { kFirstWeights = 2, kFirstZeroPoints = 11, kShares = 14 };
  // The scales' dims tell the first, and the second only allows rounding.
  node.ignore({"block_size", "accuracy_level"});
  node.choice("quant_type", {"int"});
  if (node.integer("weights_prepacked", 0) > 0) {
    fail(ErrorCode::kUnsupported, "its weights are laid out for a GPU. Export the model for the CPU.");
  }
  const int64_t usual_bits = node.integer("expert_weight_bits", 4);
  const auto projection = [&](size_t index) -> Projection {
    const int64_t bits = node.integer(text("fc", index + 1, "_expert_weight_bits"), usual_bits);
    if (bits != 2 && bits != 4 && bits != 8) fail(ErrorCode::kUnsupported, "its weights have ", bits, " bits");
    const size_t first = kFirstWeights + 3 * index;
    return {node.optional(first), node.optional(first + 2), node.optional(first + 1),
            node.optional(kFirstZeroPoints + index), bits};
  };
  const Experts experts(node, projection(0), projection(1), projection(2));
  const bool normalizes = node.flag("normalize_routing_weights");
  if (const Term shares = node.optional(kShares)) return mix(node, experts, shares, normalizes);
  // ONNX Runtime's CPU kernel takes the softmax of the chosen experts alone, whatever the attribute says.
  return mix(node, experts, emit(ops::Softmax, {node.input(1)}), true);
}

constexpr Converter kConverters[] = {
    {"com.microsoft.MoE", convert_float},
    {"com.microsoft.QMoE", convert_quantized},
};

}  // namespace

std::span<const Converter> expert_converters() { return kConverters; }

}  // namespace lanewise::onnx
