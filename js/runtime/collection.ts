const MAX_WEIGHT_BYTES = 2 ** 30;

const weights = new WeakMap<WebAssembly.Memory, ArrayBuffer>();

/**
 * For a shared memory that is no longer needed. V8 does not count one towards its next collection, so a program that
 * makes little other garbage would pile them up. An ordinary buffer that lives just as long is counted, and takes no
 * pages, as it is never written.
 */
export function hastenCollection(memory: WebAssembly.Memory): void {
  const { buffer } = memory;
  if (weights.has(memory) || buffer[Symbol.toStringTag] === 'ArrayBuffer') return;
  try {
    weights.set(memory, new ArrayBuffer(Math.min(buffer.byteLength, MAX_WEIGHT_BYTES)));
  } catch {
    // An engine collects before it refuses an allocation.
  }
}
