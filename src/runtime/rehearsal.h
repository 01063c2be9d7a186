#pragma once

#include "base/memory_account.h"
#include "runtime/program.h"
#include "runtime/session.h"

namespace lanewise {

/// Gets a session's kernels optimised before its first run. An engine compiles a function properly only once it has run
/// for about a millisecond, which takes the lesser kernels of a quick model some twenty runs. So this starts a run on
/// made-up inputs, and repeats each kind of step that the process has not yet seen. It takes a few tens of
/// milliseconds and megabytes at most, changes no state and has no errors of its own.
void rehearse(Session& session, const Program& program, MemoryAccount& account);

}  // namespace lanewise
