#pragma once

#include "formats/term.h"

// Operators that several formats have and the graph lacks, written in those that it has.

namespace lanewise {

/// It also takes a tensor whose rank is known only in the run.
Term swap_axes(const Term& x, int64_t first, int64_t second);

/// Reverses the start of each sequence. `times` (0, 1, ...) and `lengths` are int64, and broadcast over `x`.
Term reverse_sequences(const Term& x, int64_t time_axis, const Term& times, const Term& lengths);

/// Rounds to a whole number, with ties away from zero.
Term round_away(const Term& x);

/// x * (bias + alpha * mean of the squares of `size` neighbours along the last axis) ^ -beta. `size` is odd.
Term local_response_norm(const Term& x, int64_t size, double bias, double alpha, double beta);

}  // namespace lanewise
