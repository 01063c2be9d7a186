#include "formats/tflite/metadata.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/utf8.h"

namespace lanewise::tflite {
namespace {

// The fields of the metadata's own schema.
enum ModelField : uint8_t { kName, kDescription, kVersion, kSubgraphs, kAuthor, kLicense };
enum SubgraphField : uint8_t { kInputs = 2, kOutputs };
enum TensorField : uint8_t { kProcessUnits = 4, kFiles = 6 };

std::optional<Normalization> normalization_of(const Table& input) {
  enum : uint8_t { kOptionsType, kOptions, kNormalizationOptions = 1, kMean = 0, kDeviation };
  const Tables units = input.tables(kProcessUnits);
  for (int64_t i = 0; i < units.size(); ++i) {
    if (units.at(i).scalar<uint8_t>(kOptionsType) != kNormalizationOptions) continue;
    const Table options = units.at(i).table(kOptions);
    Normalization found{options.vector<float>(kMean), options.vector<float>(kDeviation)};
    const bool is_usable = !found.mean.empty() && !found.deviation.empty() &&
                           std::ranges::all_of(found.mean, [](float mean) { return std::isfinite(mean); }) &&
                           std::ranges::all_of(found.deviation, [](float spread) { return std::isnormal(spread); });
    if (is_usable) return found;
  }
  return std::nullopt;
}

std::string label_file_of(const Tables& outputs) {
  enum : uint8_t { kFileName, kFileType = 2, kAxisLabels = 2, kValueLabels };
  for (int64_t output = 0; output < outputs.size(); ++output) {
    const Tables files = outputs.at(output).tables(kFiles);
    for (int64_t i = 0; i < files.size(); ++i) {
      const auto type = files.at(i).scalar<uint8_t>(kFileType);
      if (type == kAxisLabels || type == kValueLabels) return files.at(i).string(kFileName);
    }
  }
  return {};
}

void read_description(const Table& model, Metadata& metadata) {
  constexpr std::pair<const char*, ModelField> kTexts[] = {{"name", kName},
                                                           {"description", kDescription},
                                                           {"version", kVersion},
                                                           {"author", kAuthor},
                                                           {"license", kLicense}};
  for (const auto& [key, field] : kTexts) {
    if (model.has(field)) metadata.texts.emplace_back(key, model.string(field));
  }
  if (model.tables(kSubgraphs).size() == 0) return;
  const Table subgraph = model.tables(kSubgraphs).at(0);
  metadata.label_file = label_file_of(subgraph.tables(kOutputs));
  const Tables inputs = subgraph.tables(kInputs);
  for (int64_t i = 0; i < inputs.size(); ++i) metadata.normalizations.push_back(normalization_of(inputs.at(i)));
}

/// Absent for bytes that are no text. The converter pads its texts with zeros.
std::optional<std::string> text_at(const ByteSource& source, ByteRange range) {
  if (range.size > limits::kMaxTextBytes) return std::nullopt;
  count_steps(range.size);
  std::string content(static_cast<size_t>(range.size), '\0');
  source.read(range.offset, range.size, content.data());
  content.resize(content.find_last_not_of('\0') + 1);
  if (content.find('\0') != std::string::npos || !is_utf8(content)) return std::nullopt;
  return content;
}

}  // namespace

Metadata read_metadata(const ModelFile& file) {
  enum : uint8_t { kEntryName, kEntryBuffer };
  Metadata metadata;
  try {
    const Tables entries = file.root().tables(field::kMetadata);
    bool is_described = false;
    for (int64_t i = 0; i < entries.size(); ++i) {
      std::string name = entries.at(i).string(kEntryName);
      const ByteRange range = file.buffer(entries.at(i).scalar<uint32_t>(kEntryBuffer));
      if (name == "TFLITE_METADATA" && !std::exchange(is_described, true)) {
        const FlatBuffer description(file.source(), range);
        read_description(description.root(), metadata);
      } else if (std::optional<std::string> content = text_at(*file.source(), range)) {
        metadata.texts.emplace_back(std::move(name), std::move(*content));
      }
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kModelInvalid) throw;
  }
  return metadata;
}

}  // namespace lanewise::tflite
