#include "formats/import.h"

#include <algorithm>

#include "base/string_table.h"
#include "formats/chosen_outputs.h"
#include "formats/declared_dims.h"
#include "ops/registry.h"

namespace lanewise {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kHeadBytes = 1024;

/// A kind of file that users load by mistake, known by the bytes at `offset`.
struct Lookalike {
  size_t offset;
  std::string_view signature;
  const char* advice;
};

constexpr const char* kPicture = "a picture. Give the model first, and the picture as its input.";
constexpr const char* kTensorFlow = "a TensorFlow or Keras model. Convert it to TFLite or ONNX first.";

constexpr Lookalike kLookalikes[] = {
    {0, "\x1f\x8b", "compressed with gzip. Unpack it, or serve it with the header Content-Encoding: gzip."},
    {0, "PK\x03\x04",
     "a zip archive. Unpack the model from it; a PyTorch or Keras checkpoint must be exported to ONNX or TFLite."},
    {0, "GGUF", "in the GGUF format. Load an ONNX export of the model."},
    {8, "{\"", "a safetensors file, which holds weights but no graph. Load an ONNX export of the model."},
    {0, "\x80\x02", "a Python pickle. Export the model to ONNX or TFLite first."},
    {0, "\x12\x01\0\0\0\0\0\0"sv, "MXNet's parameter file. Load it together with its symbol file: { symbol, params }."},
    {0, "\x89HDF", kTensorFlow},
    {0, "\x08\x01\x12", kTensorFlow},
    {0, "\x89PNG", kPicture},
    {0, "\xff\xd8\xff", kPicture},
    {0, "\x93NUMPY", "a NumPy array. Give the model first, and the array as its input."},
};

bool has_at(std::string_view head, size_t offset, std::string_view signature) {
  return head.size() >= offset && head.substr(offset).starts_with(signature);
}

std::string_view skip_blank(std::string_view head) {
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  return head.substr(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
}

/// Protocol Buffers have no signature, but writers put the lowest field first: here the format's version, a small
/// number. A model that a script has put together may start with its graph.
bool looks_like_onnx(std::string_view head) { return head[0] == '\x08' || head[0] == '\x3a'; }

[[noreturn]] void fail_not_a_model(std::string_view what) {
  fail(ErrorCode::kModelFormat, "the file is not an ONNX, TFLite or MXNet model: it is ", what);
}

Model import_as(Format format, const char* part, const ByteSourcePtr& source, const ImportOptions& options) {
  for (const Importer& importer : linked_importers()) {
    if (importer.format == format) return importer.import_model(source, options);
  }
  fail_not_linked(part);
}

Model import_by_content(const ByteSourcePtr& source, const ImportOptions& options) {
  for (const ByteSource* file : {source.get(), options.params.get()}) {
    if (!file || file->size() <= limits::kMaxModelBytes) continue;
    fail(ErrorCode::kLimitExceeded, "the file has ", file->size(), " bytes, but WebAssembly has room for only ",
         limits::kMaxModelBytes, ". Use a quantized or smaller model.");
  }
  std::string head(static_cast<size_t>(std::min(source->size(), kHeadBytes)), '\0');
  source->read(0, static_cast<int64_t>(head.size()), head.data());
  if (head.empty()) fail_not_a_model("empty. Check its path, or download it again.");
  if (has_at(head, 4, "TFL3")) return import_as(Format::kTflite, "the TFLite importer", source, options);
  if (has_at(head, 4, "ORTM")) return import_as(Format::kOrt, "the reader of .ort files", source, options);

  const std::string_view start = skip_blank(head);
  if (start.starts_with('{') || start.starts_with("\xff\xfe{"))
    return import_as(Format::kMxnet, "the MXNet importer", source, options);
  if (start.starts_with('<')) {
    fail_not_a_model("an HTML or XML page, as a server sends for a wrong address. Use the address of the raw file.");
  }
  if (start.starts_with("version https://git-lfs")) {
    fail_not_a_model("a Git LFS pointer. Run `git lfs pull`, or download the file itself.");
  }
  for (const Lookalike& lookalike : kLookalikes) {
    if (has_at(head, lookalike.offset, lookalike.signature)) fail_not_a_model(lookalike.advice);
  }
  if (looks_like_onnx(head)) return import_as(Format::kOnnx, "the ONNX importer", source, options);
  fail_not_a_model(
      text("an unknown kind of file that starts with ", Quoted{std::string_view(head).substr(0, 24)}, "."));
}

}  // namespace

Model import_model(const ByteSourcePtr& source, const ImportOptions& options) {
  auto strings = std::make_shared<StringTable>();
  const StringScope scope(*strings);
  Model model = import_by_content(source, options);
  settle_replaced_shapes(model, options);
  choose_outputs(model, options.outputs);
  model.strings = std::move(strings);
  return model;
}

}  // namespace lanewise
