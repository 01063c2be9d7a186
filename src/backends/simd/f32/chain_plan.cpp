#include "backends/simd/f32/chain_plan.h"

#include <algorithm>
#include <bit>

#include "kernels/copy.h"

namespace lanewise {

ChainPlan::ChainPlan(Chain chain, std::span<const Shape> leaves, const Shape& output) : chain_(std::move(chain)) {
  merge_axes(leaves, output);
  assign_buffers();
  for (const Chain::Link& link : chain_.links) cost_ += link.function->cost / 4.0;
  size_t widest = 1;
  for (uint32_t i = 0; i < chain_.leaf_count + chain_.links.size(); ++i) widest = std::max(widest, chain_.size_of(i));
  // A lone link on whole tensors needs no buffer, and so no blocks.
  block_ = chain_.links.size() == 1 && broadcast_leaves_.empty() ? SIZE_MAX : kBlockBytes / widest;
}

void ChainPlan::merge_axes(std::span<const Shape> leaves, const Shape& output) {
  std::vector<Shape> strides;
  for (uint32_t i = 0; i < leaves.size(); ++i) {
    if (!chain_.reads(i, 0) || leaves[i].count() == output.count()) continue;
    broadcast_leaves_.push_back({i});
    strides.push_back(broadcast_strides(leaves[i], output));
  }
  for (int axis = output.rank() - 1; axis >= 0; --axis) {
    if (output[axis] == 1) continue;
    bool merges = rank_ > 0;
    for (size_t i = 0; i < strides.size() && merges; ++i) {
      merges = static_cast<size_t>(strides[i][axis]) == broadcast_leaves_[i].strides[rank_ - 1] * sizes_[rank_ - 1];
    }
    if (!merges) {
      for (size_t i = 0; i < strides.size(); ++i) broadcast_leaves_[i].strides[rank_] = strides[i][axis];
      ++rank_;
    }
    sizes_[rank_ - 1] *= static_cast<size_t>(output[axis]);
  }
  rank_ = std::max<size_t>(rank_, 2);
}

void ChainPlan::assign_buffers() {
  uint32_t taken = (1U << broadcast_leaves_.size()) - 1;
  for (size_t i = 0; i < chain_.links.size(); ++i) {
    const Chain::Link& link = chain_.links[i];
    uint32_t ended = 0;
    uint32_t of_other_sizes = 0;
    for (const uint32_t operand : {link.a, link.b, link.c}) {
      if (operand < chain_.leaf_count || chain_.reads(operand, i + 1)) continue;
      const uint32_t buffer = 1U << buffers_[operand - chain_.leaf_count];
      ended |= buffer;
      if (chain_.size_of(operand) != link.result_size) of_other_sizes |= buffer;
    }
    taken &= ~ended;
    buffers_[i] = static_cast<uint8_t>(std::countr_one(taken | of_other_sizes));
    taken |= 1U << buffers_[i];
  }
}

const std::byte* ChainRun::block_of(size_t slot, size_t position, size_t rows, size_t columns) {
  const ChainPlan::Leaf& leaf = plan_->broadcast_leaves_[slot];
  const size_t size = plan_->chain_.leaf_sizes[leaf.index];
  const auto* source = static_cast<const std::byte*>(leaves_[leaf.index]);
  for (size_t axis = 0; position > 0; position /= plan_->sizes_[axis++]) {
    source += position % plan_->sizes_[axis] * leaf.strides[axis] * size;
  }
  const size_t column_stride = leaf.strides[0];
  const size_t row_stride = leaf.strides[1];
  if (column_stride == 1 && (rows == 1 || row_stride == columns)) return source;

  Contents& contents = contents_[slot];
  std::byte* buffer = buffers_[slot];
  const bool is_there = contents.source == source && contents.rows >= rows &&
                        (contents.columns == columns || (rows == 1 && contents.columns > columns));
  if (is_there) return buffer;
  contents = {source, rows, columns};
  const auto row_bytes = static_cast<ptrdiff_t>(columns * size);
  const auto row_step = static_cast<ptrdiff_t>(row_stride * size);
  if (column_stride == 1) {
    kernels::copy_grid({source, 0, row_step, buffer, 0, row_bytes, 1, rows, columns * size});
  } else {
    kernels::copy_grid({source, row_step, 0, buffer, row_bytes, static_cast<ptrdiff_t>(size), rows, columns, size});
  }
  return buffer;
}

void ChainRun::apply(size_t begin, size_t end) {
  if (!plan_) return;
  const Chain& chain = plan_->chain_;
  const size_t width = plan_->sizes_[0];
  const size_t height = plan_->sizes_[1];
  const size_t block = plan_->block_;
  const void* operands[Chain::kMaxLeaves + Chain::kMaxLinks] = {};
  while (begin < end) {
    const size_t columns = std::min({width - begin % width, end - begin, block});
    const size_t rows =
        columns < width ? 1 : std::min(std::min(end - begin, block) / width, height - begin / width % height);
    for (size_t i = 0; i < chain.leaf_count; ++i) {
      operands[i] = static_cast<const std::byte*>(leaves_[i]) + begin * chain.leaf_sizes[i];
    }
    for (size_t slot = 0; slot < plan_->broadcast_leaves_.size(); ++slot) {
      operands[plan_->broadcast_leaves_[slot].index] = block_of(slot, begin, rows, columns);
    }
    for (size_t i = 0; i < chain.links.size(); ++i) {
      const Chain::Link& link = chain.links[i];
      std::byte* result = i + 1 == chain.links.size() ? out_ + begin * link.result_size : buffers_[plan_->buffers_[i]];
      link.function->run(
          {operands[link.a], operands[link.b], result, rows * columns, link.first, link.second, operands[link.c]});
      operands[chain.leaf_count + i] = result;
    }
    begin += rows * columns;
  }
}

void ChainRun::apply(size_t first_row, size_t rows, size_t first_column, size_t last_column, size_t width) {
  if (!plan_) return;
  if (last_column - first_column == width) return apply(first_row * width, (first_row + rows) * width);
  for (size_t row = first_row; row < first_row + rows; ++row)
    apply(row * width + first_column, row * width + last_column);
}

}  // namespace lanewise
