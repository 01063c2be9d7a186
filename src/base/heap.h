#pragma once

#include <cstddef>

namespace lanewise {

/// `malloc`, for every buffer and container. The definition is weak, so that a test's link can put in its place one
/// that fails on demand.
void* allocate_or_null(size_t bytes);

}  // namespace lanewise
