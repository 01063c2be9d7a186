// Takes a model through the import and the passes, and prints its graph. scripts/graph-printer.ts calls it:
//
//   print_graph count                                  the number of parts in the full profile
//   print_graph stages|result DROPPED MODEL [PARAMS]   DROPPED lists the parts to leave out

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "backends/simd/f32/choose_algorithm.h"
#include "base/string_table.h"
#include "graph_text.h"
#include "passes/rewriter.h"
#include "profiles/full.h"

namespace lanewise {
namespace {

std::vector<Part> kept_parts;

void keep_all_parts_but(const std::string& numbers) {
  std::vector<bool> is_dropped(kFullParts.size());
  std::istringstream list(numbers);
  for (size_t index = 0; list >> index;) is_dropped.at(index) = true;
  for (size_t i = 0; i < kFullParts.size(); ++i) {
    if (!is_dropped[i]) kept_parts.push_back(kFullParts[i]);
  }
}

ByteSourcePtr read_file(const std::filesystem::path& path) {
  std::vector<uint8_t> bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return memory_source(std::move(bytes));
}

Model import_files(const std::filesystem::path& model, const char* params) {
  const auto open_beside = [&](std::string_view location) {
    const std::filesystem::path relative = std::filesystem::path(location).lexically_normal();
    const bool is_inside = relative.is_relative() && !relative.empty() && *relative.begin() != "..";
    return is_inside ? read_file(model.parent_path() / relative) : nullptr;
  };
  return import_model(read_file(model), {.params = params ? read_file(params) : nullptr, .open_external = open_beside});
}

/// Which family's row of the kernel table takes the node, by its place in the full profile.
std::string kernel_remark(const KernelRequest& request) {
  const KernelRow* chosen = choose_kernel(request).row;
  for (size_t i = 0; chosen && i < kFullParts.size(); ++i) {
    const KernelFamily* family = std::get_if<KernelFamily>(&kFullParts[i]);
    const auto is_chosen = [&](const KernelRow& row) { return &row == chosen; };
    if (family && std::ranges::any_of((*family)(), is_chosen)) return text(", tuned by part ", i);
  }
  return ", no tuned kernel";
}

void print(Model model, bool every_stage) {
  const StringScope strings(*model.strings);
  std::string shown;
  const auto show = [&](const char* stage) {
    if (!every_stage) return;
    const std::string now = graph_text(model.graph, [](const Graph&, const Node&) { return std::string(); });
    std::cout << "== " << stage << (now == shown ? ": no change\n" : "\n" + now) << '\n';
    shown = now;
  };
  show("import");
  for_each_graph(model.graph, &simplify);
  show("simplify");
  const SimdSettings settings = simd_settings(parse_options("simd", declare_simd_options(), {}), {});
  for (const Lowering& lowering : linked_lowerings()) {
    for_each_graph(model.graph, [&](Graph& each) { lowering.run(each, settings); });
    show(lowering.name);
  }
  GemmCompiler gemms(settings, 0);
  const auto remark = [&](const Graph& graph, const Node& node) {
    return kernel_remark({graph, node, settings, &gemms});
  };
  std::cout << "== kernels\n" << graph_text(model.graph, remark);
}

}  // namespace

std::span<const Part> profile_parts() { return kept_parts; }

}  // namespace lanewise

int main(int count, char** arguments) {
  using namespace lanewise;
  if (count < 4) {
    std::cout << kFullParts.size() << '\n';
    return 0;
  }
  try {
    keep_all_parts_but(arguments[2]);
    print(import_files(arguments[3], arguments[4]), arguments[1] == std::string_view("stages"));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << arguments[3] << ": " << error.what() << '\n';
    return 1;
  }
}
