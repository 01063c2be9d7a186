import { LanewiseError, noRoomError } from '../errors.js';
import { yieldIfOverdue } from '../time-slice.js';
import { LocalFile, type Reader } from './local-file.js';

export interface MemoryFile {
  /** Never joined: that would double the memory, and one array cannot hold every model. */
  chunks: Uint8Array[];
  /** Of all the chunks, when they arrived. */
  size: number;
  /** Whether the chunks are the library's own, and may be transferred or freed. */
  isOwned: boolean;
  /** What its server called it. */
  mediaType?: string | undefined;
}

/** A file that can be read without waiting, in a form that can be posted to a worker. */
export type ModelFile = { path: string } | MemoryFile;

export interface ModelFiles {
  model: ModelFile;
  params?: ModelFile | undefined;
  /** By `externalKey`. */
  external: Map<string, ModelFile>;
  /** Whether the model has a URL, beside which its weights files can be fetched. */
  hasUrl: boolean;
  /** How a load ended after it had freed parts of the files, so that they cannot be loaded again. */
  spent?: { error: unknown };
}

/** What an engine loads a model from. */
export interface ModelSupply {
  files: Promise<ModelFiles>;
  signal?: AbortSignal | undefined;
  /** Gets weights files from beside the model's URL, in the order of their locations. */
  fetchWeights(locations: string[]): Promise<ModelFile[]>;
}

/** The same for "./weights.bin" and "weights.bin". */
export function externalKey(location: string): string {
  return location.replace(/^(\.\/)+/, '');
}

/** Only a chunk that lies wholly within one tensor is freed early, so they are small beside a large model's tensors. */
export const CHUNK_BYTES = 2 ** 18;

type Resizable = ArrayBuffer & { resizable?: boolean; resize?(length: number): void };

/** Resizable where the engine can, since that memory goes back at once, without waiting for a collection. */
export function makeChunk(length: number): Uint8Array {
  const Resizable = ArrayBuffer as unknown as new (length: number, options: { maxByteLength: number }) => Resizable;
  try {
    // With no spare page, JavaScriptCore protects an empty range, which fails under qemu and aborts the process.
    return new Uint8Array(new Resizable(length, { maxByteLength: length + 65536 }), 0, length);
  } catch (cause) {
    throw noRoomError(length, cause);
  }
}

export function freeChunk(chunk: Uint8Array): void {
  const buffer = chunk.buffer as Resizable;
  if (buffer.resizable && chunk.length > 0) buffer.resize?.(0);
}

/** For a file that nothing will read again. */
export function freeFile(file: ModelFile): void {
  if ('chunks' in file && file.isOwned) file.chunks.splice(0).forEach(freeChunk);
}

export function listFiles({ model, params, external }: ModelFiles): ModelFile[] {
  return [model, ...(params ? [params] : []), ...external.values()];
}

function changedBytesError(): LanewiseError {
  const message =
    "the model's bytes were detached or resized while it loaded. Leave them alone until the load has ended.";
  return new LanewiseError('INVALID_ARGUMENT', message);
}

/** The caller's arrays are not copied, and a load waits several times before it reads them. */
function checkUnchanged({ chunks, size }: MemoryFile): void {
  if (chunks.reduce((sum, { length }) => sum + length, 0) !== size) throw changedBytesError();
}

class ChunkReader implements Reader {
  readonly size: number;
  readonly claim: Reader['claim'];
  readonly #chunks: Uint8Array[];
  /** Of each chunk, and last the size. */
  readonly #starts = [0];

  constructor({ chunks, size, isOwned }: MemoryFile) {
    this.size = size;
    this.#chunks = chunks;
    for (const [index, { length }] of chunks.entries()) this.#starts.push(this.#starts[index] + length);
    if (isOwned && chunks.length > 1) this.claim = this.#count.bind(this, new Int32Array(chunks.length));
  }

  read(offset: number, destination: Uint8Array): void {
    for (let index = this.#indexOf(offset), done = 0; done < destination.length; index++) {
      const chunk = this.#chunks.at(index);
      if (chunk?.length !== this.#starts[index + 1] - this.#starts[index]) {
        throw this.claim ? new LanewiseError('INTERNAL', 'a freed part of the model was read.') : changedBytesError();
      }
      const start = offset + done - this.#starts[index];
      const part = chunk.subarray(start, start + destination.length - done);
      destination.set(part, done);
      done += part.length;
    }
  }

  /** `claims` holds how many ranges touch each chunk. */
  #count(claims: Int32Array, offset: number, length: number, change: number): void {
    const [starts, end] = [this.#starts, offset + length];
    for (let index = this.#indexOf(offset); index < claims.length && starts[index] < end; index++) {
      if ((claims[index] += change) > 0 || starts[index] < offset || starts[index + 1] > end) continue;
      freeChunk(this.#chunks[index]);
      this.#chunks[index] = new Uint8Array(0);
    }
  }

  close(): void {
    // The chunks may be opened again.
  }

  /** The last chunk that starts at or before `offset`. */
  #indexOf(offset: number): number {
    let low = 0;
    for (let high = this.#chunks.length - 1; low < high;) {
      const middle = (low + high + 1) >> 1;
      if (this.#starts[middle] <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}

export function openFile(file: ModelFile): Reader {
  if ('path' in file) return new LocalFile(file.path);
  checkUnchanged(file);
  return new ChunkReader(file);
}

/** Replaces the caller's arrays by copies. */
export async function takeOwnership(file: MemoryFile): Promise<void> {
  if (file.isOwned) return;
  const reader = openFile(file);
  const chunks: Uint8Array[] = [];
  for (let offset = 0; offset < file.size; offset += CHUNK_BYTES) {
    await yieldIfOverdue();
    const chunk = makeChunk(Math.min(file.size - offset, CHUNK_BYTES));
    reader.read(offset, chunk);
    chunks.push(chunk);
  }
  Object.assign(file, { chunks, isOwned: true });
}
