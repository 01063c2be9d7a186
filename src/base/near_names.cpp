#include "base/near_names.h"

#include <algorithm>
#include <bitset>
#include <vector>

#include "base/text.h"

namespace lanewise {
namespace {

constexpr size_t kListed = 5;

/// The pairs of neighbouring letters in a name, whatever their case, by a hash.
using LetterPairs = std::bitset<1024>;

LetterPairs pairs_of(std::string_view name) {
  LetterPairs pairs;
  size_t last = 0;
  for (const char letter : name) {
    const size_t code = static_cast<uint8_t>(letter) | 0x20U;
    pairs[(last * 97 + code) % pairs.size()] = true;
    last = code;
  }
  return pairs;
}

}  // namespace

std::string list_near_names(std::string_view wanted, std::span<const std::string_view> names) {
  const LetterPairs wanted_pairs = pairs_of(wanted);
  std::vector<double> likeness;
  for (const std::string_view name : names) {
    const LetterPairs pairs = pairs_of(name);
    const auto all = static_cast<double>((pairs | wanted_pairs).count());
    likeness.push_back(name.empty() ? -1 : static_cast<double>((pairs & wanted_pairs).count()) / all);
  }
  std::string list;
  for (size_t i = 0; i < std::min(kListed, names.size()); ++i) {
    const auto nearest = std::ranges::max_element(likeness);
    if (*nearest < 0) break;
    const std::string_view name = names[nearest - likeness.begin()];
    append_listed(list, text(Quoted{name}));
    for (size_t other = 0; other < names.size(); ++other) {
      if (names[other] == name) likeness[other] = -1;
    }
  }
  return list;
}

}  // namespace lanewise
