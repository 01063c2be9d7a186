#pragma once

#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "base/static_array.h"
#include "ffi/containers.h"
#include "ffi/value.h"

namespace lanewise::ffi {

/// The arguments of one call.
class Args {
 public:
  Args(const std::string& function, std::span<const Value> values) : function_(&function), values_(values) {}

  size_t size() const { return values_.size(); }
  std::span<const Value> values() const { return values_; }
  /// An argument past the last is an INVALID_ARGUMENT error.
  ArgValue operator[](size_t index) const;
  void expect_count(size_t count) const;

 private:
  const std::string* function_;
  std::span<const Value> values_;
};

/// Packs C++ values into an array of arguments, which borrow from them.
class ArgsSetter {
 public:
  explicit ArgsSetter(std::span<Value> values) : values_(values) {}

  template <class T>
  void operator()(size_t index, const T& value) const {
    if constexpr (std::is_base_of_v<PodValue, T>) {
      values_[index] = value.value();
    } else {
      values_[index] = Value(value);
    }
  }

 private:
  std::span<Value> values_;
};

class FunctionObject : public Object {
 public:
  static constexpr ObjectType kType{"function", TypeCode::kFunction};
  explicit FunctionObject(std::string_view name);
  ~FunctionObject() override;

  const std::string& name() const { return name_; }
  virtual RetValue call(const Args& args) = 0;
  /// What another language's function is wrapped around, so that it can go home as itself; else null.
  virtual const void* foreign() const { return nullptr; }

 private:
  std::string name_;
};

/// A function of any signature, behind the one calling convention.
class PackedFunc : public ObjectRef {
 public:
  PackedFunc() = default;
  /// The value must be a function.
  explicit PackedFunc(const PodValue& value) : ObjectRef(value.ptr<FunctionObject>()) {}
  /// Wraps a function or lambda. One that takes `const Args&` sees the arguments as they are. Any other has them
  /// counted and converted: a parameter may be whatever `PodValue` converts to, an `ArgValue`, a `std::string`, a
  /// `PackedFunc`, a `Tensor`, or a reference to a class of objects.
  template <class Callable>
  PackedFunc(std::string_view name, Callable callable);

  const std::string& name() const { return function().name(); }
  RetValue call_packed(std::span<const Value> values) const;

  template <class... Ts>
  RetValue operator()(const Ts&... arguments) const {
    StaticArray<Value, sizeof...(Ts) + 1> values;
    [[maybe_unused]] const ArgsSetter set({values.data(), values.size()});
    [[maybe_unused]] size_t index = 0;
    (set(index++, arguments), ...);
    return call_packed({values.data(), sizeof...(Ts)});
  }

 private:
  FunctionObject& function() const { return *static_cast<FunctionObject*>(get()); }
};

namespace detail {

template <class T>
decltype(auto) unpack(const ArgValue& argument) {
  if constexpr (std::is_same_v<T, ArgValue> || std::is_same_v<T, PackedFunc>) {
    return T(argument);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return T(argument.as<std::string_view>());
  } else if constexpr (std::is_same_v<T, Tensor>) {
    return (argument.ptr<TensorObject>()->tensor);
  } else if constexpr (std::is_base_of_v<Object, T>) {
    return *argument.ptr<T>();
  } else {
    return argument.as<T>();
  }
}

template <class Callable, class... Unpacked>
RetValue invoke(Callable& callable, Unpacked&&... arguments) {
  using Result = std::invoke_result_t<Callable&, Unpacked...>;
  if constexpr (std::is_void_v<Result>) {
    callable(std::forward<Unpacked>(arguments)...);
    return {};
  } else if constexpr (std::is_same_v<std::remove_cvref_t<Result>, Tensor>) {
    return make_tensor(callable(std::forward<Unpacked>(arguments)...));
  } else {
    return callable(std::forward<Unpacked>(arguments)...);
  }
}

template <class... Params>
struct Parameters {
  template <class Callable>
  static RetValue call(Callable& callable, const Args& args) {
    if constexpr (std::is_same_v<Parameters, Parameters<Args>>) {
      return invoke(callable, args);
    } else {
      args.expect_count(sizeof...(Params));
      return [&]<size_t... Index>(std::index_sequence<Index...>) {
        return invoke(callable, unpack<Params>(args[Index])...);
      }(std::index_sequence_for<Params...>());
    }
  }
};

template <class Result, class... Params>
Parameters<std::remove_cvref_t<Params>...> parameters_of(Result (*)(Params...));
template <class Result, class Closure, class... Params>
Parameters<std::remove_cvref_t<Params>...> parameters_of(Result (Closure::*)(Params...) const);
template <class Closure>
auto parameters_of(const Closure&) -> decltype(parameters_of(&Closure::operator()));

template <class Callable>
class TypedFunction final : public FunctionObject {
 public:
  TypedFunction(std::string_view name, Callable callable) : FunctionObject(name), callable_(std::move(callable)) {}
  RetValue call(const Args& args) override { return decltype(parameters_of(callable_))::call(callable_, args); }

 private:
  Callable callable_;
};

}  // namespace detail

template <class Callable>
PackedFunc::PackedFunc(std::string_view name, Callable callable)
    : ObjectRef(new detail::TypedFunction<Callable>(name, std::move(callable))) {}

}  // namespace lanewise::ffi
