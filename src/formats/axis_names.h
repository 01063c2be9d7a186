#pragma once

#include "formats/import.h"

// TFLite and MXNet files have no names for dynamic dimensions, so these are named for their axes: "dim_0", "dim_1".

namespace lanewise {

void name_dynamic_axes(Port& port);

/// The same for an input, whose dimensions `options.dim_overrides` may then fix.
void name_and_override_axes(Port& input, const ImportOptions& options);

}  // namespace lanewise
