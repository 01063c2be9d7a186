// Operators that depend on where a token stands in its sequence: RotaryEmbedding, WriteCache and GrowCache.

#include "ops/transformer/positions.h"

#include <algorithm>
#include <cstring>

#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/transformer/ops.h"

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
  if (sketch.optional(3) || sketch.node.is(ops::GrowCache))
    (*shape)[resolve_axis(sketch.attributes()[attr::cache_axis], shape->rank())] = kUnknownDim;
  sketch.output().shape = shape;
}

void infer_write_cache(const OpCall& call) {
  Shape shape = call.input(0).shape;
  const int axis = axis_of(call, shape, attr::cache_axis);
  if (axis == 0) fail(ErrorCode::kShapeMismatch, "it cannot write along the batch axis");
  Shape fresh = shape;
  fresh[axis] = kUnknownDim;
  expect_dims(&call.input(1), fresh, "the new part of the cache");
  expect_count(call.optional(2), shape[0], "the list of positions");
  if (shape[axis] != kUnknownDim) shape[axis] = std::max(shape[axis], int_of(call.optional(3), 0, "the length"));
  if (call.node.is(ops::GrowCache) && !call.optional(3) && shape[axis] != kUnknownDim) {
    const int64_t added = call.input(1).shape[axis];
    shape[axis] = added == kUnknownDim ? kUnknownDim : shape[axis] + added;
  }
  call.output().shape = shape;
}

void evaluate_write_cache(const OpCall& call) {
  const CacheWrite write(call);
  for (size_t line = 0; line < write.lines; ++line) {
    write.copy_line(call, line, [](const void* from, void* to, size_t bytes) { std::memcpy(to, from, bytes); });
  }
}

void evaluate_grow_cache(const OpCall& call) {
  const Tensor& past = call.input(0);
  const Tensor& fresh = call.input(1);
  Tensor& output = call.output();
  const bool appends = past.shape[0] == 1 && output.shape[1] == past.shape[1] + fresh.shape[1] &&
                       (!call.optional(2) || call.input(2).int_at(0) == past.shape[1]);
  if (appends && past.data == past.owner.data() && past.owner.size() >= output.bytes()) {
    output = {output.type, output.shape, past.data, past.owner};
    if (fresh.count() > 0) std::memcpy(past.as<std::byte>() + past.bytes(), fresh.data, fresh.bytes());
    return;
  }
  output = Tensor::allocate(output.type, output.shape);
  evaluate_write_cache(call);
}

constexpr OpDef kGrowCache{.type = ops::GrowCache,
                           .min_inputs = 2,
                           .max_inputs = 4,
                           .sketch = sketch_write_cache,
                           .infer = infer_write_cache,
                           .evaluate = evaluate_grow_cache,
                           .value_inputs = 0b1000};

constexpr OpDef kOps[] = {
    {.type = ops::RotaryEmbedding,
     .min_inputs = 3,
     .max_inputs = 4,
     .sketch = sketch_rotation,
     .infer = infer_rotation,
     .evaluate = evaluate_rotation},
    {.type = ops::WriteCache,
     .min_inputs = 2,
     .max_inputs = 4,
     .sketch = sketch_write_cache,
     .infer = infer_write_cache,
     .evaluate = evaluate_write_cache,
     .value_inputs = 0b1000},
};

}  // namespace

Rotation::Rotation(const OpCall& call) : interleaved(call.attributes()[attr::interleaved]) {
  const Shape& input = call.input(kInput).shape;
  const Shape& table = call.input(kCosines).shape;
  const Tensor* positions = call.optional(kPositions);
  expect_rank(table, positions ? 2 : 3, "the table of cosines");
  expect_dims(&call.input(kSines), table, "the table of sines");
  int64_t count = call.attributes()[attr::num_heads];
  if (count == 0 && input.rank() == 3 && table.back() > 0) count = input.back() / (2 * table.back());
  heads = Heads::of(input, count, false, "the input");
  const int64_t turned = call.attributes()[attr::rotary_embedding_dim];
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

CacheWrite::CacheWrite(const OpCall& call) : circular(call.attributes()[attr::circular]) {
  const Tensor& past = call.input(0);
  const int axis = axis_of(call, past.shape, attr::cache_axis);
  const Lines kept(past.shape, axis);
  lines = kept.outer;
  entry_bytes = kept.inner * size_of(past.type);
  past_entries = past.shape[axis];
  fresh_entries = call.input(1).shape[axis];
  room = call.output().shape[axis];
}

void CacheWrite::copy_line(const OpCall& call, size_t line, void (*copy)(const void*, void*, size_t)) const {
  const size_t lines_per_batch = lines / static_cast<size_t>(call.input(0).shape[0]);
  int64_t position = call.node.is(ops::GrowCache) && !call.optional(3) ? past_entries : 0;
  if (call.optional(2)) position = call.input(2).int_at(line / lines_per_batch);
  if (position < 0 || fresh_entries > room || (!circular && position > room - fresh_entries)) {
    fail(ErrorCode::kInvalidValue, "it cannot write ", fresh_entries, " entries at position ", position,
         " of a cache of ", room);
  }
  position %= room;
  const auto bytes = [this](int64_t entries) { return static_cast<size_t>(entries) * entry_bytes; };
  std::byte* output = call.output().as<std::byte>() + line * bytes(room);
  if (past_entries > 0) copy(call.input(0).as<std::byte>() + line * bytes(past_entries), output, bytes(past_entries));
  std::memset(output + bytes(past_entries), 0, bytes(room - past_entries));
  if (fresh_entries == 0) return;
  const std::byte* fresh = call.input(1).as<std::byte>() + line * bytes(fresh_entries);
  const size_t before_wrap = bytes(std::min(fresh_entries, room - position));
  copy(fresh, output + bytes(position), before_wrap);
  copy(fresh + before_wrap, output, bytes(fresh_entries) - before_wrap);
}

const OpDef& grow_cache_definition() { return kGrowCache; }

std::span<const OpDef> position_ops() { return kOps; }

}  // namespace lanewise
