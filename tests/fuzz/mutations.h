#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "edge_values.h"

// Changing bytes at random nearly always breaks a file's framing. These changes keep it, and so reach the operators.

namespace lanewise::fuzz {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  size_t below(size_t limit) { return engine_() % limit; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class Items>
  auto& pick(Items& items) {
    return items[below(std::size(items))];
  }

  /// What to put in place of a size, an axis or an index: mostly a small number, which passes more checks.
  int64_t integer(int64_t old) {
    const auto near = [this](int64_t value) {
      return static_cast<int64_t>(static_cast<uint64_t>(value) + below(3) - 1);
    };
    switch (below(8)) {
      case 0:
        return pick(kEdgeIntegers);
      case 1:
        return near(pick(kEdgeIntegers));
      case 2:
        return near(old);
      case 3:
        return 0;
      case 4:
        return static_cast<int64_t>(below(70));
      default:
        return static_cast<int64_t>(below(12)) - 3;
    }
  }
  double real() { return one_in(2) ? pick(kEdgeReals) : (static_cast<double>(below(41)) - 8) / 8; }

 private:
  std::minstd_rand engine_;
};

/// Parts of the files seen so far, by their role, to be grafted into others.
template <class Part>
class Scrapbook {
 public:
  void note(const std::string& role, const Part& part, Dice& dice) {
    constexpr size_t kMostForOneRole = 256;
    std::vector<Part>& parts = parts_[role];
    if (std::find(parts.begin(), parts.end(), part) != parts.end()) return;
    (parts.size() < kMostForOneRole ? parts.emplace_back() : dice.pick(parts)) = part;
  }
  /// Null if there is none.
  const Part* pick(const std::string& role, Dice& dice) {
    const std::vector<Part>& parts = parts_[role];
    return parts.empty() ? nullptr : &dice.pick(parts);
  }

 private:
  std::map<std::string, std::vector<Part>> parts_;
};

template <class T>
T load(const std::string& bytes, size_t offset) {
  T value{};
  if (offset + sizeof(T) <= bytes.size()) std::memcpy(&value, &bytes[offset], sizeof(T));
  return value;
}

template <class T>
void store(std::string& bytes, size_t offset, T value) {
  if (offset + sizeof(T) <= bytes.size()) std::memcpy(&bytes[offset], &value, sizeof(T));
}

/// Overwrites one aligned number of any type among the `size` bytes at `start`.
inline void mutate_number(std::string& bytes, size_t start, size_t size, Dice& dice) {
  if (size == 0) return;
  const size_t offset = dice.below(size);
  const size_t word = start + offset / 4 * 4;
  const size_t wide = start + offset / 8 * 8;
  switch (dice.below(5)) {
    case 0:
      return store(bytes, start + offset, static_cast<int8_t>(dice.integer(bytes[start + offset])));
    case 1:
      return store(bytes, word, static_cast<float>(dice.real()));
    case 2:
      return store(bytes, wide, dice.integer(load<int64_t>(bytes, wide)));
    default:
      return store(bytes, word, static_cast<int32_t>(dice.integer(load<int32_t>(bytes, word))));
  }
}

/// Each throws, or changes nothing, if the file is too broken for it.
void mutate_onnx(std::string& file, Dice& dice);
void mutate_tflite(std::string& file, Dice& dice);
void mutate_mxnet(std::string& files, Dice& dice);

}  // namespace lanewise::fuzz
