#pragma once

#include "backends/simd/lowering/chain.h"
#include "base/static_array.h"

namespace lanewise {

using LeafData = StaticArray<const void*, Chain::kMaxLeaves>;

/// A chain made ready for one set of shapes. It runs block by block, each link over a whole block, so that all
/// but the leaves and the result stays in the first-level cache. Broadcast leaves are spelt out a block at a time.
class ChainPlan {
 public:
  ChainPlan(Chain chain, std::span<const Shape> leaves, const Shape& output);

  /// Roughly the vector instructions for one element.
  double cost() const { return cost_; }

 private:
  friend class ChainRun;
  static constexpr size_t kBlockBytes = 2048;
  using Strides = StaticArray<size_t, limits::kMaxRank>;
  struct Leaf {
    uint32_t index = 0;
    /// Innermost first, as `sizes_` is.
    Strides strides;
  };
  void merge_axes(std::span<const Shape> leaves, const Shape& output);
  void assign_buffers();

  Chain chain_;
  /// The output's axes, innermost first, merged wherever every leaf allows. There are at least two.
  Strides sizes_{1};
  size_t rank_ = 0;
  std::vector<Leaf> broadcast_leaves_;
  /// By link: the buffer for its result.
  StaticArray<uint8_t, Chain::kMaxLinks> buffers_;
  /// The elements that fit every buffer.
  size_t block_ = 0;
  double cost_ = 0;
};

/// One thread's pass over parts of a chain's output.
class ChainRun {
 public:
  /// `out` may be a leaf that is not broadcast and has elements of the same size. With no plan, it does nothing.
  // NOLINTNEXTLINE(*-member-init): the buffers are written before they are read.
  ChainRun(const ChainPlan* plan, const LeafData& leaves, void* out)
      : plan_(plan), leaves_(leaves), out_(static_cast<std::byte*>(out)) {}

  /// Computes the elements in [begin, end).
  void apply(size_t begin, size_t end);
  /// The same for a range of columns in a range of rows that are `width` long.
  void apply(size_t first_row, size_t rows, size_t first_column, size_t last_column, size_t width);

 private:
  /// The gap keeps the buffers from sharing their low address bits, which would stall loads behind stores.
  using Block = std::byte[ChainPlan::kBlockBytes + 64];
  /// What a broadcast leaf's buffer holds, so that a repeating pattern is spelt out only once.
  struct Contents {
    const std::byte* source = nullptr;
    size_t rows = 0;
    size_t columns = 0;
  };
  const std::byte* block_of(size_t slot, size_t position, size_t rows, size_t columns);

  const ChainPlan* plan_;
  const LeafData& leaves_;
  std::byte* out_;
  Contents contents_[Chain::kMaxLeaves];
  alignas(64) Block buffers_[Chain::kMaxLeaves + Chain::kMaxLinks];
};

}  // namespace lanewise
