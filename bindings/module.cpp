// All that the wasm module offers JavaScript: the calling convention, and one function from which to find the others.
#include <emscripten/bind.h>
#include <emscripten/em_js.h>
#include <emscripten/emscripten.h>

#include <new>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "api/api.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/memory_account.h"
#include "base/utf8.h"
#include "from_javascript.h"
#include "platform/host.h"
#include "platform/pausing.h"
#include "to_javascript.h"

// Stand-ins for the imports of js/ffi/pausing.ts. The engine can suspend a call only if no JavaScript lies between its
// entry and its pause, so these and `lanewise_run_deferred` cannot go through Embind.
EM_JS(bool, lanewise_is_pause_due, (), { return false; })
EM_JS(bool, lanewise_pause, (), { return true; })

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

val call_with(void (*pause)(), double function, int count, const val& given) {
  const PauseScope pausing(pause);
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

val call(double function, int count, const val& given) { return call_with(nullptr, function, count, given); }

/// The calls that run meanwhile use the stack below this one's, and have all returned when it goes on.
void pause_if_due() {
  if (!lanewise_is_pause_due()) return;
  bool may_go_on = false;
  {
    const auto ignore = [](int64_t /*steps*/) {};
    const InterruptWatch unwatched(ignore);
    const MemoryScope uncharged(nullptr);
    may_go_on = lanewise_pause();
  }
  if (!may_go_on) fail(ErrorCode::kTimeout, "the call was stopped.");
}

struct DeferredCall {
  double function;
  int count;
  val given;
  /// Is given the result.
  val finish;
};
std::optional<DeferredCall> deferred;

void defer(double function, int count, const val& given, const val& finish) {
  deferred = {function, count, given, finish};
}

void release(double object) { pointer_at<ffi::Object>(object)->release(); }

}  // namespace

/// Makes the call that `defer` was given, which may pause. Only one may be under way.
extern "C" EMSCRIPTEN_KEEPALIVE void lanewise_run_deferred() {
  const std::optional<DeferredCall> taken = std::exchange(deferred, std::nullopt);
  if (taken) taken->finish(call_with(pause_if_due, taken->function, taken->count, taken->given));
}

EMSCRIPTEN_BINDINGS(lanewise) {
  emscripten::function("initialize", initialize);
  emscripten::function("call", call);
  emscripten::function("defer", defer);
  emscripten::function("release", release);
}

}  // namespace lanewise::bindings
