#pragma once

#include <span>
#include <string>
#include <string_view>

namespace lanewise {

/// For a message: the few of `names` that look most like `wanted`, quoted, with the nearest first.
std::string list_near_names(std::string_view wanted, std::span<const std::string_view> names);

}  // namespace lanewise
