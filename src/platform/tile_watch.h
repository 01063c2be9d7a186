#pragma once

#include "base/function_ref.h"

namespace lanewise {

/// While it lives, `parallel_for` calls `check` before each tile that the calling thread takes, so that an exception
/// from it cuts a long operator short. Null suspends an outer watch.
class TileWatch {
 public:
  explicit TileWatch(const FunctionRef<void()>* check);
  ~TileWatch();
  TileWatch(const TileWatch&) = delete;
  TileWatch& operator=(const TileWatch&) = delete;

 private:
  const FunctionRef<void()>* outer_;
};

}  // namespace lanewise
