#pragma once

#include "backends/backend.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// The backend of tuned kernels. It computes in channels-last, fuses nodes and packs weights.
std::unique_ptr<Backend> make_simd_backend(const ParsedOptions& options, const MemInfo& memory);
std::vector<OptionDeclaration> declare_simd_options();

SimdSettings simd_settings(const ParsedOptions& options, const MemInfo& memory);

/// What the backend offers only in a module with all the int8 kernels and passes.
struct Int8Support {
  double (*measure_ceiling)(const SimdSettings&);
};

/// None or one, as this module's profile says. Defined in src/profiles.
std::vector<Int8Support> linked_int8_support();

}  // namespace lanewise
