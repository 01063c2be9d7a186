#pragma once

#include <emscripten/val.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/element_type.h"

/// The Embind layer: JavaScript values to and from packed ones.
///
/// An exception that JavaScript throws through wasm frames skips C++ handlers, and any property of a user's value may
/// throw. So what this layer reads is a plain copy, made by js/ffi/plain-copy.ts, and what it calls never throws.
namespace lanewise::bindings {

using emscripten::val;

/// The classes, functions and property names that the layer uses. Looking one up costs more than using it.
struct JavaScript {
  /// `helpers` is the `Helpers` object of js/ffi/bridge.ts.
  explicit JavaScript(const val& helpers);

  val object_class = val::global("Object");
  val array_class = val::global("Array");
  val tensor_class;
  val bare_array_class;
  val handle_class;
  val reference_class;
  val callback_class;
  val backend_options_class;

  val copy_in;
  val copy_out;
  val make_tensor;
  val wrap;
  val invoke;
  val fail;
  val utf8_length = val::module_property("lengthBytesUTF8");
  val write_utf8 = val::module_property("stringToUTF8");

  val address{"address"};
  val data{"data"};
  val dims{"dims"};
  val length{"length"};
  val type{"type"};
  /// The first few array indices.
  std::vector<val> indices;
  /// By `ElementType`.
  std::vector<val> type_names;

  val item(const val& array, size_t index) const {
    return index < indices.size() ? array[indices[index]] : array[index];
  }
  void set_item(val& array, size_t index, const val& value) const;
  size_t length_of(const val& array) const { return array[length].as<size_t>(); }
  const val& name_of(ElementType element) const { return type_names[static_cast<size_t>(element)]; }
};

/// Must come before all else.
void connect_javascript(const val& helpers);
const JavaScript& javascript();

/// These use Emscripten's UTF-8 conversions on C++'s own memory: Embind's `std::string` would write to the null
/// address when the heap is full.
std::string read_text(const val& text);
/// A byte that is no part of a character is read as Latin-1.
val make_text(std::string_view text);

/// Addresses cross as doubles, which stay positive above 2 GB.
inline double address_of(const void* pointer) { return static_cast<double>(reinterpret_cast<uintptr_t>(pointer)); }

template <class T>
T* pointer_at(double address) {
  return reinterpret_cast<T*>(static_cast<uintptr_t>(address));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace lanewise::bindings
