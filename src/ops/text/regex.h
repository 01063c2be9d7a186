#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ops/text/regex_syntax.h"

namespace lanewise {

/// Matches by following all alternatives side by side, so a search takes time in proportion to the text times the
/// pattern, and a timeout can end it. `std::regex` and JavaScript's RegExp backtrack: a model's pattern could hang
/// them.
class Regex {
 public:
  /// Offsets in bytes.
  struct Match {
    size_t start;
    size_t end;
  };

  explicit Regex(std::string_view pattern);

  /// The longest of the matches that start first, at or after `from`.
  std::optional<Match> search(std::string_view text, size_t from) { return find(text, from, false); }
  bool matches_whole(std::string_view text);

 private:
  struct Instruction {
    enum class Kind : uint8_t { kCharacter, kBoundary, kFork, kJump, kMatch };
    Kind kind;
    /// The index of a set, a `Boundary`, or the instruction that a jump goes to, and a fork also.
    size_t operand = 0;
  };
  /// One way to match that is still open.
  struct Thread {
    size_t instruction;
    size_t start;
  };

  size_t add(Instruction instruction);
  void compile(const RegexNode& node);
  void compile_repeat(const RegexNode& node);
  /// Adds to `threads` all that `thread` can reach at `position` without taking a character.
  void follow(Thread thread, std::string_view text, size_t position, std::vector<Thread>& threads);
  std::optional<Match> find(std::string_view text, size_t from, bool is_anchored);

  std::vector<Instruction> program_;
  std::vector<CharacterSet> sets_;
  /// What compiling has cost, which repetitions multiply.
  int64_t size_ = 0;
  /// For each instruction, the last round that reached it. There is one round for each position.
  std::vector<uint64_t> reached_;
  uint64_t round_ = 0;
  /// Kept for their capacity.
  std::vector<Thread> current_, next_;
  std::vector<size_t> waiting_;
};

}  // namespace lanewise
