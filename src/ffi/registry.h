#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ffi/packed_func.h"

namespace lanewise::ffi {

/// Packed functions by name.
class Registry {
 public:
  /// A name that is taken is an INVALID_ARGUMENT error, unless `replace` is set.
  void set(std::string_view name, const PackedFunc& function, bool replace = false);

  template <class Callable>
  void define(std::string_view name, Callable callable) {
    set(name, PackedFunc(name, std::move(callable)));
  }

  /// An unknown name is an INVALID_ARGUMENT error.
  PackedFunc get(std::string_view name) const;
  /// In alphabetical order.
  std::vector<std::string> names() const;

 private:
  /// Sorted by name.
  std::vector<std::pair<std::string, PackedFunc>> functions_;
};

}  // namespace lanewise::ffi
