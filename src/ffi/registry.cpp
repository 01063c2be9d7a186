#include "ffi/registry.h"

#include <algorithm>

#include "base/error.h"

namespace lanewise::ffi {
namespace {

template <class Functions>
auto place_of(Functions& functions, std::string_view name) {
  return std::lower_bound(functions.begin(), functions.end(), name,
                          [](const auto& entry, std::string_view wanted) { return entry.first < wanted; });
}

}  // namespace

void Registry::set(std::string_view name, const PackedFunc& function, bool replace) {
  const auto place = place_of(functions_, name);
  if (place == functions_.end() || place->first != name) {
    functions_.emplace(place, std::string(name), function);
  } else if (replace) {
    place->second = function;
  } else {
    fail(ErrorCode::kInvalidArgument, "a function named ", Quoted{name},
         " is already registered. Choose another name, or pass { override: true }.");
  }
}

PackedFunc Registry::get(std::string_view name) const {
  const auto place = place_of(functions_, name);
  if (place == functions_.end() || place->first != name) {
    fail(ErrorCode::kInvalidArgument, "no function is named ", Quoted{name}, ". listFunctions() gives the names.");
  }
  return place->second;
}

std::vector<std::string> Registry::names() const {
  std::vector<std::string> names;
  for (const auto& entry : functions_) names.push_back(entry.first);
  return names;
}

}  // namespace lanewise::ffi
