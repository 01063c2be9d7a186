import { classOf, codeOf, LanewiseError, messageOf, show } from '../errors.js';
import { inBackground, realm } from '../host.js';

/** A connection that is silent for this long counts as dropped. */
const STALL_SECONDS = 30;
/** `kMaxModelBytes` of src/base/limits.h. */
const MAX_MODEL_BYTES = 4000 * 2 ** 20;

export interface Progress {
  /** The file's URL or path; empty for bytes. */
  file: string;
  loaded: number;
  /** Undefined until the end if the server does not say. */
  total: number | undefined;
}

export interface Transfer {
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
  /** The bytes of all of one load's streams: those that have arrived, and those that are announced. */
  bytes: number;
}

/** Streams are held in memory until the import, so they are refused as soon as they cannot all fit a session. */
function expectBytes(transfer: Transfer, bytes: number, file: string): void {
  if ((transfer.bytes += bytes) <= MAX_MODEL_BYTES) return;
  throw new LanewiseError(
    'LIMIT_EXCEEDED',
    `${file || 'a file'} brings the model to ${transfer.bytes} bytes, past the limit of ${MAX_MODEL_BYTES}. ` +
      'Use a smaller or a quantized model.',
  );
}

export function reportProgress({ onProgress }: Transfer, progress: Progress): void {
  try {
    onProgress?.(progress);
  } catch (cause) {
    throw new LanewiseError('CALLBACK', `onProgress threw: ${messageOf(cause)}`, { cause });
  }
}

function networkError(url: string, cause: unknown, cure: string): LanewiseError {
  const name = url.length > 500 ? `${url.slice(0, 500)}...` : url || 'the model';
  return new LanewiseError('NETWORK', `could not download ${name}: ${messageOf(cause)}. ${cure}`, { cause });
}

function unlessStalled<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const cancel = inBackground(STALL_SECONDS * 1000, () => {
      reject(new Error(`the server sent nothing for ${STALL_SECONDS} seconds`));
    });
    void work.then(resolve, reject).finally(cancel);
  });
}

export function absoluteUrl(location: string): string {
  try {
    return new URL(location, realm.document?.baseURI ?? realm.location?.href).href;
  } catch (cause) {
    throw networkError(location, cause, 'Give an absolute URL, or in a worklet the bytes.');
  }
}

export function checkStatus(response: Response, url: string): void {
  if (response.ok) return;
  response.body?.cancel().catch(() => undefined);
  const status = new Error(`the server answered HTTP ${response.status} ${response.statusText}`.trim());
  throw networkError(url, status, 'Check the URL, and that the file is deployed.');
}

/** A response with a good status, whose body is still to come. */
export async function request(url: string, signal?: AbortSignal): Promise<Response> {
  let response: Response;
  try {
    response = await unlessStalled(fetch(url, { signal: signal ?? null }));
  } catch (cause) {
    signal?.throwIfAborted();
    throw networkError(url, cause, 'Check the connection, and that another origin allows the request (CORS).');
  }
  checkStatus(response, url);
  return response;
}

/** Reads a body to its end. `total` is only for the progress reports and the size limit. */
export async function readStream(
  stream: ReadableStream<Uint8Array>,
  file: string,
  total: number | undefined,
  transfer: Transfer,
): Promise<{ chunks: Uint8Array[]; size: number }> {
  const { signal } = transfer;
  const reader = stream.getReader();
  const cancel = (): void => {
    reader.cancel().catch(() => undefined);
  };
  signal?.addEventListener('abort', cancel);
  const chunks: Uint8Array[] = [];
  let loaded = 0;
  let expected = 0;
  try {
    for (;;) {
      const known = Math.max(loaded, total ?? 0);
      expectBytes(transfer, known - expected, file);
      expected = known;
      signal?.throwIfAborted();
      const { done, value } = await unlessStalled(reader.read());
      signal?.throwIfAborted();
      if (done) break;
      if (classOf(value) !== 'Uint8Array') {
        throw new LanewiseError('INVALID_ARGUMENT', `a model's stream must give Uint8Arrays, but gave ${show(value)}.`);
      }
      chunks.push(value);
      loaded += value.length;
      // Another origin may hide that the length is that of a compressed body.
      if (total !== undefined && loaded > total) total = undefined;
      reportProgress(transfer, { file, loaded, total });
    }
    if (total !== loaded) reportProgress(transfer, { file, loaded, total: loaded });
    return { chunks, size: loaded };
  } catch (cause) {
    cancel();
    signal?.throwIfAborted();
    if (codeOf(cause)) throw cause;
    throw networkError(file, cause, `The connection dropped after ${loaded} bytes: try again.`);
  } finally {
    signal?.removeEventListener('abort', cancel);
  }
}
