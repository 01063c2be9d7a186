// Operators that depend on where a token stands in its sequence: RotaryEmbedding and WriteCache.

#include "ops/positions.h"

#include <algorithm>
#include <cstring>

#include "ops/shape_rules.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

void sketch_rotation(const Sketch& sketch) {
  expect_type(sketch, {0, 1, 2}, ElementType::kFloat32);
  sketch_like_input(sketch);
}

void infer_rotation(const OpCall& call) {
  [[maybe_unused]] const Rotation checked(call);
  infer_like_input(call);
}

void evaluate_rotation(const OpCall& call) {
  const Rotation rotation(call);
  const Heads& heads = rotation.heads;
  const auto pairs = static_cast<size_t>(rotation.pairs);
  convert_elements(call.input(0), call.output());
  for (size_t batch = 0; batch < static_cast<size_t>(heads.batch); ++batch) {
    for (size_t token = 0; token < static_cast<size_t>(heads.tokens); ++token) {
      const size_t angles = rotation.angles_of(call, batch, token);
      const float* cosines = call.input(Rotation::kCosines).as<float>() + angles;
      const float* sines = call.input(Rotation::kSines).as<float>() + angles;
      for (size_t head = 0; head < static_cast<size_t>(heads.heads); ++head) {
        float* vector = call.output().as<float>() + heads.offset(batch, head, token);
        for (size_t pair = 0; pair < pairs; ++pair) {
          float& x = vector[rotation.interleaved ? 2 * pair : pair];
          float& y = vector[rotation.interleaved ? 2 * pair + 1 : pair + pairs];
          const float turned_x = x * cosines[pair] - y * sines[pair];
          y = x * sines[pair] + y * cosines[pair];
          x = turned_x;
        }
      }
    }
  }
}

void sketch_write_cache(const Sketch& sketch) {
  expect_type_of_first(sketch, {1});
  std::optional<Shape> shape = sketch.input(0).shape;
  if (try_sketch_by_infer(sketch) || !shape) return;
  if (sketch.optional(3)) (*shape)[resolve_axis(sketch.attributes().integer("axis", -2), shape->rank())] = kUnknownDim;
  sketch.output().shape = shape;
}

void infer_write_cache(const OpCall& call) {
  Shape shape = call.input(0).shape;
  const int axis = axis_of(call, shape, -2);
  if (axis == 0) fail(ErrorCode::kShapeMismatch, "it cannot write along the batch axis");
  Shape fresh = shape;
  fresh[axis] = kUnknownDim;
  expect_dims(&call.input(1), fresh, "the new part of the cache");
  expect_count(call.optional(2), shape[0], "the list of positions");
  if (shape[axis] != kUnknownDim) shape[axis] = std::max(shape[axis], int_of(call.optional(3), 0, "the length"));
  call.output().shape = shape;
}

void evaluate_write_cache(const OpCall& call) {
  const Tensor& past = call.input(0);
  const Tensor& fresh = call.input(1);
  const Tensor& output = call.output();
  const int axis = axis_of(call, past.shape, -2);
  const int64_t room = output.shape[axis];
  const int64_t count = fresh.shape[axis];
  const Lines kept(past.shape, axis);
  const size_t step = kept.inner;
  const size_t lines_per_entry = kept.outer / static_cast<size_t>(past.shape[0]);
  const bool circular = call.attributes().flag("circular");
  for (size_t line = 0; line < kept.outer; ++line) {
    int64_t position = call.optional(2) ? call.input(2).int_at(line / lines_per_entry) : 0;
    if (position < 0 || count > room || (!circular && position > room - count)) {
      fail(ErrorCode::kInvalidValue, "it cannot write ", count, " entries at position ", position, " of a cache of ",
           room);
    }
    position %= room;
    const size_t first = line * static_cast<size_t>(room) * step;
    copy_elements(past, line * kept.length * step, output, first, kept.length * step);
    std::memset(output.as<std::byte>() + (first + kept.length * step) * size_of(output.type), 0,
                (static_cast<size_t>(room) - kept.length) * step * size_of(output.type));
    const size_t written = static_cast<size_t>(count) * step;
    const size_t before_wrap = static_cast<size_t>(std::min(count, room - position)) * step;
    copy_elements(fresh, line * written, output, first + static_cast<size_t>(position) * step, before_wrap);
    copy_elements(fresh, line * written + before_wrap, output, first, written - before_wrap);
  }
}

constexpr OpDef kOps[] = {
    {.name = "RotaryEmbedding",
     .min_inputs = 3,
     .max_inputs = 4,
     .sketch = sketch_rotation,
     .infer = infer_rotation,
     .evaluate = evaluate_rotation},
    {.name = "WriteCache",
     .min_inputs = 2,
     .max_inputs = 4,
     .sketch = sketch_write_cache,
     .infer = infer_write_cache,
     .evaluate = evaluate_write_cache,
     .value_inputs = 0b1000},
};

}  // namespace

Rotation::Rotation(const OpCall& call) : interleaved(call.attributes().flag("interleaved")) {
  const Shape& input = call.input(kInput).shape;
  const Shape& table = call.input(kCosines).shape;
  const Tensor* positions = call.optional(kPositions);
  expect_rank(table, positions ? 2 : 3, "the table of cosines");
  expect_dims(&call.input(kSines), table, "the table of sines");
  int64_t count = call.attributes().integer("num_heads", 0);
  if (count == 0 && input.rank() == 3 && table.back() > 0) count = input.back() / (2 * table.back());
  heads = Heads::of(input, count, false, "the input");
  const int64_t turned = call.attributes().integer("rotary_embedding_dim", 0);
  pairs = (turned > 0 ? turned : heads.size) / 2;
  if (2 * pairs > heads.size || pairs > table.back()) {
    fail(ErrorCode::kShapeMismatch, "it turns ", pairs, " pairs, but a head has ", heads.size,
         " elements and the table of cosines has dims ", table);
  }
  if (!positions) {
    expect_broadcasts_to(table.slice(0, 2), {heads.batch, heads.tokens}, "the table of cosines");
  } else if (positions->rank() < 2) {
    expect_broadcasts_to(positions->shape, {heads.batch}, "the list of first positions");
  } else {
    expect_dims(positions, {positions->shape[0] == 1 ? 1 : heads.batch, heads.tokens}, "the position tensor");
  }
}

size_t Rotation::angles_of(const OpCall& call, size_t batch_index, size_t token) const {
  const Shape& table = call.input(kCosines).shape;
  const auto width = static_cast<size_t>(table.back());
  const Tensor* positions = call.optional(kPositions);
  const Shape& listed = positions ? positions->shape : table;
  if (listed.rank() == 0 || listed[0] == 1) batch_index = 0;
  if (!positions) return (batch_index * static_cast<size_t>(table[1]) + (table[1] == 1 ? 0 : token)) * width;
  const bool per_token = listed.rank() == 2;
  const int64_t given =
      positions->int_at(per_token ? batch_index * static_cast<size_t>(heads.tokens) + token : batch_index);
  const int64_t later = per_token ? 0 : static_cast<int64_t>(token);
  if (given < 0 || given >= table[0] - later) {
    fail(ErrorCode::kInvalidValue, "a token at position ", given, " + ", later, " is outside the ", table[0],
         " positions that the model has angles for");
  }
  return static_cast<size_t>(given + later) * width;
}

std::span<const OpDef> position_ops() { return kOps; }

}  // namespace lanewise
