#include "ops/text/regex.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/utf8.h"

namespace lanewise {
namespace {

bool holds(Boundary boundary, std::string_view text, size_t position) {
  const auto is_word = [&](size_t at) {
    if (at >= text.size()) return false;
    const int letter = text[at] | ' ';
    return text[at] == '_' || (text[at] >= '0' && text[at] <= '9') || (letter >= 'a' && letter <= 'z');
  };
  switch (boundary) {
    case Boundary::kTextStart:
      return position == 0;
    case Boundary::kTextEnd:
      return position == text.size();
    case Boundary::kLineStart:
      return position == 0 || text[position - 1] == '\n';
    case Boundary::kLineEnd:
      return position == text.size() || text[position] == '\n';
    default:
      return (is_word(position - 1) != is_word(position)) == (boundary == Boundary::kWord);
  }
}

}  // namespace

Regex::Regex(std::string_view pattern) {
  compile(parse_regex(pattern));
  add({Instruction::Kind::kMatch});
  reached_.resize(program_.size());
}

size_t Regex::add(Instruction instruction) {
  program_.push_back(instruction);
  return program_.size() - 1;
}

void Regex::compile(const RegexNode& node) {
  using enum Instruction::Kind;
  size_ += 1 + std::ssize(node.characters.ranges);
  if (size_ > kMaxRegexSize) {
    fail(ErrorCode::kLimitExceeded, "a pattern has more than ", kMaxRegexSize,
         " parts once its repetitions are written out");
  }
  switch (node.kind) {
    case RegexNode::Kind::kCharacter:
      add({kCharacter, sets_.size()});
      return sets_.push_back(node.characters);
    case RegexNode::Kind::kBoundary:
      add({kBoundary, static_cast<size_t>(node.boundary)});
      return;
    case RegexNode::Kind::kRepeat:
      return compile_repeat(node);
    case RegexNode::Kind::kSequence:
      for (const RegexNode& part : node.parts) compile(part);
      return;
    case RegexNode::Kind::kChoice: {
      std::vector<size_t> exits;
      for (size_t i = 0; i + 1 < node.parts.size(); ++i) {
        const size_t fork = add({kFork});
        compile(node.parts[i]);
        exits.push_back(add({kJump}));
        program_[fork].operand = program_.size();
      }
      compile(node.parts.back());
      for (const size_t exit : exits) program_[exit].operand = program_.size();
    }
  }
}

void Regex::compile_repeat(const RegexNode& node) {
  using enum Instruction::Kind;
  const bool is_unbounded = node.most == RegexNode::kUnbounded;
  std::vector<size_t> exits;
  for (int i = 0; i < (is_unbounded ? node.fewest + 1 : node.most); ++i) {
    if (i >= node.fewest) exits.push_back(add({kFork}));
    compile(node.parts[0]);
  }
  if (is_unbounded) add({kJump, exits[0]});
  for (const size_t exit : exits) program_[exit].operand = program_.size();
}

void Regex::follow(Thread thread, std::string_view text, size_t position, std::vector<Thread>& threads) {
  using enum Instruction::Kind;
  for (waiting_.assign(1, thread.instruction); !waiting_.empty();) {
    const size_t at = waiting_.back();
    waiting_.pop_back();
    // Threads come in the order of their starts, so the one that got here first is the one to keep.
    if (std::exchange(reached_[at], round_) == round_) continue;
    const auto [kind, operand] = program_[at];
    if (kind == kCharacter || kind == kMatch) threads.push_back({at, thread.start});
    if (kind == kFork || kind == kJump) waiting_.push_back(operand);
    if (kind == kFork || (kind == kBoundary && holds(static_cast<Boundary>(operand), text, position))) {
      waiting_.push_back(at + 1);
    }
  }
}

std::optional<Regex::Match> Regex::find(std::string_view text, size_t from, bool is_anchored) {
  std::optional<Match> best;
  current_.clear();
  ++round_;
  for (size_t position = from;;) {
    const bool may_start = !best && (!is_anchored || position == from);
    if (may_start) follow({0, position}, text, position, current_);
    if (current_.empty() && !may_start) return best;
    count_steps(size_);

    std::string_view rest = text.substr(position);
    const bool has_ended = rest.empty();
    const char32_t character = has_ended ? 0 : take_character(rest);
    const size_t after = text.size() - rest.size();
    next_.clear();
    ++round_;
    for (const auto [at, start] : current_) {
      if (best && start > best->start) break;
      if (program_[at].kind == Instruction::Kind::kMatch) {
        best = {start, position};
      } else if (!has_ended && sets_[program_[at].operand].contains(character)) {
        follow({at + 1, start}, text, after, next_);
      }
    }
    if (has_ended) return best;
    std::swap(current_, next_);
    position = after;
  }
}

bool Regex::matches_whole(std::string_view text) {
  const std::optional<Match> match = find(text, 0, true);
  return match && match->end == text.size();
}

}  // namespace lanewise
