#pragma once

#include "backends/backend.h"

namespace lanewise {

/// The backend that runs each operator's own plain loops, and so defines the right answer.
std::unique_ptr<Backend> make_reference_backend(const ParsedOptions& options, const MemInfo& memory);
std::vector<OptionDeclaration> declare_reference_options();

}  // namespace lanewise
