#include "kernels/tester.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

namespace lanewise::kernels::tester {
namespace {

/// A float NaN, whose bytes are unlikely results of an integer kernel.
constexpr uint8_t kFiller[] = {0xA5, 0x5A, 0xC3, 0x7F};

bool holds_filler(const std::byte* memory, size_t first, size_t count) {
  for (size_t i = first; i < first + count; ++i) {
    if (static_cast<uint8_t>(memory[i]) != kFiller[i % 4]) return false;
  }
  return true;
}

}  // namespace

GuardedBytes::GuardedBytes(size_t size) : memory_(size + 2 * kGuardBytes) {
  std::byte* memory = memory_.data();
  for (size_t i = 0, count = memory_.size(); i < count; ++i) memory[i] = static_cast<std::byte>(kFiller[i % 4]);
}

GuardedBytes::~GuardedBytes() {
  if (!memory_.empty()) CHECK_MESSAGE(has_intact_guards(), "a buffer of ", memory_.size() - 2 * kGuardBytes, " bytes");
}

bool GuardedBytes::is_untouched(size_t first, size_t count) const {
  return holds_filler(memory_.data(), kGuardBytes + first, count);
}

bool GuardedBytes::has_intact_guards() const {
  return holds_filler(memory_.data(), 0, kGuardBytes) &&
         holds_filler(memory_.data(), memory_.size() - kGuardBytes, kGuardBytes);
}

int Random::between(int low, int high) {
  return static_cast<int>(low + static_cast<int64_t>(engine_()) % (int64_t{high} - low + 1));
}

float Random::real(float low, float high) {
  constexpr int kSteps = 1 << 20;
  return low + (high - low) * static_cast<float>(between(0, kSteps)) / kSteps;
}

Guarded<float> Random::reals(size_t count, float low, float high) {
  Guarded<float> values(count);
  for (float& value : values) value = real(low, high);
  return values;
}

void Comparison::operator()(double actual, double expected) {
  const bool matches = std::isfinite(expected)
                           ? std::fabs(actual - expected) <= tolerance_ * std::max(1.0, std::fabs(expected))
                           : actual == expected || (std::isnan(actual) && std::isnan(expected));
  if (!matches && wrong_++ == 0) {
    first_wrong_ = count_;
    actual_ = actual;
    expected_ = expected;
  }
  ++count_;
}

Comparison::~Comparison() {
  CHECK(count_ > 0);
  CHECK_MESSAGE(wrong_ == 0, "result ", first_wrong_, " of ", count_, " is ", actual_, ", not ", expected_);
}

}  // namespace lanewise::kernels::tester
