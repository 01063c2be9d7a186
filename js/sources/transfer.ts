import { realm } from '../runtime/host.js';
import type { Transfer } from './download.js';

/** Runs `load`, and stops the downloads that are still under way if it fails. */
export async function withTransfer<T>(given: Transfer, load: (transfer: Transfer) => Promise<T>): Promise<T> {
  const { signal, onProgress } = given;
  signal?.throwIfAborted();
  // A worklet has neither this class nor downloads.
  if (!realm.AbortController) return load(given);
  const controller = new AbortController();
  const forward = (): void => {
    controller.abort(signal?.reason);
  };
  signal?.addEventListener('abort', forward);
  try {
    return await load({ signal: controller.signal, onProgress });
  } catch (error) {
    controller.abort();
    throw error;
  } finally {
    signal?.removeEventListener('abort', forward);
  }
}
