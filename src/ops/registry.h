#pragma once

#include <string_view>
#include <vector>

#include "ops/op.h"

namespace lanewise {

/// The operator of that name. There being none is an UNSUPPORTED_OPERATOR error.
const OpDef& op_named(std::string_view name);

std::vector<const OpDef*> all_ops();

}  // namespace lanewise
