import { classOf, codeOf, LanewiseError, show } from '../errors.js';
import { yieldIfOverdue } from '../time-slice.js';
import { CHUNK_BYTES, freeChunk, makeChunk, type MemoryFile } from './model-file.js';
import { DownloadError, unlessStalled } from './request.js';
import { reportProgress, type Transfer } from './transfer.js';

/** `kMaxModelBytes` of src/base/limits.h. */
const MAX_MODEL_BYTES = 4000 * 2 ** 20;
/** No network gives so much at once. Such a piece is in memory anyway, and a copy would double it. */
const KEPT_PIECE_BYTES = 2 ** 25;
const BLOB_SLICE_BYTES = 2 ** 20;

/** As much of a stream's reader as is used. jsdom has no streams. */
interface ChunkSource {
  read(): Promise<{ done: true; value?: unknown } | { done: false; value: Uint8Array }>;
  cancel(): Promise<void>;
}

/** jsdom's Blob can be read only by a FileReader. */
function bufferOf(blob: Blob): Promise<ArrayBuffer> {
  if ((blob as Partial<Blob>).arrayBuffer) return blob.arrayBuffer();
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as ArrayBuffer);
    reader.onerror = () => reject(reader.error ?? new Error('it cannot be read'));
    reader.readAsArrayBuffer(blob);
  });
}

type Detachable = ArrayBuffer & { transfer?(length: number): ArrayBuffer };

/** Such a stream, as a download is, takes each piece's buffer from its source, so that only the reader has it. */
function isByteStream(stream: ReadableStream<Uint8Array>): boolean {
  try {
    stream.getReader({ mode: 'byob' }).releaseLock();
    return true;
  } catch {
    return false;
  }
}

/** One file on its way into memory. */
export class Intake {
  loaded = 0;
  /** Only for the progress reports and the size limit. */
  total: number | undefined;
  readonly #name: string;
  readonly #transfer: Transfer;
  #chunks: Uint8Array[] = [];
  /** The unused end of the last chunk. */
  #room = 0;
  #counted = 0;
  #isOwned = true;

  constructor(name: string, total: number | undefined, transfer: Transfer) {
    this.#name = name;
    this.total = total;
    this.#transfer = transfer;
  }

  /** Adds all that `stream` gives. After a failure, what has arrived stays. */
  async read(stream: ReadableStream<Uint8Array> | null): Promise<void> {
    if (!stream) return;
    const ownsPieces = isByteStream(stream);
    await this.#drain(stream.getReader(), ownsPieces);
  }

  async #drain(reader: ChunkSource, ownsPieces: boolean): Promise<void> {
    const { signal } = this.#transfer;
    const cancel = (): void => {
      reader.cancel().catch(() => undefined);
    };
    signal?.addEventListener('abort', cancel);
    try {
      for (this.#count(0); ;) {
        await yieldIfOverdue();
        signal?.throwIfAborted();
        const { done, value } = await unlessStalled(reader.read());
        signal?.throwIfAborted();
        if (done) return;
        this.#add(value);
        // Left to the garbage collector, copied pieces can add up to half of the model.
        if (ownsPieces && value.length < KEPT_PIECE_BYTES) (value.buffer as Detachable).transfer?.(0);
      }
    } catch (cause) {
      cancel();
      signal?.throwIfAborted();
      if (codeOf(cause)) throw cause;
      throw new DownloadError(this.#name, cause, `The connection dropped after ${this.loaded} bytes: try again.`);
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
  }

  /** In slices, since a Blob's own stream may give a copy of all of it at once. */
  readBlob(blob: Blob): Promise<void> {
    let offset = 0;
    const read: ChunkSource['read'] = async () =>
      offset >= blob.size
        ? { done: true }
        : { done: false, value: new Uint8Array(await bufferOf(blob.slice(offset, (offset += BLOB_SLICE_BYTES)))) };
    return this.#drain({ read, cancel: () => Promise.resolve() }, true);
  }

  finish(): MemoryFile {
    const { loaded } = this;
    this.#trim();
    if (this.total !== loaded) reportProgress(this.#transfer, { file: this.#name, loaded, total: loaded });
    return { chunks: this.#chunks, size: loaded, isOwned: this.#isOwned };
  }

  /** Forgets what has arrived. */
  clear(): void {
    if (this.#isOwned) this.#chunks.forEach(freeChunk);
    this.#chunks = [];
    this.#transfer.bytes -= this.#counted;
    this.loaded = this.#room = this.#counted = 0;
  }

  /** Streams are held in memory until the import, so they are refused as soon as they cannot all fit a session. */
  #count(arriving: number): void {
    const known = Math.max(this.loaded + arriving, this.total ?? 0);
    const bytes = (this.#transfer.bytes += known - this.#counted);
    this.#counted = known;
    if (bytes <= MAX_MODEL_BYTES) return;
    throw new LanewiseError(
      'LIMIT_EXCEEDED',
      `${this.#name.slice(0, 500) || 'a file'} brings the model to ${bytes} bytes, past the limit of ` +
        `${MAX_MODEL_BYTES}. Use a smaller or a quantized model.`,
    );
  }

  #add(piece: Uint8Array): void {
    if (classOf(piece) !== 'Uint8Array') {
      throw new LanewiseError('INVALID_ARGUMENT', `a model's stream must give Uint8Arrays, but gave ${show(piece)}.`);
    }
    this.#count(piece.length);
    if (piece.length < KEPT_PIECE_BYTES) this.#copy(piece);
    else {
      this.#trim();
      this.#chunks.push(piece);
      this.#isOwned = false;
    }
    this.loaded += piece.length;
    // Another origin may hide that the length is that of a compressed body.
    if (this.total !== undefined && this.loaded > this.total) this.total = undefined;
    reportProgress(this.#transfer, { file: this.#name, loaded: this.loaded, total: this.total });
  }

  #copy(piece: Uint8Array): void {
    for (let done = 0; done < piece.length;) {
      if (this.#room === 0) this.#chunks.push(makeChunk((this.#room = CHUNK_BYTES)));
      const part = piece.subarray(done, done + this.#room);
      this.#chunks[this.#chunks.length - 1].set(part, CHUNK_BYTES - this.#room);
      this.#room -= part.length;
      done += part.length;
    }
  }

  #trim(): void {
    const last = this.#room > 0 && this.#chunks.pop();
    if (!last) return;
    this.#chunks.push(last.slice(0, -this.#room));
    freeChunk(last);
    this.#room = 0;
  }
}
