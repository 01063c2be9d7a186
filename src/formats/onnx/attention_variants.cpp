// The rare forms of com.microsoft's attention operators, each rewritten into the usual one.

#include "formats/onnx/contrib_attention.h"
#include "formats/onnx/converters.h"
#include "ops/standard/ops.h"
#include "ops/transformer/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

/// A buffer of a fixed size along the last axis but one, after the entries of `joined` from `length` on are added.
Term written_back(const Term& buffer, const Term& joined, const Term& length) {
  return emit(ops::WriteCache, {buffer, slice(joined, -2, length), expand(length, {dim_of(buffer, 0)})});
}

/// As in GPT-NeoX, which is what ONNX Runtime's GPU kernel does: the two halves of the rotated part form the pairs.
Term rotated(const Term& x, int64_t heads, int64_t rotated_size, const Term& first_position) {
  constexpr double kBase = 10000;
  const Term size = rotated_size > 0 ? x.ints({rotated_size}) : dim_of(x, 2) / x.integer(heads);
  const Term exponents = cast(count_to(size / x.integer(2)), kFloat64) * -2 / cast(size, kFloat64);
  const Term positions = cast(count_to(dim_of(x, 1)) + first_position, kFloat64);
  const Term angles = unsqueeze(positions, {0, 2}) * emit(ops::Pow, {exponents.scalar(kBase), exponents});
  return emit(ops::RotaryEmbedding,
              {x, cast(emit(ops::Cos, {angles}), kFloat32), cast(emit(ops::Sin, {angles}), kFloat32)},
              {{attr::num_heads, heads}, {attr::rotary_embedding_dim, rotated_size}});
}

Term convert_attention(SourceNode& node) {
  using namespace projecting;
  const Term buffer = node.flag("past_present_share_buffer") ? node.input(kPast) : Term{};
  if (!buffer) node.refuse_input(kPastLength, "past_sequence_length without a shared buffer");
  Term past_length = node.optional(kPast) ? dim_of(node.input(kPast), 3) : node.input().ints({0});
  if (buffer) {
    past_length = as_list(node.input(kPastLength));
    node.replace_input(kPast, slice(buffer, 3, 0, past_length));
  }
  // Such a mask has a row and a column for every position that the model can reach.
  if (const Term mask = node.optional(kPadding); mask && mask.rank() == 4) {
    const Term total = past_length + dim_of(node.input(kTokens), 1);
    node.replace_input(kPadding, squeeze(slice(slice(mask, 2, past_length, total), 3, 0, total), 1));
  }
  AttentionInputs inputs = project(node);
  const int64_t rotated_size = node.integer("rotary_embedding_dim", 0);
  if (node.flag("do_rotary")) {
    const int64_t heads = std::max<int64_t>(node.integer("num_heads"), 1);
    inputs.query = rotated(inputs.query, heads, rotated_size, past_length);
    inputs.key = rotated(inputs.key, heads, rotated_size, past_length);
  }
  const Term y = attend_with_past(node, inputs);
  if (buffer && node.wants_output(1)) node.set_output(1, written_back(buffer, node.outputs()[1], past_length));
  return y;
}

/// Each beam takes each position of its past from the beam of the same batch entry that `sources` names there.
Term following_beams(const Term& past, const Term& sources) {
  const Term first_beams = unsqueeze(count_to(dim_of(sources, 0)) * dim_of(sources, 1), {1, 2});
  const Term rows = cast(slice(sources, 2, 0, dim_of(past, 2)), kInt64) + first_beams;
  const Term indices = reshape(rows, {dim_of(past, 0), 1, dim_of(past, 2), 1});
  return emit(ops::GatherElements, {past, expand(indices, {dims_of(past)})});
}

Term convert_multi_head(SourceNode& node) {
  using namespace multi_head;
  if (!node.optional(kPastLength) || !node.optional(kPastKey)) return convert(node);
  const Term length = as_list(node.input(kPastLength));
  const Term buffers[] = {node.input(kPastKey), node.input(kPastValue)};
  for (size_t i = 0; i < 2; ++i) {
    const Term past = slice(buffers[i], 2, 0, length);
    node.replace_input(kPastKey + i, node.optional(kBeams) ? following_beams(past, node.input(kBeams)) : past);
  }
  const Term y = convert(node);
  for (size_t i = 0; i < 2; ++i) {
    if (node.wants_output(i + 1)) node.set_output(i + 1, written_back(buffers[i], node.outputs()[i + 1], length));
  }
  return y;
}

/// How the keys or the values of a cache are stored: as floats, as int8, or as pairs of 4-bit numbers less 8.
class CacheCoding {
 public:
  CacheCoding(SourceNode& node, size_t which) : bits_(node.integer("kv_cache_bit_width", 0)) {
    if (node.choice(which == 0 ? "k_quant_type" : "v_quant_type", {"NONE", "PER_TENSOR", "PER_CHANNEL"}) == 0) return;
    const Term& scale = node.input(grouped::kKeyScale + which);
    scale_ =
        reshape(scale, {emit(ops::Min, {emit(ops::Size, {scale}), scale.ints({node.integer("kv_num_heads")})}), 1, -1});
    const ElementType type = node.input(grouped::kPastKey + which).type();
    if (!(bits_ == 8 && type == kInt8) && !(bits_ == 4 && type == kUint8)) {
      fail(ErrorCode::kUnsupported, "its cache has ", bits_, " bits in ", type,
           ", but must have 8 in int8 or 4 in uint8");
    }
  }

  Term decode(const Term& stored) const {
    if (!scale_) return stored;
    if (bits_ == 8) return cast(stored, kFloat32) * scale_;
    const Term bytes = unsqueeze(cast(stored, kFloat32), {4});
    const Term high = emit(ops::Floor, {bytes * (1.0 / 16)});
    return (reshape(concat({bytes - high * 16, high}, 4), {dims_of(stored, 0, 3), dim_of(stored, 3) * 2}) + -8) *
           scale_;
  }

  Term encode(const Term& reals) const {
    if (!scale_) return reals;
    if (bits_ == 8) return cast(steps(reals), kInt8);
    const Term pairs = reshape(steps(reals) + 8, {dims_of(reals, 0, 3), dim_of(reals, 3) / reals.integer(2), 2});
    return cast(reduce(ops::ReduceSum, pairs * cast(reals.ints({1, 16}), kFloat32), reals.ints({4}), false), kUint8);
  }

  Term rounded(const Term& reals) const { return scale_ ? steps(reals) * scale_ : reals; }

 private:
  Term steps(const Term& reals) const {
    const double half = 1 << (bits_ - 1);
    return emit(ops::Clip, {emit(ops::Round, {reals / scale_})}, {{attr::min, -half}, {attr::max, half - 1}});
  }

  int64_t bits_;
  Term scale_;
};

/// A cache that holds only the latest positions, from its first row on. It drops the oldest in groups.
class SlidingCache {
 public:
  explicit SlidingCache(SourceNode& node)
      : capacity_(dim_of(node.input(grouped::kPastKey), 2)),
        group_(capacity_ - capacity_.integer(node.integer("local_window_size", 0)) + 1) {
    if (node.integer("local_window_size", 0) < 1) {
      fail(ErrorCode::kModelInvalid, "a sliding cache needs a local_window_size");
    }
  }

  const Term& capacity() const { return capacity_; }

  /// How many positions have left it once there have been `total`.
  Term dropped(const Term& total) const {
    return (emit(ops::Max, {total - capacity_, total.integer(0)}) + group_ + -1) / group_ * group_;
  }

 private:
  Term capacity_;
  Term group_;
};

/// `count` entries along `axis` of four, from each batch entry's own start on. Past the end, the last is repeated.
Term shifted(const Term& x, int64_t axis, const Term& starts, const Term& count) {
  const Term wanted = reshape(starts, {-1, 1, 1, 1}) + along_axis(count_to(count), x, axis);
  const Term indices = emit(ops::Min, {wanted, dim_of(x, axis) + -1});
  const Term whole = expand(x, {dim_of(starts, 0), 1, 1, 1});
  const Term dims = sizes(x, {dims_of(whole, 0, axis), count, dims_of(whole, axis + 1)});
  return emit(ops::GatherElements, {whole, expand(indices, {dims})}, {{attr::axis, axis}});
}

/// Gives the rotation its true positions, since the lengths that it would count from are about to change.
void fix_positions(SourceNode& node, const Term& before, const Term& total) {
  if (!node.flag("do_rotary") || node.optional(grouped::kPositions)) return;
  const Term positions = unsqueeze(before, {1}) + count_to(dim_of(node.input(), 1));
  node.replace_input(grouped::kPositions, emit(ops::Min, {positions, unsqueeze(total + -1, {1})}));
}

Term convert_grouped(SourceNode& node) {
  using namespace grouped;
  const CacheCoding codings[] = {{node, 0}, {node, 1}};
  for (size_t i = 0; i < 2; ++i) node.replace_input(kPastKey + i, codings[i].decode(node.optional(kPastKey + i)));

  std::optional<SlidingCache> sliding;
  if (node.flag("sliding_window_cache")) sliding.emplace(node);
  Term newly_dropped;
  if (sliding || node.optional(kLengths)) {
    // Padding after a chunk's tokens counts as tokens too. No true one sees it, and its place in the cache is free.
    const Term tokens = dim_of(node.input(), 1);
    const Term total = as_list(node.input(kLastPositions)) + 1;
    Term before = total - (node.optional(kLengths) ? as_list(node.input(kLengths)) : emit(ops::Min, {tokens, total}));
    fix_positions(node, before, total);
    if (sliding) {
      const Term dropped = sliding->dropped(before);
      const Term room = sliding->capacity() + tokens;
      newly_dropped = sliding->dropped(total) - dropped;
      before = before - dropped;
      node.replace_input(kTotalLength, room);
      if (node.optional(kBias)) node.replace_input(kBias, shifted(node.input(kBias), 3, dropped, room));
    }
    node.replace_input(kLastPositions, before + tokens + -1);
  }

  const Term y = convert(node, [&](const Term& fresh, size_t which) { return codings[which].rounded(fresh); });
  for (size_t i = 0; i < 2; ++i) {
    if (!node.wants_output(i + 1)) continue;
    const Term& cache = node.outputs()[i + 1];
    node.set_output(i + 1, codings[i].encode(sliding ? shifted(cache, 2, newly_dropped, sliding->capacity()) : cache));
  }
  return y;
}

constexpr Converter kConverters[] = {
    {"com.microsoft.Attention", convert_attention},
    {"com.microsoft.GroupQueryAttention", convert_grouped},
    {"com.microsoft.MultiHeadAttention", convert_multi_head},
};

}  // namespace

std::span<const Converter> attention_variant_converters() { return kConverters; }

}  // namespace lanewise::onnx
