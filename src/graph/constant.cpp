#include "graph/constant.h"

#include "base/error.h"

namespace lanewise {

ConstantPtr Constant::from_tensor(const Tensor& tensor) {
  auto constant = std::make_shared<Constant>();
  constant->tensor_ = tensor.owned();
  return constant;
}

ConstantPtr Constant::from_source(ElementType type, const Shape& shape, ByteSourcePtr source, int64_t offset) {
  const int64_t bytes = checked_byte_size(type, shape);
  source->check_range(offset, bytes);
  std::shared_ptr<void> range = source->reserve(offset, bytes);
  return deferred(type, shape, [type, shape, offset, bytes, source = std::move(source), range = std::move(range)] {
    Tensor tensor = Tensor::allocate(type, shape);
    source->read(offset, bytes, tensor.data);
    if (type == ElementType::kBool) {
      for (uint8_t& byte : std::span(tensor.as<uint8_t>(), tensor.bytes())) byte = byte != 0;
    }
    return tensor;
  });
}

ConstantPtr Constant::deferred(ElementType type, const Shape& shape, std::function<Tensor()> make, int cost,
                               std::shared_ptr<const Derivation> derivation) {
  checked_byte_size(type, shape);
  auto constant = std::make_shared<Constant>();
  constant->tensor_.type = type;
  constant->tensor_.shape = shape;
  constant->make_ = std::move(make);
  constant->derivation_ = std::move(derivation);
  constant->cost_ = cost;
  return constant;
}

Tensor Constant::load() const {
  if (!make_) return tensor_;
  Tensor made = make_();
  if (made.type != type() || made.count() != tensor_.count()) {
    fail(ErrorCode::kModelInvalid, "a constant is declared as ", type(), " ", shape(), " but holds ", made.type, " ",
         made.shape);
  }
  made.shape = shape();
  if (bytes() <= kSmallBytes) {
    tensor_ = made;
    derivation_ = nullptr;
    make_ = nullptr;
  }
  return made;
}

const Tensor& Constant::keep() const {
  if (make_) {
    tensor_ = load();
    derivation_ = nullptr;
    make_ = nullptr;
  }
  return tensor_;
}

}  // namespace lanewise
