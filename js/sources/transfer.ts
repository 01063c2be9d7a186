import { realm } from '../host.js';
import type { Transfer } from './download.js';

/** Runs `load`, and stops the downloads that are still under way if it fails. */
export async function withTransfer<T>(
  given: Omit<Transfer, 'bytes'>,
  load: (transfer: Transfer) => Promise<T>,
): Promise<T> {
  const { signal, onProgress } = given;
  signal?.throwIfAborted();
  // A worklet has neither this class nor downloads.
  if (!realm.AbortController) return load({ signal, onProgress, bytes: 0 });
  const controller = new AbortController();
  const forward = (): void => {
    controller.abort(signal?.reason);
  };
  signal?.addEventListener('abort', forward);
  try {
    return await load({ signal: controller.signal, onProgress, bytes: 0 });
  } catch (error) {
    controller.abort();
    throw error;
  } finally {
    signal?.removeEventListener('abort', forward);
  }
}
