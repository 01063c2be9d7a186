#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/model.h"
#include "passes/generation/grow_caches.h"

namespace lanewise {

using StatePairs = std::vector<std::pair<std::string, std::string>>;

/// The inputs and outputs of a key/value cache, by the names that exporters give them.
StatePairs find_cache_pairs(const Model& model);

/// One tensor of a session's state. Copies share its elements, which never change.
struct StateValue {
  Tensor tensor;
  /// Set when the tensor is the start of a buffer with room to grow: how many of its bytes some copy has taken.
  /// Only a copy that reaches that far may go on in place.
  std::shared_ptr<size_t> taken;
};

/// An output that a caller holds without having read it, to hand it back as the next run's input.
struct CacheLoan {
  /// The output as the model declares it.
  Tensor read() const;

  StateValue value;
  /// Those of `read()`.
  ElementType type = ElementType::kNone;
  Shape shape;
  bool is_reordered = false;
  /// The axis along which it begins with the run's input, or -1 if it does not.
  int extended_axis = -1;
};

/// The tensors that one run hands to the next: a model's own variables, and the outputs that the option `state`
/// feeds back.
class CarriedState {
 public:
  /// Moves the named pairs of an input and an output out of the model's ports, to the end of its graph's.
  CarriedState(Model& model, const StatePairs& pairs);
  /// These rewrite the graph so that its caches grow in place where they can: one before it is lowered, and one after.
  void widen(Model& model, const CacheGrowth& passes);
  void grow_in_place(Model& model, const CacheGrowth& passes);

  /// Appends the state to a run's inputs, which are those of `ports`.
  void append_to(std::vector<Tensor>& inputs, std::span<const Port> ports);
  /// Removes the next state from the end of a run's outputs, and holds it until `advance` or `drop_next`.
  void take_next(std::vector<Tensor>& outputs);
  void advance();
  void drop_next();
  void reset();
  /// See `RunOptions::checkpoint`.
  void go_to_checkpoint(int64_t number);
  /// For a caller that keeps the pairs' values itself: sets one before a run.
  void borrow(size_t pair, const CacheLoan& loan);
  void borrow(size_t pair, const Tensor& tensor);
  /// Gives that caller the finished run's outputs, in place of `advance`.
  std::vector<CacheLoan> lend();
  /// The current values, which may be replaced by equal ones.
  std::vector<Tensor*> tensors();
  bool empty() const { return entries_.empty(); }
  /// Whether some tensor is longer after each run.
  bool grows() const;

 private:
  struct Entry {
    /// The type and dims alone.
    Tensor as_declared(const Tensor& stored) const;
    Tensor as_stored(const Tensor& declared) const;
    void advance();

    /// A model's own variable has a starting value; a pair has ports.
    Tensor initial;
    Port input;
    Port output;
    int growing_axis = -1;
    /// Whether it is float16 that is kept as float32.
    bool is_widened = false;
    /// Whether GrowCache adds to it. Then its tensors are in `cache_order`.
    bool is_in_place = false;
    StateValue current;
    Tensor next;
    /// For a cache in place, only the shape: its elements are still the first of the current ones.
    Tensor checkpoint;
  };
  Entry& pair_at(size_t pair);

  std::vector<Entry> entries_;
  size_t first_pair_;
  int64_t checkpoint_ = 0;
};

}  // namespace lanewise
