#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor.h"

namespace lanewise {

/// An element of a string tensor. Equal strings have equal ids, so moving and comparing them needs no table.
/// The empty string is 0.
using StringId = uint32_t;

/// The strings of one model and its runs.
class StringTable {
 public:
  /// Text that is not UTF-8 is an INVALID_VALUE error, and more than `limits::kMaxTextBytes` a LIMIT_EXCEEDED one.
  StringId intern(std::string_view text);
  /// Valid until the next `intern`.
  std::string_view operator[](StringId id) const;

  /// Marks the strings so far as the model's own, which keep their ids for good.
  void keep_all();
  /// The memory that the strings since then take.
  int64_t transient_bytes() const;
  /// Forgets those strings, except the ones in `survivors`, which are replaced by tensors with the new ids.
  void collect(std::span<Tensor* const> survivors);

 private:
  /// The slot that holds the id of `text`, or else the empty one where it belongs.
  StringId& slot_of(std::string_view text);
  void rehash(size_t slot_count);

  std::string characters_;
  /// The string with the id `i + 1` ends at `ends_[i]`.
  std::vector<uint32_t> ends_;
  /// A hash table with open addressing, at most half full.
  std::vector<StringId> slots_;
  size_t kept_count_ = 0;
  size_t kept_characters_ = 0;
};

/// While it lives, this thread's string tensors refer to `table`. Importing, loading and running each have one.
class StringScope {
 public:
  explicit StringScope(StringTable& table);
  ~StringScope();
  StringScope(const StringScope&) = delete;
  StringScope& operator=(const StringScope&) = delete;

 private:
  StringTable* outer_;
};

/// The table of the innermost `StringScope`. The pool's threads have none.
StringTable& current_strings();

/// A string tensor with one element for each of `texts`, and back again.
Tensor make_strings(const Shape& shape, std::span<const std::string> texts);
std::vector<std::string> strings_of(const Tensor& tensor);

}  // namespace lanewise
