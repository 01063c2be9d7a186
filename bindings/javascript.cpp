#include "javascript.h"

#include "base/utf8.h"

namespace lanewise::bindings {
namespace {

constexpr size_t kKeptIndices = 16;

constinit const JavaScript* connected = nullptr;

}  // namespace

JavaScript::JavaScript(const val& helpers)
    : tensor_class(helpers["Tensor"]),
      bare_array_class(helpers["BareArray"]),
      handle_class(helpers["Handle"]),
      reference_class(helpers["Reference"]),
      callback_class(helpers["Callback"]),
      backend_options_class(helpers["BackendOptions"]),
      copy_in(helpers["copyIn"]),
      copy_out(helpers["copyOut"]),
      make_tensor(helpers["makeTensor"]),
      wrap(helpers["wrap"]),
      invoke(helpers["invoke"]),
      fail(helpers["fail"]) {
  for (size_t index = 0; index < kKeptIndices; ++index) indices.emplace_back(index);
  for (int element = 0; element < static_cast<int>(ElementType::kSequence); ++element) {
    type_names.push_back(make_text(lanewise::name_of(static_cast<ElementType>(element))));
  }
}

void JavaScript::set_item(val& array, size_t index, const val& value) const {
  if (index < indices.size()) return array.set(indices[index], value);
  array.set(index, value);
}

void connect_javascript(const val& helpers) { connected = new JavaScript(helpers); }

const JavaScript& javascript() { return *connected; }

std::string read_text(const val& text) {
  std::string bytes(javascript().utf8_length(text).as<size_t>(), '\0');
  javascript().write_utf8(text, address_of(bytes.data()), bytes.size() + 1);
  return bytes;
}

val make_text(std::string_view text) {
  std::string bytes;
  bytes.reserve(text.size());
  while (!text.empty()) append_character(bytes, take_character(text));
  size_t end = bytes.find('\0');
  if (end == std::string::npos) return val::u8string(bytes.c_str());
  // The conversion stops at a null character.
  val pieces = val::array();
  for (size_t start = 0; start <= bytes.size(); start = end + 1) {
    pieces.call<void>("push", val::u8string(bytes.c_str() + start));
    end = std::min(bytes.find('\0', start), bytes.size());
  }
  return pieces.call<val>("join", val::global("String").call<val>("fromCharCode", 0));
}

}  // namespace lanewise::bindings
