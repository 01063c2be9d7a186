// Reads and edits a linked module. One link serves with threads and without: the two differ in a single bit.
const HEADER_BYTES = 8;
const CUSTOM_SECTION = 0;
const IMPORT_SECTION = 2;
const CODE_SECTION = 10;
const FUNCTION_NAMES = 1;
const MEMORY_IMPORT = 2;
const SHARED_FLAG = 2;

export interface MemoryImport {
  flagsOffset: number;
  /** In 64 KB pages. */
  initial: number;
  maximum: number;
}

/** Reads one section of a module, from the start of its contents. */
class SectionReader {
  offset = HEADER_BYTES;

  constructor(
    private readonly wasm: Uint8Array,
    id: number,
  ) {
    while (this.number() !== id) this.sized();
    this.number();
  }

  number(): number {
    for (let value = 0, scale = 1; this.offset < this.wasm.length; scale *= 128) {
      const byte = this.wasm[this.offset++];
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new Error('The wasm module is cut off, or lacks a section.');
  }

  sized(): Uint8Array {
    const size = this.number();
    return this.wasm.subarray(this.offset, (this.offset += size));
  }
}

function encodeNumber(value: number): Buffer {
  return Buffer.from(value < 128 ? [value] : [(value & 127) | 128, ...encodeNumber(value >> 7)]);
}

function encodeSized(...parts: Uint8Array[]): Buffer {
  const bytes = Buffer.concat(parts);
  return Buffer.concat([encodeNumber(bytes.length), bytes]);
}

function customSection(name: string, ...contents: Uint8Array[]): Buffer {
  return Buffer.concat([encodeNumber(CUSTOM_SECTION), encodeSized(encodeSized(Buffer.from(name)), ...contents)]);
}

export function findMemoryImport(wasm: Uint8Array): MemoryImport {
  const imports = new SectionReader(wasm, IMPORT_SECTION);
  for (let count = imports.number(); count > 0; count--) {
    imports.sized();
    imports.sized();
    if (imports.number() === MEMORY_IMPORT)
      return { flagsOffset: imports.offset++, initial: imports.number(), maximum: imports.number() };
    // All the other imports are functions, each with its type's index.
    imports.number();
  }
  throw new Error('The wasm module imports no memory.');
}

export function functionBodies(wasm: Uint8Array): Uint8Array[] {
  const code = new SectionReader(wasm, CODE_SECTION);
  return Array.from({ length: code.number() }, () => code.sized());
}

/** Names the functions of `functionBodies`, in a module that has no names. */
export function withFunctionNames(wasm: Uint8Array, names: readonly string[]): Buffer {
  const importedFunctions = new SectionReader(wasm, IMPORT_SECTION).number() - 1;
  const entries = names.flatMap((name, i) => [encodeNumber(importedFunctions + i), encodeSized(Buffer.from(name))]);
  const list = encodeSized(encodeNumber(names.length), Buffer.concat(entries));
  return Buffer.concat([wasm, customSection('name', encodeNumber(FUNCTION_NAMES), list)]);
}

/** An empty custom section, whose name js/runtime/wasm-loader.ts looks for. */
const mark = (text: string): Buffer => customSection(`lanewise ${text}`);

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
