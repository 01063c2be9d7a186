// A wasm memory goes back to the system only when it is collected, and nothing can ask for a collection. But V8 starts
// one when enough buffers have been made, and a buffer that is never written takes no pages.
import { inBackground, isNode } from '../host.js';

const MAX_WEIGHT_BYTES = 2 ** 30;
/** A smaller memory is not worth a collection of its own. */
const LEAST_NUDGED_BYTES = 2 ** 24;
/** More than V8 lets buffers grow by between two full collections. */
const NUDGE_BYTES = 2 ** 28;
/** The pauses before each nudge. Threads hold a memory until they have ended, so the first may come too early. */
const NUDGE_MILLISECONDS = [50, 250, 1000, 4000];

const weights = new WeakMap<WebAssembly.Memory, ArrayBuffer | undefined>();

function makeWeight(bytes: number): ArrayBuffer | undefined {
  try {
    return new ArrayBuffer(bytes);
  } catch {
    // An engine collects before it refuses an allocation.
    return undefined;
  }
}

function nudgeUntilCollected(memory: WeakRef<WebAssembly.Memory>, round: number): void {
  if (round === NUDGE_MILLISECONDS.length) return;
  inBackground(NUDGE_MILLISECONDS[round], () => {
    if (!memory.deref()) return;
    // Looking at it keeps it until the end of this turn.
    inBackground(0, () => makeWeight(NUDGE_BYTES));
    nudgeUntilCollected(memory, round + 1);
  });
}

/** For a memory that is no longer needed. */
export function hastenCollection(memory: WebAssembly.Memory): void {
  if (weights.has(memory)) return;
  const { byteLength, [Symbol.toStringTag]: kind } = memory.buffer;
  // V8 does not count a shared memory, so a busy program that makes little other garbage would pile them up.
  weights.set(memory, kind === 'ArrayBuffer' ? undefined : makeWeight(Math.min(byteLength, MAX_WEIGHT_BYTES)));
  // A browser collects while it is idle, and Node does not.
  if (isNode() && byteLength >= LEAST_NUDGED_BYTES) nudgeUntilCollected(new WeakRef(memory), 0);
}
