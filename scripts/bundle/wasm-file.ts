// Edits a linked module. One link serves with threads and without: the two differ in a single bit.
const HEADER_BYTES = 8;
const IMPORT_SECTION = 2;
const MEMORY_IMPORT = 2;
const SHARED_FLAG = 2;

export interface MemoryImport {
  flagsOffset: number;
  /** In 64 KB pages. */
  initial: number;
  maximum: number;
}

export function findMemoryImport(wasm: Uint8Array): MemoryImport {
  let offset = HEADER_BYTES;
  const readNumber = (): number => {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = wasm[offset++];
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  };
  const skipSized = (): void => {
    const size = readNumber();
    offset += size;
  };
  while (wasm[offset++] !== IMPORT_SECTION) skipSized();
  readNumber();
  for (let count = readNumber(); count > 0; count--) {
    skipSized();
    skipSized();
    if (wasm[offset++] === MEMORY_IMPORT)
      return { flagsOffset: offset++, initial: readNumber(), maximum: readNumber() };
    // All the other imports are functions, each with its type's index.
    readNumber();
  }
  throw new Error('The wasm module imports no memory.');
}

/** An empty custom section, whose name js/runtime/wasm-loader.ts looks for. */
function mark(text: string): Buffer {
  const name = Buffer.from(`lanewise ${text}`);
  return Buffer.concat([Buffer.from([0, name.length + 1, name.length]), name]);
}

function finishWasm(linked: Uint8Array, marks: readonly string[]): Buffer {
  const wasm = Buffer.concat([linked, ...marks.map(mark)]);
  if (!marks.includes('threads')) wasm[findMemoryImport(wasm).flagsOffset] &= ~SHARED_FLAG;
  return wasm;
}

/** By file name, a linked module without threads and with. `variant` is such as "plain" or "full-relaxed". */
export function wasmFiles(linked: Uint8Array, buildId: string, variant: string): Record<string, Buffer> {
  const marks = variant.startsWith('full-') ? [buildId, 'full'] : [buildId];
  return {
    [`lanewise-${variant}.wasm`]: finishWasm(linked, marks),
    [`lanewise-${variant}-threads.wasm`]: finishWasm(linked, [...marks, 'threads']),
  };
}
