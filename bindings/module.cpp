// All that the wasm module offers JavaScript: the calling convention, and one function from which to find the others.
#include <emscripten/bind.h>

#include <new>
#include <stdexcept>
#include <vector>

#include "api/api.h"
#include "base/error.h"
#include "base/memory_account.h"
#include "base/utf8.h"
#include "from_javascript.h"
#include "platform/host.h"
#include "to_javascript.h"

namespace lanewise::bindings {
namespace {

/// Has JavaScript throw this error once the current call has returned.
void report(const char* code, const char* message) {
  val text;
  try {
    text = make_text(message);
  } catch (const std::bad_alloc&) {
    text = val::u8string(is_utf8(message) ? message : "there is no room for the error's message.");
  }
  javascript().fail(val(code), text);
}

void report(ErrorCode code, const char* message) { report(name_of(code).data(), message); }

void report_lost_thread() {
  report("WORKER", "a thread died in the middle of a run, and this realm's sessions with it. Load them again.");
}

/// Returns the address of the function `registry.get`, which is never released.
double initialize(const val& helpers, int cores, bool may_wait) {
  connect_javascript(helpers);
  host::describe(cores, may_wait, report_lost_thread);
  const ffi::PackedFunc get = api::registry().get("registry.get");
  get.get()->retain();
  return address_of(get.get());
}

val call(double function, int count, const val& given) {
  const OutOfMemory no_room;
  // This may be a call from a session's callback, whose memoryLimit has nothing to do with it.
  const MemoryScope uncharged(nullptr);
  try {
    host::check_stack();
    const ffi::PackedFunc callee{ffi::RetValue(ffi::ObjectRef(pointer_at<ffi::Object>(function)))};
    std::vector<ffi::RetValue> owned(static_cast<size_t>(count));
    std::vector<ffi::Value> arguments(owned.size());
    const ffi::ArgsSetter set(arguments);
    for (size_t i = 0; i < owned.size(); ++i) set(i, owned[i] = from_javascript(javascript().item(given, i)));
    return to_javascript(callee.call_packed(arguments).value());
  } catch (const Error& error) {
    report(error.code(), error.what());
  } catch (const OutOfMemory& error) {
    report(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    report(ErrorCode::kOutOfMemory, no_room.what());
  } catch (const std::length_error&) {
    report(ErrorCode::kOutOfMemory, no_room.what());
  } catch (const std::exception& error) {
    report(ErrorCode::kInternal, error.what());
  }
  return val::undefined();
}

void release(double object) { pointer_at<ffi::Object>(object)->release(); }

}  // namespace

EMSCRIPTEN_BINDINGS(lanewise) {
  emscripten::function("initialize", initialize);
  emscripten::function("call", call);
  emscripten::function("release", release);
}

}  // namespace lanewise::bindings
