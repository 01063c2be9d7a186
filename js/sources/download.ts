import { LanewiseError, messageOf } from '../errors.js';
import { inBackground, realm } from '../runtime/host.js';

/** A connection that is silent for this long counts as dropped. */
const STALL_SECONDS = 30;
/** `kMaxModelBytes` of src/base/limits.h. */
const MAX_FILE_BYTES = 4000 * 2 ** 20;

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
): Promise<Uint8Array[]> {
  const { signal } = transfer;
  const reader = stream.getReader();
  const cancel = (): void => {
    reader.cancel().catch(() => undefined);
  };
  signal?.addEventListener('abort', cancel);
  const chunks: Uint8Array[] = [];
  let loaded = 0;
  try {
    for (;;) {
      if (Math.max(loaded, total ?? 0) > MAX_FILE_BYTES) {
        throw new LanewiseError(
          'LIMIT_EXCEEDED',
          `${file || 'the model'} is past the limit of ${MAX_FILE_BYTES} bytes.`,
        );
      }
      signal?.throwIfAborted();
      const { done, value } = await unlessStalled(reader.read());
      signal?.throwIfAborted();
      if (done) break;
      chunks.push(value);
      loaded += value.length;
      // Another origin may hide that the length is that of a compressed body.
      if (total !== undefined && loaded > total) total = undefined;
      reportProgress(transfer, { file, loaded, total });
    }
    if (total !== loaded) reportProgress(transfer, { file, loaded, total: loaded });
    return chunks;
  } catch (cause) {
    cancel();
    signal?.throwIfAborted();
    if (cause instanceof LanewiseError) throw cause;
    throw networkError(file, cause, `The connection dropped after ${loaded} bytes: try again.`);
  } finally {
    signal?.removeEventListener('abort', cancel);
  }
}
