#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace lanewise::fuzz {

using Bytes = std::span<const uint8_t>;

/// A failure that no input may cause.
struct Finding : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs `body`, and says whether it came to its end. The code of an error that an input may cause goes into `outcome`;
/// any other exception becomes a `Finding`.
bool attempt(std::string& outcome, FunctionRef<void()> body);

/// Each returns the outcome: the codes of the errors and the dims of the results, which are the same in any build
/// unless time or memory ran out.
std::string run_model(Bytes input);
std::string run_calls(Bytes input);

/// The formats' targets differ only in their seeds and mutations: the importer is chosen by content.
inline std::string run_target(std::string_view name, Bytes input) {
  return name == "calls" ? run_calls(input) : run_model(input);
}

/// Runs a file, on the target that its folder is named after.
std::string replay(const std::string& path);

}  // namespace lanewise::fuzz
