#include "runtime/output_choice.h"

#include <algorithm>

#include "base/near_names.h"
#include "runtime/input_check.h"
#include "runtime/needs.h"

namespace lanewise {
namespace {

size_t position_of(std::string_view name, std::span<const Port> ports) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found != ports.end()) return static_cast<size_t>(found - ports.begin());
  std::vector<std::string_view> known;
  for (const Port& port : ports) known.push_back(port.name);
  fail(ErrorCode::kInvalidOption, "the option outputs names ", Quoted{name},
       ", but the session has no such output. The nearest names are: ", list_near_names(name, known),
       ". For an inner tensor, use the load option outputs.");
}

}  // namespace

void OutputChoice::apply(std::span<const std::string_view> names, std::span<const Port> ports, Program& program) {
  std::vector<size_t> positions;
  for (const std::string_view name : names) positions.push_back(position_of(name, ports));
  if (is_applied_ && positions == positions_) return;
  is_applied_ = false;
  std::vector needs(program.graph->outputs.size(), Need::kData);
  if (!positions.empty()) std::fill_n(needs.begin(), ports.size(), Need::kNothing);
  for (const size_t position : positions) needs[position] = Need::kData;
  mark_needs(program, needs);
  positions_ = std::move(positions);
  is_applied_ = true;
}

void OutputChoice::check(std::span<const Port> ports, std::span<const Tensor> outputs) const {
  if (positions_.empty()) check_outputs(ports, outputs);
  for (const size_t position : positions_) check_outputs(ports.subspan(position, 1), outputs.subspan(position, 1));
}

void OutputChoice::pick(std::vector<Tensor>& outputs) const {
  if (positions_.empty()) return;
  std::vector<Tensor> picked;
  for (const size_t position : positions_) picked.push_back(outputs[position]);
  outputs = std::move(picked);
}

}  // namespace lanewise
