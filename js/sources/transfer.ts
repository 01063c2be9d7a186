import { LanewiseError, messageOf } from '../errors.js';

export interface Progress {
  /** The file's URL or path; empty for bytes. */
  file: string;
  loaded: number;
  /** Undefined until the end if the server does not say. */
  total: number | undefined;
}

/** The part of the standard `fetch` that Lanewise uses. */
export type FetchFunction = (
  url: string,
  init: RequestInit & { headers: Record<string, string> },
) => Response | Promise<Response>;

/** What the files of one load share on their way in. */
export interface Transfer {
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
  fetch?: FetchFunction | undefined;
  /** The bytes of all its streams: those that have arrived, and those that are announced. */
  bytes: number;
}

export function reportProgress({ onProgress }: Transfer, progress: Progress): void {
  try {
    onProgress?.(progress);
  } catch (cause) {
    throw new LanewiseError('CALLBACK', `onProgress threw: ${messageOf(cause)}`, { cause });
  }
}

/** Runs `load` with a signal that follows all of `signals`, and that stops what is still under way if it fails. */
export async function withLinkedSignal<T>(
  signals: readonly (AbortSignal | undefined)[],
  load: (signal: AbortSignal | undefined) => Promise<T>,
): Promise<T> {
  for (const signal of signals) signal?.throwIfAborted();
  // A worklet has neither this class nor downloads.
  if (typeof AbortController === 'undefined') return load(signals[0]);
  const controller = new AbortController();
  const forward = (): void => {
    controller.abort(signals.find((signal) => signal?.aborted)?.reason);
  };
  for (const signal of signals) signal?.addEventListener('abort', forward);
  try {
    return await load(controller.signal);
  } catch (error) {
    controller.abort();
    throw error;
  } finally {
    for (const signal of signals) signal?.removeEventListener('abort', forward);
  }
}
