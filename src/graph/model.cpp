#include "graph/model.h"

#include <algorithm>

#include "base/text.h"

namespace lanewise {

std::string list_names(std::span<const Port> ports) {
  constexpr size_t kMostShown = 24;
  std::string names;
  for (const Port& port : ports.first(std::min(ports.size(), kMostShown))) {
    append_listed(names, text(Quoted{port.name}));
  }
  if (ports.size() > kMostShown) names += text(" and ", ports.size() - kMostShown, " more");
  return ports.empty() ? "none" : names;
}

std::string_view name_of(PortKind kind) {
  constexpr std::string_view kNames[] = {"tensor", "sequence", "map", "sequence of maps"};
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace lanewise
