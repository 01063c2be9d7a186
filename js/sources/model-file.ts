import { LanewiseError } from '../errors.js';
import type { Heap } from '../ffi/heap.js';
import type { Handle } from '../ffi/references.js';
import { LocalFile } from './local-file.js';

/** A file that can be read without waiting, in a form that can be posted to a worker. */
export type ModelFile =
  | { path: string }
  | {
      /** Never joined: that would double the memory, and one array cannot hold every model. */
      chunks: Uint8Array[];
      /** Of all the chunks, when they arrived. */
      size: number;
      /** Whether the chunks are the library's own, and may be transferred. */
      isOwned: boolean;
      /** Where it was fetched from. */
      url?: string | undefined;
    };

export interface Reader {
  readonly size: number;
  read(offset: number, destination: Uint8Array): void;
  close(): void;
}

function changedBytesError(): LanewiseError {
  const message =
    "the model's bytes were detached or resized while it loaded. Leave them alone until the load has ended.";
  return new LanewiseError('INVALID_ARGUMENT', message);
}

/** The caller's arrays are not copied, and a load waits several times before it reads them. */
export function checkUnchanged({ chunks, size }: { chunks: Uint8Array[]; size: number }): void {
  if (chunks.reduce((sum, { length }) => sum + length, 0) !== size) throw changedBytesError();
}

class ChunkReader implements Reader {
  size = 0;
  readonly #chunks: Uint8Array[];
  readonly #starts: number[] = [];

  constructor(chunks: Uint8Array[]) {
    this.#chunks = chunks;
    for (const chunk of chunks) {
      this.#starts.push(this.size);
      this.size += chunk.length;
    }
  }

  read(offset: number, destination: Uint8Array): void {
    let done = 0;
    for (let index = this.#indexOf(offset); done < destination.length; index++) {
      const chunk = this.#chunks[index];
      if (!chunk) throw changedBytesError();
      const start = offset + done - (this.#starts[index] ?? 0);
      const part = chunk.subarray(start, start + destination.length - done);
      destination.set(part, done);
      done += part.length;
    }
  }

  close(): void {
    // The garbage collector owns the chunks.
  }

  /** The last chunk that starts at or before `offset`. */
  #indexOf(offset: number): number {
    let low = 0;
    for (let high = this.#starts.length - 1; low < high;) {
      const middle = (low + high + 1) >> 1;
      if ((this.#starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}

export function openFile(file: ModelFile): Reader {
  if ('path' in file) return new LocalFile(file.path);
  checkUnchanged(file);
  return new ChunkReader(file.chunks);
}

/** The form that src/api/load_options.h takes. Reads go straight to their place in the wasm heap. */
export function toByteSource(reader: Reader, heap: Heap): object {
  return {
    size: reader.size,
    read(offset: number, length: number, { address }: Handle): void {
      reader.read(offset, heap.view('uint8').subarray(address, address + length));
    },
  };
}
