#pragma once

#include <emscripten/val.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ffi/value.h"

/// JavaScript values to and from packed ones.
///
/// An exception that JavaScript throws through wasm frames skips C++ handlers, and any property of a user's value may
/// throw. So js/ffi/tape.ts first checks a value and flattens it into a tape: type codes, each followed by its
/// parts, which are safe to read. That file gives the layout.
namespace lanewise::bindings {

using emscripten::val;

/// `helpers` is the `Helpers` object of js/ffi/bridge.ts. Its functions throw only once the instance is lost.
void set_helpers(const val& helpers);

class TapeReader {
 public:
  explicit TapeReader(const val& tape);
  ffi::RetValue read_value();

 private:
  val next() { return tape_[position_++]; }
  double read_number() { return numbers_[numbers_read_++]; }
  uint32_t read_count() { return static_cast<uint32_t>(read_number()); }
  std::string read_text();
  ffi::RetValue read_integer();
  ffi::RetValue read_bytes();
  ffi::RetValue read_tensor();
  ffi::RetValue read_array();
  ffi::RetValue read_map();

  const val& tape_;
  uint32_t position_ = 0;
  std::vector<double> numbers_;
  size_t numbers_read_ = 0;
};

/// Tensors and bytes are copied out. JavaScript gets a share in a function or an object, and must release it.
val to_javascript(const ffi::Value& value);

/// Has JavaScript throw this error once the current call has returned. It allocates nothing.
void report_failure(std::string_view code, std::string_view message);

/// Addresses cross as doubles, which stay positive above 2 GB.
inline double address_of(const void* pointer) { return static_cast<double>(reinterpret_cast<uintptr_t>(pointer)); }

template <class T>
T* pointer_at(double address) {
  return reinterpret_cast<T*>(static_cast<uintptr_t>(address));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace lanewise::bindings
