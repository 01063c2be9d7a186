// Weights of a few bits in layouts that no kernel reads. They become float32 when the product packs them.

#include <algorithm>
#include <utility>

#include "base/checked.h"
#include "formats/onnx/block_weights.h"
#include "formats/onnx/converters.h"
#include "ops/quantized/block_weights.h"
#include "ops/quantized/ops.h"
#include "ops/shape_rules.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

/// The sixteen values of bitsandbytes' two types, FP4 and NF4.
constexpr float kCodeBooks[2][16] = {
    {0, 1 / 192.0F, 2 / 3.0F, 1, 1 / 3.0F, 0.5F, 1 / 6.0F, 0.25F,  //
     0, -1 / 192.0F, -2 / 3.0F, -1, -1 / 3.0F, -0.5F, -1 / 6.0F, -0.25F},
    {-1, -0.696192801F, -0.525073051F, -0.394917488F, -0.284441382F, -0.18477343F, -0.0910500363F, 0,  //
     0.0795802996F, 0.160930201F, 0.246112302F, 0.337915242F, 0.440709829F, 0.562617004F, 0.722956836F, 1},
};

ConstantPtr constant_input(const SourceNode& node, size_t index, ElementType type) {
  const Value& value = node.input(index).value();
  if (!value.constant)
    fail(ErrorCode::kUnsupported, "input ", index, " is computed in the run, but must be a constant");
  if (value.type != type) fail(ErrorCode::kModelInvalid, "input ", index, " is ", value.type, ", but must be ", type);
  return value.constant;
}

/// Without the elements, for checks of the dims.
Tensor outline_of(const ConstantPtr& constant) {
  return constant ? Tensor{constant->type(), constant->shape()} : Tensor{};
}

Term float_weights(const SourceNode& node, const Shape& shape, std::function<Tensor()> make) {
  return {&node.builder(), node.builder().constant(Constant::deferred(kFloat32, shape, std::move(make)))};
}

Term convert_code_book_product(SourceNode& node) {
  node.ignore({"training_mode"});
  const Attributes attributes = node.copy({attr::depth, attr::columns, attr::block_size});
  const Shape shape{positive_attribute(attributes, attr::columns), positive_attribute(attributes, attr::depth)};
  const auto block_size = static_cast<size_t>(positive_attribute(attributes, attr::block_size));
  const int64_t type = node.integer("quant_type");
  if (type != 0 && type != 1) fail(ErrorCode::kUnsupported, "quant_type is ", type, ", but must be 0 (FP4) or 1 (NF4)");
  const ConstantPtr codes = constant_input(node, 1, kUint8);
  const ConstantPtr scales = constant_input(node, 2, kFloat32);
  const Tensor outlines[] = {outline_of(codes), outline_of(scales)};
  expect_count(&outlines[0], ceil_div<int64_t>(shape.count(), 2), "the weight tensor");
  expect_count(&outlines[1], ceil_div<int64_t>(shape.count(), block_size), "the scale tensor");
  const Term weights = float_weights(node, shape, [=] {
    const Tensor bytes = codes->load();
    const Tensor factors = scales->load();
    Tensor reals = Tensor::allocate(kFloat32, shape);
    for (size_t i = 0, count = reals.count(); i < count; ++i) {
      const int code = bytes.as<uint8_t>()[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15;
      reals.as<float>()[i] = kCodeBooks[type][code] * factors.as<float>()[i / block_size];
    }
    return reals;
  });
  return emit(ops::MatMul, {node.input(), weights}, {{attr::transpose_b, node.integer("transB", 1) != 0}});
}

/// A MatMulNBits whose input `g_idx` names the block of each row of the weights, as GPTQ's reordering needs.
Term convert_reordered_product(SourceNode& node) {
  enum Input : uint8_t { kTokens, kWeights, kScales, kZeroPoints, kGroups, kBias };
  if (!node.optional(kGroups)) return convert_block_product(node);
  const BlockWeights layout(block_product_attributes(node));
  const Tensor groups = constant_input(node, kGroups, kInt32)->load();
  expect_count(&groups, static_cast<int64_t>(layout.depth), "g_idx");
  bool is_in_order = true;
  for (size_t k = 0; k < layout.depth; ++k) {
    const int32_t group = groups.as<int32_t>()[k];
    if (group < 0 || std::cmp_greater_equal(group, layout.blocks)) {
      fail(ErrorCode::kModelInvalid, "g_idx names the block ", group, ", but there are only ", layout.blocks);
    }
    is_in_order &= std::cmp_equal(group, k / layout.block_size);
  }
  if (is_in_order) return convert_block_product(node);

  const ConstantPtr stored = constant_input(node, kWeights, kUint8);
  const ConstantPtr scales = constant_input(node, kScales, kFloat32);
  const Term given_zeros = node.optional(kZeroPoints);
  const ConstantPtr zeros =
      given_zeros ? constant_input(node, kZeroPoints, given_zeros.type() == kUint8 ? kUint8 : kFloat32) : nullptr;
  const Tensor zeros_outline = outline_of(zeros);
  layout.check(outline_of(stored), outline_of(scales), zeros ? &zeros_outline : nullptr, nullptr);
  const Shape shape{static_cast<int64_t>(layout.columns), static_cast<int64_t>(layout.depth)};
  const Term weights = float_weights(node, shape, [=] {
    const Tensor bytes = stored->load();
    const Tensor factors = scales->load();
    const Tensor zero_points = zeros ? zeros->load() : Tensor{};
    Tensor reals = Tensor::allocate(kFloat32, shape);
    auto* real = reals.as<float>();
    for (size_t column = 0; column < layout.columns; ++column) {
      for (size_t k = 0; k < layout.depth; ++k) {
        const size_t block = groups.as<int32_t>()[k];
        const auto value = unpack_bits(bytes.as<uint8_t>() + column * layout.column_bytes(), k, layout.bits);
        *real++ = (static_cast<float>(value) - layout.zero_point(zeros ? &zero_points : nullptr, column, block)) *
                  factors.as<float>()[column * layout.blocks + block];
      }
    }
    return reals;
  });
  return emit(ops::MatMul, {node.input(kTokens), weights, node.optional(kBias)}, {{attr::transpose_b, true}});
}

constexpr Converter kConverters[] = {
    {"com.microsoft.MatMulBnb4", convert_code_book_product},
    {"com.microsoft.MatMulNBits", convert_reordered_product},
};

}  // namespace

std::span<const Converter> widened_weight_converters() { return kConverters; }

}  // namespace lanewise::onnx
