// Weights of a few bits each, with one scale for each block of them.

#include "ops/quantized/block_weights.h"

#include <algorithm>

#include "base/checked.h"
#include "ops/elements.h"
#include "ops/quantized/ops.h"
#include "ops/shape_rules.h"

namespace lanewise {
namespace {

using enum ElementType;

size_t bits_of(const Attributes& attributes, const Key<int64_t>& key) {
  const int64_t bits = attributes[key];
  if (bits != 2 && bits != 4 && bits != 8) {
    fail(ErrorCode::kUnsupported, "its weights have ", bits, " bits, but only 2, 4 and 8 are supported");
  }
  return static_cast<size_t>(bits);
}

void sketch_product(const Sketch& sketch) {
  using enum BlockWeights::Input;
  expect_type(sketch, {kInput, kScales, kBias}, kFloat32);
  expect_type(sketch, {kStored}, kUint8);
  const Value* zero_points = sketch.optional(kZeroPoints);
  if (zero_points && zero_points->type != kFloat32) expect_type(sketch, {kZeroPoints}, kUint8);
  sketch_by_infer(sketch);
}

void infer_product(const OpCall& call) {
  const BlockWeights weights(call.attributes());
  weights.check(call.input(1), call.input(2), call.optional(3), call.optional(4));
  Shape shape = call.input(0).shape;
  expect_min_rank(shape, 1, "the input");
  Shape expected = shape;
  expected.back() = static_cast<int64_t>(weights.depth);
  expect_dims(shape, expected, "the input");
  shape.back() = static_cast<int64_t>(weights.columns);
  call.output().shape = shape;
}

void evaluate_product(const OpCall& call) {
  using enum BlockWeights::Input;
  const BlockWeights weights(call.attributes());
  const size_t rows = call.output().count() / weights.columns;
  const Scratch<float> reals(weights.depth);
  for (size_t column = 0; column < weights.columns; ++column) {
    const uint8_t* stored = call.input(kStored).as<uint8_t>() + column * weights.column_bytes();
    for (size_t block = 0, k = 0; block < weights.blocks; ++block) {
      const float scale = call.input(kScales).as<float>()[column * weights.blocks + block];
      const float zero_point = weights.zero_point(call.optional(kZeroPoints), column, block);
      for (const size_t end = std::min(k + weights.block_size, weights.depth); k < end; ++k) {
        reals[k] = (static_cast<float>(unpack_bits(stored, k, weights.bits)) - zero_point) * scale;
      }
    }
    const float bias = call.optional(kBias) ? call.input(kBias).as<float>()[column] : 0;
    for (size_t row = 0; row < rows; ++row) {
      call.output().as<float>()[row * weights.columns + column] =
          dot(call.input(kInput).as<float>() + row * weights.depth, reals.data(), weights.depth) + bias;
    }
  }
}

double count_operations(const OpCall& call) {
  return 2.0 * static_cast<double>(call.output().count()) * static_cast<double>(call.input(0).shape.back());
}

/// The table of a GatherBlockQuantized.
struct BlockTable {
  explicit BlockTable(const OpCall& call)
      : bits(bits_of(call.attributes(), attr::table_bits)),
        block_size(positive_attribute(call.attributes(), attr::table_block_size)),
        shape(call.input(0).shape),
        gather_axis(resolve_axis(call.attributes()[attr::gather_axis], shape.rank())),
        block_axis(resolve_axis(call.attributes()[attr::quantize_axis], shape.rank())) {
    shape.back() = dim_product(shape.back(), static_cast<int64_t>(8 / bits));
    blocks = shape;
    if (blocks[block_axis] != kUnknownDim) blocks[block_axis] = ceil_div(blocks[block_axis], block_size);
  }

  /// Element `column` of the last axis, in one row of `data` or `zero_points`.
  double read(const Tensor& packed, int64_t row, int64_t column) const {
    const uint32_t stored =
        unpack_bits(packed.as<uint8_t>() + row * packed.shape.back(), static_cast<size_t>(column), bits);
    const bool negative = packed.type == kInt8 && stored >> (bits - 1) != 0;
    return static_cast<double>(stored) - (negative ? 1 << bits : 0);
  }

  size_t bits;
  int64_t block_size;
  /// Unpacked.
  Shape shape;
  int gather_axis;
  int block_axis;
  Shape blocks;
};

void sketch_gather(const Sketch& sketch) {
  if (sketch.input(0).type != kInt8) expect_type(sketch, {0}, kUint8);
  expect_type_of_first(sketch, {3});
  expect_type(sketch, {2}, kFloat32);
  sketch.output().type = kFloat32;
  sketch_by_infer(sketch);
}

void infer_gather(const OpCall& call) {
  const BlockTable table(call);
  expect_dims(&call.input(2), table.blocks, "the scale tensor");
  Shape packed = table.blocks;
  if (packed.back() != kUnknownDim) packed.back() = ceil_div(packed.back(), static_cast<int64_t>(8 / table.bits));
  expect_dims(call.optional(3), packed, "the zero point tensor");
  Shape shape = table.shape.slice(0, table.gather_axis);
  shape.append(call.input(1).shape);
  shape.append(table.shape.slice(table.gather_axis + 1, table.shape.rank()));
  call.output().shape = shape;
}

void evaluate_gather(const OpCall& call) {
  const BlockTable table(call);
  const Tensor& indices = call.input(1);
  const Tensor* zero_points = call.optional(3);
  const double default_zero_point = call.attributes()[attr::zero_point];
  const int last = table.shape.rank() - 1;
  Shape picked = table.shape;
  picked[table.gather_axis] = indices.shape.count();
  Shape index = Shape::filled(picked.rank(), 0);
  auto* output = call.output().as<float>();
  do {
    Shape place = index;
    const int64_t asked = indices.int_at(static_cast<size_t>(index[table.gather_axis]));
    place[table.gather_axis] = static_cast<int64_t>(resolve_index(asked, table.shape[table.gather_axis]));
    Shape block = place;
    block[table.block_axis] /= table.block_size;
    int64_t row = 0;
    int64_t block_row = 0;
    for (int axis = 0; axis < last; ++axis) {
      row = row * table.shape[axis] + place[axis];
      block_row = block_row * table.blocks[axis] + block[axis];
    }
    const double zero_point = zero_points ? table.read(*zero_points, block_row, block[last]) : default_zero_point;
    const float scale = call.input(2).as<float>()[block_row * table.blocks[last] + block[last]];
    *output++ = static_cast<float>(table.read(call.input(0), row, place[last]) - zero_point) * scale;
  } while (next_index(index, picked));
}

constexpr OpDef kOps[] = {
    {.type = ops::MatMulNBits,
     .min_inputs = 3,
     .max_inputs = 5,
     .sketch = sketch_product,
     .infer = infer_product,
     .evaluate = evaluate_product,
     .operations = count_operations},
    {.type = ops::GatherBlockQuantized,
     .min_inputs = 3,
     .max_inputs = 4,
     .sketch = sketch_gather,
     .infer = infer_gather,
     .evaluate = evaluate_gather},
};

}  // namespace

BlockWeights::BlockWeights(const Attributes& attributes)
    : depth(static_cast<size_t>(positive_attribute(attributes, attr::depth))),
      columns(static_cast<size_t>(positive_attribute(attributes, attr::columns))),
      bits(bits_of(attributes, attr::weight_bits)),
      block_size(static_cast<size_t>(positive_attribute(attributes, attr::block_size))),
      blocks(ceil_div(depth, block_size)) {
  if (block_size % 16 != 0) fail(ErrorCode::kModelInvalid, "its block_size ", block_size, " is not a multiple of 16");
}

void BlockWeights::check(const Tensor& stored, const Tensor& scales, const Tensor* zero_points,
                         const Tensor* bias) const {
  const auto for_all_columns = [&](size_t count) {
    return checked_mul(static_cast<int64_t>(columns), static_cast<int64_t>(count));
  };
  expect_count(&stored, for_all_columns(column_bytes()), "the weight tensor");
  expect_count(&scales, for_all_columns(blocks), "the scale tensor");
  const bool packed = zero_points && zero_points->type == kUint8;
  expect_count(zero_points, for_all_columns(packed ? ceil_div(blocks, 8 / bits) : blocks), "the zero point tensor");
  expect_count(bias, for_all_columns(1), "the bias");
}

float BlockWeights::zero_point(const Tensor* zero_points, size_t column, size_t block) const {
  if (!zero_points) return static_cast<float>(1U << (bits - 1));
  if (zero_points->type == kFloat32) return zero_points->as<float>()[column * blocks + block];
  return static_cast<float>(unpack_bits(zero_points->as<uint8_t>() + column * ceil_div(blocks, 8 / bits), block, bits));
}

std::span<const OpDef> block_quantized_ops() { return kOps; }

}  // namespace lanewise
