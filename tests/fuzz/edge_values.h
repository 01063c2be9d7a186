#pragma once

#include <cstdint>
#include <limits>

namespace lanewise::fuzz {

/// Where arithmetic overflows, and where a number changes as it is narrowed to wasm's `size_t` or to an `int`.
inline constexpr int64_t kEdgeIntegers[] = {
    255,       256,       1000,      46341,     65536,           1 << 29,
    1 << 30,   INT32_MAX, INT32_MIN, 1LL << 31, (1LL << 32) + 1, -(1LL << 32),
    1LL << 32, 1LL << 62, INT64_MAX, INT64_MIN,
};

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kEdgeReals[] = {
    kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN(),
    3e38,      -3e38,      1e-44,
    1e-38,     1e-9,       -0.0,
    0.001,     1000,       65536,
    3e9,       -3e9,       1e19,
    -1e19,
};

}  // namespace lanewise::fuzz
