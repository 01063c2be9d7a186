#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

namespace lanewise::ffi {

enum class TypeCode : uint8_t {
  kNull,
  kBool,
  kInt,
  kFloat,
  kString,
  kBytes,
  kHandle,
  kDataType,
  kTensor,
  kArray,
  kMap,
  kFunction,
  kObject,
};

/// Identifies a class of objects by its address. Each class has one, as its static member `kType`.
struct ObjectType {
  std::string_view name;
  TypeCode code = TypeCode::kObject;
};

/// The base of all that packed calls pass by reference. The count is not atomic: objects stay on the calling thread.
class Object {
 public:
  explicit Object(const ObjectType& type) : type_(&type) {}
  virtual ~Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  const ObjectType& type() const { return *type_; }
  uint32_t use_count() const { return owners_; }
  void retain() { ++owners_; }
  void release();

 private:
  const ObjectType* type_;
  uint32_t owners_ = 0;
};

/// One share in the ownership of an object, or null.
class ObjectRef {
 public:
  ObjectRef() = default;
  explicit ObjectRef(Object* object) : object_(object) {
    if (object_) object_->retain();
  }
  ObjectRef(const ObjectRef& other) : ObjectRef(other.object_) {}
  ObjectRef(ObjectRef&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  ObjectRef& operator=(ObjectRef other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~ObjectRef() {
    if (object_) object_->release();
  }

  explicit operator bool() const { return object_ != nullptr; }
  Object* get() const { return object_; }
  /// The object if it is a `T`, or else null.
  template <class T>
  T* get_if() const {
    return object_ && &object_->type() == &T::kType ? static_cast<T*>(object_) : nullptr;
  }

 private:
  Object* object_ = nullptr;
};

template <class T, class... Args>
ObjectRef make_object(Args&&... args) {
  return ObjectRef(new T(std::forward<Args>(args)...));
}

}  // namespace lanewise::ffi
