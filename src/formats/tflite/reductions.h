#pragma once

#include "formats/tflite/operator.h"

namespace lanewise::tflite {

/// The second input of MEAN, SUM or a REDUCE operator as a list without repeats. An empty one reduces nothing.
Term reduced_axes(const Operator& op);

}  // namespace lanewise::tflite
