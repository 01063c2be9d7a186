#include "runtime/loop_state.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "ops/standard/ops.h"

namespace lanewise {

int64_t single_integer(const Tensor& tensor, std::string_view what) {
  if (tensor.count() != 1) {
    fail(ErrorCode::kShapeMismatch, "its ", what, " has dims ", tensor.shape, ", but must have one element");
  }
  return tensor.int_at(0);
}

LoopState::LoopState(const Node& node, std::vector<Tensor> inputs)
    : body_(node.subgraphs.data()),
      carried_count_(static_cast<size_t>(node.attributes[attr::carried])),
      arguments_(inputs.begin() + 2, inputs.end()),
      scanned_(node.outputs.size() - carried_count_),
      has_condition_(inputs[1]) {
  if (inputs[0]) max_trips_ = single_integer(inputs[0], "trip count");
  if (has_condition_) condition_ = single_integer(inputs[1], "condition") != 0;
}

std::vector<Tensor> LoopState::begin_iteration() {
  std::vector<Tensor> inputs{Tensor::copy_of(ElementType::kInt64, {}, &iteration_),
                             Tensor::filled(ElementType::kBool, {}, 1)};
  inputs.insert(inputs.end(), arguments_.begin(), arguments_.end());
  // Letting go of the carried values lets the body use their memory again.
  std::fill_n(arguments_.begin(), carried_count_, Tensor{});
  return inputs;
}

void LoopState::end_iteration(std::vector<Tensor> results) {
  if (has_condition_) condition_ = single_integer(results[0], "body's condition") != 0;
  std::copy_n(results.begin() + 1, carried_count_, arguments_.begin());
  ++iteration_;
  for (size_t i = 0; i < scanned_.size(); ++i) {
    Tensor& item = results[1 + carried_count_ + i];
    if (item.type == ElementType::kSequence) fail(ErrorCode::kModelInvalid, "a scanned output is a sequence");
    if (!scanned_[i].empty() && item.shape != scanned_[i][0].shape) {
      fail(ErrorCode::kShapeMismatch, "a scanned output has dims ", item.shape, " in iteration ", iteration_ - 1,
           ", but had ", scanned_[i][0].shape);
    }
    checked_byte_size(item.type, {iteration_, item.shape.count()});
    scanned_[i].push_back(std::move(item));
  }
}

Tensor LoopState::stack(size_t index) const {
  const std::vector<Tensor>& items = scanned_[index];
  const Value& declared = body_->values[body_->outputs[1 + carried_count_ + index]];
  Shape shape = items.empty() ? declared.shape.value_or(Shape{}) : items[0].shape;
  std::replace(shape.begin(), shape.end(), kUnknownDim, int64_t{0});
  shape.insert(0, iteration_);
  Tensor stacked = Tensor::allocate(declared.type, shape);
  auto* to = stacked.as<std::byte>();
  for (const Tensor& item : items) {
    std::memcpy(to, item.data, item.bytes());
    to += item.bytes();
  }
  return stacked;
}

std::vector<Tensor> LoopState::finish() {
  arguments_.resize(carried_count_);
  for (size_t i = 0; i < scanned_.size(); ++i) arguments_.push_back(stack(i));
  return std::move(arguments_);
}

}  // namespace lanewise
