#pragma once

#include "formats/tflite/operator.h"

namespace lanewise::tflite {

/// Maps a full-integer UNIDIRECTIONAL_SEQUENCE_LSTM of the form that Keras layers convert to: four gates, and no
/// peepholes, projection or layer normalisation. Returns false for any other.
bool map_integer_lstm(const Operator& op);

}  // namespace lanewise::tflite
