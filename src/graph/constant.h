#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/byte_source.h"
#include "base/tensor.h"

namespace lanewise {

class Constant;
struct Derivation;
using ConstantPtr = std::shared_ptr<const Constant>;

/// A tensor that is known at load. A large one is deferred, as a byte range or a computation on other constants,
/// until a kernel packs them, so that weights are never in memory twice.
class Constant {
 public:
  /// Up to this size a constant stays in memory once read, and is folded at once.
  static constexpr int64_t kSmallBytes = 4096;

  static ConstantPtr from_tensor(const Tensor& tensor);
  /// Little-endian elements at `offset`. The range is checked now and read later.
  static ConstantPtr from_source(ElementType type, const Shape& shape, ByteSourcePtr source, int64_t offset);
  /// `make` returns an owning tensor of this type and element count. `cost` counts the deferred constants that it
  /// loads. `derivation` says what it computes, where that is one node.
  static ConstantPtr deferred(ElementType type, const Shape& shape, std::function<Tensor()> make, int cost = 1,
                              std::shared_ptr<const Derivation> derivation = nullptr);

  ElementType type() const { return tensor_.type; }
  const Shape& shape() const { return tensor_.shape; }
  int64_t bytes() const { return static_cast<int64_t>(tensor_.bytes()); }
  /// How many deferred constants a `load` would evaluate.
  int cost() const { return make_ ? cost_ : 0; }
  /// The node that it is folded from, by which a kernel finds a narrower form to keep. Null once it is in memory.
  const Derivation* derivation() const { return derivation_.get(); }
  /// The latest constants that were folded from this one, so that the same fold gives the same constant.
  std::vector<std::weak_ptr<const Constant>>& folds() const { return folds_; }

  /// The elements, read-only, for a passing use such as packing.
  Tensor load() const;
  /// The elements, which from now on stay in memory and are shared by all who ask.
  const Tensor& keep() const;

 private:
  mutable Tensor tensor_;
  mutable std::function<Tensor()> make_;
  mutable std::shared_ptr<const Derivation> derivation_;
  mutable std::vector<std::weak_ptr<const Constant>> folds_;
  int cost_ = 0;
};

}  // namespace lanewise
