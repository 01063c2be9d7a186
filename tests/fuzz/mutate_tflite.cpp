#include "formats/tflite/flatbuffer.h"
#include "mutations.h"

namespace lanewise::fuzz {
namespace {

using tflite::Table;

/// A vector in the file.
struct List {
  size_t start;
  size_t count;
  size_t width;
};

struct Lists {
  std::vector<List> shapes;
  /// Of tensors' numbers.
  std::vector<List> operands;
  /// Constants, scales, zero points and custom options.
  std::vector<List> data;
};

/// The fields' numbers are those of the TFLite schema.
Lists find_lists(const std::string& file) {
  const tflite::FlatBuffer buffer(memory_source({file.begin(), file.end()}), {0, std::ssize(file)});
  const auto add = [](std::vector<List>& lists, const Table& table, int field, int width) {
    if (!table.has(field)) return;
    const auto [offset, size] = table.range(field, width);
    lists.push_back({static_cast<size_t>(offset), static_cast<size_t>(size / width), static_cast<size_t>(width)});
  };
  const auto for_each = [](const tflite::Tables& tables, const auto& visit) {
    for (int64_t i = 0; i < tables.size(); ++i) visit(tables.at(i));
  };
  Lists lists;
  for_each(buffer.root().tables(4), [&](const Table& data) { add(lists.data, data, 0, 1); });
  for_each(buffer.root().tables(2), [&](const Table& subgraph) {
    for (const int field : {1, 2}) add(lists.operands, subgraph, field, 4);
    for_each(subgraph.tables(0), [&](const Table& tensor) {
      for (const int field : {0, 7}) add(lists.shapes, tensor, field, 4);
      add(lists.data, tensor.table(4), 2, 4);
      add(lists.data, tensor.table(4), 3, 8);
    });
    for_each(subgraph.tables(3), [&](const Table& op) {
      for (const int field : {1, 2}) add(lists.operands, op, field, 4);
      add(lists.data, op, 5, 1);
    });
  });
  return lists;
}

/// Offsets point forwards, so a vector can take another length at the file's end.
void replace(std::string& file, const List& list, const std::string& elements) {
  const size_t end = (file.size() + 3) / 4 * 4;
  for (size_t at = 0; at + 4 < list.start; at += 4) {
    if (at + load<uint32_t>(file, at) + 4 == list.start) store(file, at, static_cast<uint32_t>(end - at));
  }
  file.resize(end + 4);
  store(file, end, static_cast<uint32_t>(elements.size() / list.width));
  file += elements;
}

void repeat_or_drop(std::string& file, const List& list, Dice& dice) {
  std::string elements = file.substr(list.start, list.count * list.width);
  const size_t at = dice.below(list.count + 1) * list.width;
  if (at < elements.size() && dice.one_in(2)) {
    elements.erase(at, list.width);
  } else if (at < elements.size()) {
    elements.insert(at, elements.substr(at, list.width));
  } else {
    elements.append(list.width, '\0')[at] = 1;
  }
  replace(file, list, elements);
}

void change_size(std::string& file, const Lists& lists, bool everywhere, Dice& dice) {
  const List& chosen = dice.pick(lists.shapes);
  if (chosen.count == 0) return;
  const size_t at = chosen.start + 4 * dice.below(chosen.count);
  const auto old = load<int32_t>(file, at);
  const auto size = static_cast<int32_t>(dice.integer(old));
  store(file, at, size);
  if (!everywhere) return;
  for (const List& shape : lists.shapes) {
    for (size_t other = shape.start; other < shape.start + 4 * shape.count; other += 4) {
      if (load<int32_t>(file, other) == old) store(file, other, size);
    }
  }
}

}  // namespace

void mutate_tflite(std::string& file, Dice& dice) {
  const size_t kind = dice.below(16);
  // This is what reaches options, types and operator codes.
  if (kind < 6) return mutate_number(file, 0, file.size(), dice);
  const Lists lists = find_lists(file);
  if (lists.shapes.empty() || lists.operands.empty()) return;
  if (kind < 9) return change_size(file, lists, kind != 8, dice);
  if (kind < 11) return repeat_or_drop(file, dice.pick(dice.one_in(3) ? lists.operands : lists.shapes), dice);
  if (kind < 12 || lists.data.empty()) {
    const List& list = dice.pick(lists.operands);
    if (list.count > 0) store(file, list.start + 4 * dice.below(list.count), static_cast<int32_t>(dice.below(9)) - 1);
    return;
  }
  const List& list = dice.pick(lists.data);
  if (kind < 15) return mutate_number(file, list.start, list.count * list.width, dice);
  if (list.width > 1) return repeat_or_drop(file, list, dice);
  // A buffer may be longer than its tensor, which then has room to grow.
  const std::string bytes = file.substr(list.start, list.count);
  replace(file, list, bytes + bytes + bytes);
}

}  // namespace lanewise::fuzz
