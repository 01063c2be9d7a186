#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ops/op.h"

namespace lanewise {

/// Gives the table of one source file's operators.
using OpFamily = std::span<const OpDef> (*)();

/// Those that this module's profile lists. Defined in src/profiles.
std::vector<OpFamily> linked_op_families();

/// The operator's code, or the error of `fail_not_linked`.
const OpDef& definition_of(OpRef op);

/// For a model that needs a part that this module lacks. The package's loader answers this UNSUPPORTED_OPERATOR error
/// by loading the model in the full module.
[[noreturn]] void fail_not_linked(std::string_view part);

}  // namespace lanewise
