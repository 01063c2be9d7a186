#pragma once

#include "ops/op.h"

namespace lanewise {

/// The checked settings of a DFT.
struct Transform {
  explicit Transform(const OpCall& call);

  bool makes_reals() const { return inverse && onesided; }

  bool inverse;
  bool onesided;
  int axis = 0;
  int64_t length = kUnknownDim;
};

/// A real signal's first and middle bins are real. PyTorch gives a negative one the angle +pi, but exports `angle()` as
/// a formula that needs an imaginary part above zero for that, and gives -pi otherwise. So it gets a negligible one.
/// The exception is a middle bin that a negative `first` bin dwarfs. ONNX Runtime's rounding gives that one -pi, and
/// Kokoro's speech is 3% louder than there without it.
double imaginary_part_of_real_bin(double real, double first);

/// The length of an STFT's frames.
int64_t frame_length(const OpCall& call);

}  // namespace lanewise
