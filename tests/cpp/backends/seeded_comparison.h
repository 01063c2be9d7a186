#pragma once

#include <doctest/doctest.h>

#include "backends/both_backends.h"

namespace lanewise::op_test {

using SeededRecipe = std::vector<ValueId> (*)(FedGraph&, Dice&);

/// Makes many graphs by one recipe. In each, `kernel` must run, and the backends differ by at most `tolerance`.
inline void check_seeds(std::string_view kernel, double tolerance, SeededRecipe recipe) {
  for (int seed = 0; seed < 60; ++seed) {
    INFO(kernel, ", seed ", seed);
    const auto seeded = [&](FedGraph& graph) {
      Dice dice(seed);
      return recipe(graph, dice);
    };
    const Comparison result = compare_backends(seeded, seed % 2 == 0, Dice(seed).options());
    CHECK(result.difference <= tolerance);
    CHECK_MESSAGE(result.ran(kernel), result.kernels);
  }
}

inline ElementType one_of(Dice& dice, std::initializer_list<ElementType> types) {
  return types.begin()[dice.between(0, std::ssize(types) - 1)];
}

}  // namespace lanewise::op_test
