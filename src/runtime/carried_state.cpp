#include "runtime/carried_state.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "ops/elements.h"
#include "passes/generation/grow_caches.h"
#include "runtime/input_check.h"

namespace lanewise {
namespace {

Port move_to_end(std::vector<Port>& ports, std::vector<ValueId>& values, std::string_view name, std::string_view kind) {
  const auto found = std::find_if(ports.begin(), ports.end(), [&](const Port& port) { return port.name == name; });
  if (found == ports.end()) {
    fail(ErrorCode::kInvalidOption, "the option state names the ", kind, " ", Quoted{name}, ", but the model's ", kind,
         "s are: ", list_names(ports), ".");
  }
  const auto value = values.begin() + (found - ports.begin());
  std::rotate(value, value + 1, values.end());
  Port port = *found;
  ports.erase(found);
  return port;
}

bool can_pair(const Port& input, const Port& output) {
  return input.kind == PortKind::kTensor && !input.is_optional && input.shape && input.type == output.type;
}

std::string_view dim_name(const Port& port, int axis) {
  return static_cast<size_t>(axis) < port.dim_names.size() ? std::string_view(port.dim_names[axis]) : "";
}

/// The axis along which a cache grows, or -1: the last dynamic one, unless it is alone and the output calls it the
/// same.
int find_growing_axis(const Port& input, const Port& output, const Shape& shape) {
  const auto dynamic_count = std::count(shape.begin(), shape.end(), kUnknownDim);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != kUnknownDim) continue;
    const bool is_renamed = !dim_name(input, axis).empty() && dim_name(input, axis) != dim_name(output, axis);
    return dynamic_count > 1 || (is_renamed && axis > 0) ? axis : -1;
  }
  return -1;
}

/// The size of the inputs' dimension of that name, or else the batch size.
int64_t size_of_dim(std::string_view name, std::span<const Tensor> inputs, std::span<const Port> ports) {
  for (size_t i = 0; i < ports.size() && !name.empty(); ++i) {
    for (int axis = 0; axis < inputs[i].rank(); ++axis) {
      if (dim_name(ports[i], axis) == name) return inputs[i].shape[axis];
    }
  }
  return !ports.empty() && inputs[0].rank() > 1 ? inputs[0].shape[0] : 1;
}

/// How many tokens a run is likely to add. With too low a guess, GrowCache copies.
int64_t count_fresh_tokens(std::span<const Tensor> inputs, std::span<const Port> ports) {
  for (size_t i = 0; i < ports.size(); ++i) {
    const bool has_tokens = ports[i].name.ends_with("input_ids") || ports[i].name == "inputs_embeds";
    if (has_tokens && inputs[i].rank() > 1) return inputs[i].shape[1];
  }
  return 1;
}

/// Makes all that follows a cache in its buffer its own, with room for `fresh` more tokens. It happens before the
/// run, one tensor at a time, so that the old and the new cache are never both whole.
void claim_room(StateValue& value, int64_t fresh) {
  constexpr int64_t kLeastSpareTokens = 64;
  Tensor& cache = value.tensor;
  if (cache.shape[0] != 1) return;
  const int64_t tokens = cache.shape[1] + fresh;
  const auto bytes_for = [&](int64_t count) {
    return checked_byte_size(cache.type, {count, cache.shape[2], cache.shape[3]});
  };
  const bool is_last = value.taken && (value.taken.use_count() == 1 || *value.taken == cache.bytes());
  if (!is_last || static_cast<int64_t>(cache.owner.size()) < bytes_for(tokens)) {
    const Buffer room(bytes_for(tokens + std::max(tokens / 4, kLeastSpareTokens)));
    if (cache.bytes() > 0) std::memcpy(room.data(), cache.data, cache.bytes());
    value = {{cache.type, cache.shape, room.data(), room}, std::make_shared<size_t>()};
  }
  *value.taken = SIZE_MAX;
}

/// A merged decoder computes its encoder's keys and values in the first step, and gives empty ones after that.
bool stands_for_past(const Port& output, const Tensor& next) {
  return output.name.starts_with("present") && output.name.find("encoder") != std::string::npos && next.count() == 0;
}

/// Swaps the middle two of four axes.
Tensor reordered(const Tensor& cache) {
  Tensor swapped = Tensor::allocate(cache.type, cache.shape.permuted(cache_order()));
  const auto dim = [&](int axis) { return static_cast<size_t>(cache.shape[axis]); };
  const size_t bytes = dim(3) * size_of(cache.type);
  const std::byte* from = cache.as<std::byte>();
  for (size_t line = 0; bytes > 0 && dim(2) > 0 && line < dim(0) * dim(1); ++line) {
    std::byte* to = swapped.as<std::byte>() + (line / dim(1) * dim(1) * dim(2) + line % dim(1)) * bytes;
    for (size_t i = 0; i < dim(2); ++i, from += bytes, to += dim(1) * bytes) std::memcpy(to, from, bytes);
  }
  return swapped;
}

/// Whether `part` is the first entries of `whole` along `axis`.
bool starts_with(const Tensor& whole, const Tensor& part, int axis) {
  if (whole.rank() != part.rank() || axis >= whole.rank() || whole.type != part.type ||
      whole.shape[axis] < part.shape[axis])
    return false;
  Shape shortened = whole.shape;
  shortened[axis] = part.shape[axis];
  if (shortened != part.shape || part.count() == 0) return false;
  const auto lines = static_cast<size_t>(part.shape.count(0, axis));
  if (lines == 1 && whole.data == part.data) return true;
  const size_t bytes = part.bytes() / lines;
  for (size_t line = 0; line < lines; ++line) {
    const std::byte* longer = whole.as<std::byte>() + line * (whole.bytes() / lines);
    if (std::memcmp(longer, part.as<std::byte>() + line * bytes, bytes) != 0) return false;
  }
  return true;
}

}  // namespace

Tensor CacheLoan::read() const { return converted(is_reordered ? reordered(value.tensor) : value.tensor, type); }

Tensor CarriedState::Entry::as_declared(const Tensor& stored) const {
  const bool is_reordered = is_in_place && stored.rank() == 4;
  return {is_widened ? input.type : stored.type, is_reordered ? stored.shape.permuted(cache_order()) : stored.shape};
}

Tensor CarriedState::Entry::as_stored(const Tensor& declared) const {
  const Tensor wide = is_widened ? converted(declared, ElementType::kFloat32) : declared;
  return is_in_place ? reordered(wide) : wide;
}

void CarriedState::Entry::advance() {
  if (current.taken && next.data == current.tensor.data) {
    *current.taken = next.bytes();
  } else {
    current.taken = nullptr;
  }
  current.tensor = std::exchange(next, {});
}

StatePairs find_cache_pairs(const Model& model) {
  StatePairs pairs;
  for (const Port& input : model.inputs) {
    for (const std::string_view prefix : {"past_key_values", "past"}) {
      if (!input.name.starts_with(prefix)) continue;
      const std::string output = "present" + input.name.substr(prefix.size());
      const auto found = std::ranges::find(model.outputs, output, &Port::name);
      if (found == model.outputs.end() || !can_pair(input, *found) || found->kind != PortKind::kTensor ||
          found->is_optional || input.type == ElementType::kString ||
          std::ranges::count(pairs, output, &StatePairs::value_type::second) > 0) {
        continue;
      }
      pairs.emplace_back(input.name, output);
      break;
    }
  }
  return pairs;
}

CarriedState::CarriedState(Model& model, const StatePairs& pairs) : first_pair_(model.states.size()) {
  for (const Tensor& initial : model.states) entries_.push_back({.initial = initial.owned()});
  for (const auto& [input_name, output_name] : pairs) {
    Entry& entry = entries_.emplace_back();
    entry.input = move_to_end(model.inputs, model.graph.inputs, input_name, "input");
    entry.output = move_to_end(model.outputs, model.graph.outputs, output_name, "output");
    if (!entry.input.shape || !can_pair(entry.input, entry.output)) {
      fail(ErrorCode::kInvalidOption, "the option state pairs the input ", Quoted{input_name}, " (", entry.input.type,
           ") with the output ", Quoted{output_name}, " (", entry.output.type,
           "), but they need one type, and the input must be a tensor with declared dims");
    }
    entry.growing_axis = find_growing_axis(entry.input, entry.output, *entry.input.shape);
  }
}

void CarriedState::widen(Model& model, const CacheGrowth& passes) {
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (entry.growing_axis == 2)
      entry.is_widened = passes.widen(model.graph, {model.inputs.size() + i, model.outputs.size() + i});
  }
}

void CarriedState::grow_in_place(Model& model, const CacheGrowth& passes) {
  std::vector<CacheEnds> caches;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].growing_axis == 2) caches.push_back({model.inputs.size() + i, model.outputs.size() + i});
  }
  if (caches.empty()) return;
  passes.grow(model.graph, caches);
  for (const CacheEnds& cache : caches) {
    entries_[cache.input - model.inputs.size()].is_in_place = cache.grows;
  }
}

void CarriedState::append_to(std::vector<Tensor>& inputs, std::span<const Port> ports) {
  const int64_t fresh = count_fresh_tokens(inputs, ports);
  for (Entry& entry : entries_) {
    // Until a run has succeeded, the next may still choose another batch size.
    StateValue first{entry.initial};
    StateValue& value = entry.current.tensor ? entry.current : first;
    if (entry.input.shape && value.tensor) {
      check_input(entry.input, entry.as_declared(value.tensor));
    } else if (entry.input.shape) {
      Shape shape = *entry.input.shape;
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] != kUnknownDim) continue;
        shape[axis] = axis == entry.growing_axis ? 0 : size_of_dim(dim_name(entry.input, axis), inputs, ports);
      }
      value.tensor = entry.as_stored(Tensor::zeros(entry.input.type, shape));
    }
    if (entry.is_in_place) claim_room(value, fresh);
    inputs.push_back(value.tensor);
  }
}

CarriedState::Entry& CarriedState::pair_at(size_t pair) {
  if (pair >= entries_.size() - first_pair_) fail(ErrorCode::kInvalidArgument, "the state has no pair ", pair, ".");
  return entries_[first_pair_ + pair];
}

void CarriedState::borrow(size_t pair, const CacheLoan& loan) {
  Entry& entry = pair_at(pair);
  if (loan.is_reordered != entry.is_in_place) return borrow(pair, loan.read());
  entry.current = loan.value;
}

void CarriedState::borrow(size_t pair, const Tensor& tensor) {
  Entry& entry = pair_at(pair);
  check_input(entry.input, tensor);
  entry.current = {entry.as_stored(tensor)};
}

std::vector<CacheLoan> CarriedState::lend() {
  std::vector<CacheLoan> loans;
  for (Entry& entry : std::span(entries_).subspan(first_pair_)) {
    if (!entry.next) fail(ErrorCode::kInvalidArgument, "the session has no finished run whose state it could lend.");
    const Tensor declared = entry.as_declared(entry.next);
    const int axis = entry.is_in_place ? 1 : entry.growing_axis;
    const bool extends = axis >= 0 && starts_with(entry.next, entry.current.tensor, axis);
    entry.advance();
    loans.push_back({std::exchange(entry.current, {}), declared.type, declared.shape, entry.is_in_place,
                     extends ? entry.growing_axis : -1});
  }
  return loans;
}

void CarriedState::take_next(std::vector<Tensor>& outputs) {
  const size_t first = outputs.size() - entries_.size();
  for (size_t i = 0; i < entries_.size(); ++i) entries_[i].next = std::move(outputs[first + i]);
  outputs.resize(first);
}

void CarriedState::advance() {
  for (Entry& entry : entries_) {
    if (entry.current.tensor && stands_for_past(entry.output, entry.next)) entry.next = {};
    if (entry.next) entry.advance();
  }
}

void CarriedState::drop_next() {
  for (Entry& entry : entries_) entry.next = {};
}

std::vector<Tensor*> CarriedState::tensors() {
  std::vector<Tensor*> tensors;
  for (Entry& entry : entries_) tensors.insert(tensors.end(), {&entry.current.tensor, &entry.checkpoint});
  return tensors;
}

void CarriedState::reset() {
  for (Entry& entry : entries_) {
    entry.current = {};
    entry.next = entry.checkpoint = {};
  }
  checkpoint_ = 0;
}

void CarriedState::go_to_checkpoint(int64_t number) {
  const bool returns = std::exchange(checkpoint_, number) == number;
  for (Entry& entry : entries_) {
    Tensor& current = entry.current.tensor;
    if (!returns) {
      const bool needs_only_length = entry.is_in_place && current && current.shape[0] == 1;
      entry.checkpoint = needs_only_length ? Tensor{current.type, current.shape} : current;
    } else if (entry.checkpoint && !entry.checkpoint.data) {
      if (current && current.bytes() >= entry.checkpoint.bytes()) current.shape = entry.checkpoint.shape;
    } else {
      entry.current = {entry.checkpoint};
    }
  }
}

bool CarriedState::grows() const {
  return std::ranges::any_of(entries_, [](const Entry& entry) { return entry.growing_axis >= 0; });
}

}  // namespace lanewise
