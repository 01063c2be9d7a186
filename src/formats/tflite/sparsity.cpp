#include "formats/tflite/sparsity.h"

#include <cstring>

#include "base/error.h"
#include "base/interrupt.h"

namespace lanewise::tflite {
namespace {

/// The stored values are the leaves of a tree with one level for each axis, and one for each axis of a block.
struct Level {
  int64_t size = 0;
  /// How far one step along it moves in the dense tensor.
  int64_t stride = 0;
  /// For a compressed level: parent p has the children indices[segments[p]] up to indices[segments[p + 1]].
  ConstantPtr segments;
  ConstantPtr indices;
};

void require(bool holds) {
  if (!holds) fail(ErrorCode::kModelInvalid, "a sparse tensor's layout does not fit its shape or its values");
}

ConstantPtr index_vector(const ByteSourcePtr& source, const Table& level, int type_field) {
  constexpr ElementType kTypes[] = {ElementType::kInt32, ElementType::kUint16, ElementType::kUint8};
  const auto code = level.scalar<uint8_t>(type_field);
  require(code >= 1 && code <= std::size(kTypes));
  const ElementType type = kTypes[code - 1];
  const auto element_size = static_cast<int>(size_of(type));
  const ByteRange bytes = level.table(type_field + 1).range(0, element_size);
  return Constant::from_source(type, {bytes.size / element_size}, source, bytes.offset);
}

std::vector<Level> read_levels(const ByteSourcePtr& source, const Table& sparsity, const Shape& shape) {
  enum : uint8_t { kOrder, kBlockMap, kLevels };
  enum : uint8_t { kIsCompressed, kDenseSize, kSegmentsType, kIndicesType = 4 };
  const std::vector<int64_t> order = sparsity.ints(kOrder);
  const Shape block_map(sparsity.ints(kBlockMap));
  const Tables tables = sparsity.tables(kLevels);
  const int64_t count = shape.rank() + block_map.rank();
  require(std::ssize(order) == count && tables.size() == count);

  // By axis: the tensor's own, counted in blocks, and then those of a block.
  std::vector<Level> axes(order.size());
  const Shape strides = shape.strides();
  for (int axis = 0; axis < shape.rank(); ++axis) axes[axis] = {shape[axis], strides[axis]};
  uint32_t seen = 0;
  for (int level = 0; level < count; ++level) {
    require(order[level] >= 0 && order[level] < count && (seen >> order[level] & 1) == 0);
    const auto axis = static_cast<int>(order[level]);
    seen |= 1U << axis;
    const Table table = tables.at(level);
    if (axis >= shape.rank()) {
      const int64_t divided = block_map[axis - shape.rank()];
      const int64_t size = table.scalar<int32_t>(kDenseSize);
      require(divided >= 0 && divided < shape.rank() && size > 0);
      Level& whole = axes[static_cast<size_t>(divided)];
      require(whole.size >= size && whole.size % size == 0);
      axes[axis] = {size, whole.stride};
      whole.size /= size;
      whole.stride *= size;
    }
    if (table.flag(kIsCompressed)) {
      axes[axis].segments = index_vector(source, table, kSegmentsType);
      axes[axis].indices = index_vector(source, table, kIndicesType);
    }
  }
  std::vector<Level> levels;
  levels.reserve(order.size());
  for (const int64_t axis : order) levels.push_back(axes[static_cast<size_t>(axis)]);
  return levels;
}

class Expansion {
 public:
  Expansion(const std::vector<Level>& levels, Tensor values, Tensor dense)
      : levels_(levels), values_(std::move(values)), dense_(std::move(dense)) {
    for (const Level& level : levels) {
      segments_.push_back(level.segments ? level.segments->load() : Tensor{});
      indices_.push_back(level.indices ? level.indices->load() : Tensor{});
    }
  }

  /// `node` numbers the nodes of one level from left to right.
  void visit(size_t depth, int64_t node, int64_t position) const {
    if (depth == levels_.size()) {
      require(node < values_.shape[0]);
      const auto size = static_cast<int64_t>(size_of(dense_.type));
      std::memcpy(dense_.as<uint8_t>() + position * size, values_.as<uint8_t>() + node * size, size_of(dense_.type));
      return;
    }
    const Level& level = levels_[depth];
    if (!level.segments) {
      for (int64_t i = 0; i < level.size; ++i) visit(depth + 1, node * level.size + i, position + i * level.stride);
      return;
    }
    require(node + 1 < segments_[depth].shape[0]);
    const int64_t first = segments_[depth].int_at(static_cast<size_t>(node));
    const int64_t last = segments_[depth].int_at(static_cast<size_t>(node + 1));
    require(first >= 0 && first <= last && last <= indices_[depth].shape[0]);
    // Indices that rise also bound the work, by the size of the dense tensor.
    for (int64_t child = first, previous = -1; child < last; ++child) {
      const int64_t index = indices_[depth].int_at(static_cast<size_t>(child));
      require(index > previous && index < level.size);
      previous = index;
      visit(depth + 1, child, position + index * level.stride);
    }
  }

 private:
  const std::vector<Level>& levels_;
  Tensor values_;
  Tensor dense_;
  std::vector<Tensor> segments_;
  std::vector<Tensor> indices_;
};

}  // namespace

ConstantPtr densified(const ByteSourcePtr& source, const Table& sparsity, const ConstantPtr& values,
                      const Shape& shape) {
  checked_byte_size(values->type(), shape);
  return Constant::deferred(values->type(), shape, [levels = read_levels(source, sparsity, shape), values, shape] {
    count_steps(checked_byte_size(values->type(), shape));
    Tensor dense = Tensor::zeros(values->type(), shape);
    // The other axes of an empty tensor may be of any length.
    if (dense.count() > 0) Expansion(levels, values->load(), dense).visit(0, 0, 0);
    return dense;
  });
}

}  // namespace lanewise::tflite
