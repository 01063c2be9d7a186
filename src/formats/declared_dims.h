#pragma once

#include "formats/import.h"

namespace lanewise {

/// TFLite and MXNet files have no names for dynamic dimensions, so these are named for their axes: "dim_0", "dim_1".
void name_dynamic_axes(Port& port);

/// Applies `options.shapes` to an input, and then `options.dim_overrides`.
void override_dims(Port& input, const ImportOptions& options);

/// After an import with `options.shapes`: checks that it names only inputs, and replaces the outputs' declared dims,
/// which were for other inputs, with what is certain.
void settle_replaced_shapes(Model& model, const ImportOptions& options);

}  // namespace lanewise
