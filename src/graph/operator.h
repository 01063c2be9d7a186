#pragma once

#include <cstdint>
#include <span>

#include "graph/attributes.h"

namespace lanewise {

/// What passes and the planner may assume of an operator, so that they need no lists of operators.
enum OpTraits : uint32_t {
  /// The output is the first input's bytes under another shape. It needs no `evaluate`.
  kView = 1 << 0,
  /// It reads its inputs' shapes, never their elements.
  kShapeOnly = 1 << 1,
  /// The outputs' sizes depend on data. It has no `infer`; `evaluate` assigns owning tensors to the outputs.
  /// Its inputs own their data, and may be sequences.
  kAllocates = 1 << 2,
  /// Two calls on the same inputs may differ, so it is never folded or run while planning.
  kImpure = 1 << 3,
  /// Each output element depends only on the same position of the broadcast inputs, so any layout will do.
  kElementwise = 1 << 4,
  /// Its two inputs may change places.
  kCommutes = 1 << 5,
  /// The outputs hold only elements of the first input, picked by position.
  kMovesElements = 1 << 6,
  /// It picks elements of the first input, or their positions, by their order alone.
  kComparesElements = 1 << 7,
  /// It reduces the axes that its second input lists, and takes `attr::keepdims`.
  kReduces = 1 << 8,
  /// Each line along `attr::line_axis` becomes one of the same length, whatever the other lines hold.
  kMapsLines = 1 << 9,
  /// A convolution or matrix product, whose first three inputs are the data, the weights and the bias.
  kLayer = 1 << 10,
  /// It takes or gives integers that stand for real numbers.
  kQuantized = 1 << 11,
  /// Its result depends only on those real numbers, and not on the integers that store them.
  kRealValued = 1 << 12,
};

/// An operator of the one graph that all formats share. Each is a constant in the namespace `ops`, and is told apart
/// by its address. Naming one links none of its code, which is in an `OpDef`.
struct Op {
  const char* name;
  uint32_t traits = 0;
  std::span<const AttributeKey* const> keys = {};
  /// For an integer operator, the float one whose shape rule it shares, and whose attributes it takes too.
  const Op* float_form = nullptr;

  bool takes(const AttributeKey& key) const;
};

/// The list for `Op::keys`.
template <const auto&... Keys>
inline constexpr const AttributeKey* keys[] = {&Keys...};

/// Names an operator, or none.
class OpRef {
 public:
  constexpr OpRef() = default;
  constexpr OpRef(const Op& op) : op_(&op) {}

  constexpr explicit operator bool() const { return op_ != nullptr; }
  constexpr const Op* operator->() const { return op_; }
  constexpr bool has(OpTraits trait) const { return (op_->traits & trait) != 0; }
  friend constexpr bool operator==(OpRef, OpRef) = default;

 private:
  const Op* op_ = nullptr;
};

}  // namespace lanewise
