#include "formats/tflite/labels.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"

namespace lanewise::tflite {
namespace {

struct ArchivedFile {
  std::string name;
  int64_t header_offset = 0;
  int64_t size = 0;
};

std::string read_text(const ByteSource& source, int64_t offset, int64_t size) {
  source.check_range(offset, size);
  std::string bytes(static_cast<size_t>(size), '\0');
  source.read(offset, size, bytes.data());
  return bytes;
}

/// A little-endian number of up to 4 bytes, which the caller has seen to lie within `bytes`.
int64_t number_at(std::string_view bytes, size_t offset, size_t size) {
  uint32_t number = 0;
  std::memcpy(&number, bytes.data() + offset, size);
  return number;
}

/// The files that the archive at the end of `source` stores without compression, as the metadata tools do.
std::vector<ArchivedFile> list_archive(const ByteSource& source) {
  constexpr size_t kEndBytes = 22;
  constexpr size_t kEntryBytes = 46;
  const int64_t tail_offset = std::max<int64_t>(source.size() - UINT16_MAX - int64_t{kEndBytes}, 0);
  const std::string tail = read_text(source, tail_offset, source.size() - tail_offset);
  const size_t end = tail.rfind("PK\5\6");
  if (end == std::string::npos || tail.size() - end < kEndBytes) return {};
  const int64_t directory_size = number_at(tail, end + 12, 4);
  const int64_t directory_offset = tail_offset + static_cast<int64_t>(end) - directory_size;
  if (directory_size > limits::kMaxTextBytes) return {};
  // An archive that was simply concatenated counts its offsets from its own start.
  const int64_t shift = directory_offset - number_at(tail, end + 16, 4);

  const std::string directory = read_text(source, directory_offset, directory_size);
  std::vector<ArchivedFile> files;
  for (size_t at = 0; at + kEntryBytes <= directory.size() && directory.compare(at, 4, "PK\1\2") == 0;) {
    const auto name_size = static_cast<size_t>(number_at(directory, at + 28, 2));
    if (number_at(directory, at + 10, 2) == 0) {
      files.push_back({directory.substr(at + kEntryBytes, name_size), shift + number_at(directory, at + 42, 4),
                       number_at(directory, at + 24, 4)});
    }
    at += kEntryBytes + name_size +
          static_cast<size_t>(number_at(directory, at + 30, 2) + number_at(directory, at + 32, 2));
  }
  return files;
}

std::vector<std::string> lines_of(std::string_view content) {
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
  content = content.substr(0, content.find_last_not_of("\r\n") + 1);
  std::vector<std::string> lines;
  while (!content.empty()) {
    const size_t end = std::min(content.find('\n'), content.size());
    const std::string_view line = content.substr(0, end);
    lines.emplace_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
    content.remove_prefix(std::min(end + 1, content.size()));
  }
  return lines;
}

}  // namespace

std::vector<std::string> read_labels(const ByteSource& source, std::string_view declared) {
  constexpr int64_t kHeaderBytes = 30;
  try {
    for (const ArchivedFile& entry : list_archive(source)) {
      const bool holds_labels =
          declared.empty() ? entry.name.find("label") != std::string::npos : entry.name == declared;
      if (!holds_labels || entry.size > limits::kMaxTextBytes) continue;
      const std::string header = read_text(source, entry.header_offset, kHeaderBytes);
      if (!header.starts_with("PK\3\4")) continue;
      const int64_t start = entry.header_offset + kHeaderBytes + number_at(header, 26, 2) + number_at(header, 28, 2);
      return lines_of(read_text(source, start, entry.size));
    }
  } catch (const Error& error) {
    // The network does not depend on the archive, and weights may look like the end of one by chance.
    if (error.code() != ErrorCode::kModelInvalid) throw;
  }
  return {};
}

}  // namespace lanewise::tflite
