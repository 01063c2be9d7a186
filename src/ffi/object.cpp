#include "ffi/object.h"

namespace lanewise::ffi {

void Object::release() {
  if (--owners_ == 0) delete this;
}

}  // namespace lanewise::ffi
