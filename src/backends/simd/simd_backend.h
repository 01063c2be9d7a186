#pragma once

#include "backends/backend.h"

namespace lanewise {

/// The backend of tuned kernels. It computes in channels-last, fuses nodes and packs weights.
std::unique_ptr<Backend> make_simd_backend(const ParsedOptions& options, const MemInfo& memory);
std::vector<OptionDeclaration> declare_simd_options();

}  // namespace lanewise
