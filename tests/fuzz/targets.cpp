#include "targets.h"

#include <filesystem>
#include <fstream>
#include <iterator>
#include <vector>

#include "base/error.h"
#include "base/memory_account.h"

namespace lanewise::fuzz {

bool attempt(std::string& outcome, FunctionRef<void()> body) {
  ErrorCode code = ErrorCode::kOutOfMemory;
  try {
    body();
    return true;
  } catch (const Error& error) {
    code = error.code();
    if (code == ErrorCode::kInternal) throw Finding(error.what());
  } catch (const OutOfMemory& error) {
    code = error.code();
  } catch (const std::bad_alloc&) {
    // The bindings report this and the next as OUT_OF_MEMORY too.
  } catch (const std::length_error&) {
  } catch (const std::exception& error) {
    throw Finding(error.what());
  }
  outcome += text(name_of(code), " ");
  return false;
}

std::string replay(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  const std::vector<uint8_t> input(std::istreambuf_iterator<char>(file), {});
  return run_target(std::filesystem::path(path).parent_path().filename().string(), input);
}

}  // namespace lanewise::fuzz
