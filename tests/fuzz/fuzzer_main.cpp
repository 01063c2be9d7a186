// libFuzzer's entry points. LANEWISE_FUZZ_TARGET names the target, and LANEWISE_FUZZ_FINDINGS a folder.
#include <cstdlib>
#include <fstream>

#include "model_input.h"
#include "mutations.h"
#include "targets.h"

// NOLINTBEGIN(readability-identifier-naming): the sanitizers choose these names.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);
extern "C" void __ubsan_get_current_report_data(const char** kind, const char** message, const char** file,
                                                unsigned* line, unsigned* column, char** address);

namespace lanewise::fuzz {
namespace {

Bytes current_input;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

const std::string& target() {
  static const std::string name = setting("LANEWISE_FUZZ_TARGET");
  return name;
}

void mutate_header(Header& header, Dice& dice) {
  // Most models have one or two inputs.
  Feed& feed = header.feeds[dice.below(dice.one_in(2) ? 2 : std::size(header.feeds))];
  const size_t kind = dice.below(8);
  if (kind < 2) {
    header.settings ^= 1U << (dice.one_in(4) ? 0 : dice.below(kGrowSecondRun + 1));
  } else if (kind < 3) {
    feed.rank = static_cast<uint8_t>(dice.below(9));
  } else if (kind < 5) {
    const size_t axis = dice.below(dice.one_in(4) ? std::size(feed.dims) : std::clamp<size_t>(feed.rank, 1, 6));
    const uint8_t old = feed.dims[axis];
    feed.dims[axis] = static_cast<uint8_t>(dice.below(dice.one_in(4) ? 70 : 5));
    if (dice.one_in(2)) return;
    const uint8_t size = feed.dims[axis];
    for (Feed& other : header.feeds) std::ranges::replace(other.dims, old, size);
  } else {
    const size_t lowest = dice.one_in(3) ? 0x80 : 0xfc;
    feed.values[dice.below(feed.period % std::size(feed.values) + 1)] = static_cast<int8_t>(lowest + dice.below(16));
  }
}

/// False if the input is left to libFuzzer's own mutations.
bool mutate_structure(std::string& input, Dice& dice) {
  if (target() == "calls" || input.size() <= sizeof(Header) || dice.one_in(12)) return false;
  if (dice.one_in(target() == "mxnet" ? 2 : 4)) {
    auto header = load<Header>(input, 0);
    mutate_header(header, dice);
    store(input, 0, header);
    return true;
  }
  std::string file = input.substr(sizeof(Header));
  try {
    // An .ort file is a FlatBuffer, whose offsets, counts and dims are all plain numbers.
    if (file.find("ORTM") == 4) {
      mutate_number(file, 0, file.size(), dice);
    } else {
      (target() == "onnx" ? mutate_onnx : target() == "tflite" ? mutate_tflite : mutate_mxnet)(file, dice);
    }
  } catch (const std::exception&) {
    return false;
  }
  input.replace(sizeof(Header), std::string::npos, file);
  return true;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  current_input = {data, size};
  run_target(target(), current_input);
  current_input = {};
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  Dice dice(seed);
  std::string input(data, data + size);
  if (!mutate_structure(input, dice) || input.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(input, data);
  return input.size();
}

/// Undefined behaviour does not stop the search. One input is kept for each line that has some.
extern "C" void __ubsan_on_report() {
  const char* kind = nullptr;
  const char* message = nullptr;
  const char* file = nullptr;
  unsigned line = 0;
  unsigned column = 0;
  char* address = nullptr;
  __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
  const std::string folder = setting("LANEWISE_FUZZ_FINDINGS");
  if (folder.empty()) return;
  const std::string_view path = file;
  const std::string name = std::string(path.substr(path.rfind('/') + 1)) + "-" + std::to_string(line);
  std::ofstream(folder + "/" + kind + "-" + name, std::ios::binary)
      << std::string(current_input.begin(), current_input.end());
}

}  // namespace lanewise::fuzz
// NOLINTEND(readability-identifier-naming)
