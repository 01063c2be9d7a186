// The usual wasm module lacks what few models need. This is how such a model gets the full one.
import { codeOf, LanewiseError, messageOf } from '../errors.js';
import { unlessAborted } from '../host.js';
import { holdRuntime, retireRuntime, type Runtime } from './runtime.js';
import type { Instance } from './thread-pool.js';
import { type LoadedWasm, switchToFullWasm } from './wasm-loader.js';

/** The loads that are under way in `withReferenceKernels`. */
let settling = 0;

/** Has the next user get an instance of the full module. */
export async function useFullModule(loaded: LoadedWasm): Promise<void> {
  if (!loaded.isFull && (await switchToFullWasm(loaded))) retireRuntime();
}

async function withHeldRuntime<T>(use: (runtime: Runtime) => Promise<T>): Promise<T> {
  const runtime = holdRuntime();
  try {
    return await use(runtime);
  } finally {
    runtime.release();
  }
}

/** A model that wanted the full module only to be faster still runs without it. */
async function withReferenceKernels<T>({ bridge }: Instance, load: () => Promise<T>): Promise<T> {
  const settle = (change: number): unknown =>
    bridge.call('backends.settleForReferenceKernels', (settling += change) > 0);
  settle(1);
  try {
    return await load();
  } finally {
    settle(-1);
  }
}

/**
 * Calls `load`, and calls it again with the full module if the usual one lacks a part that the model needs.
 * `load` must leave the model's files as they were when it fails for that reason.
 */
export function withFittingRuntime<T>(
  load: (runtime: Runtime) => Promise<T>,
  signal: AbortSignal | undefined,
): Promise<T> {
  return withHeldRuntime(async (runtime) => {
    try {
      return await load(runtime);
    } catch (error) {
      if (codeOf(error) !== 'UNSUPPORTED_OPERATOR') throw error;
      const instance = await runtime.ready;
      if (instance.isFull) throw error;
      const switched = useFullModule(instance).catch((cause: unknown) => ({ cause }));
      const failure = await unlessAborted(switched, signal);
      if (!failure) return withHeldRuntime(load);
      return await withReferenceKernels(instance, () => load(runtime)).catch((lack: unknown) => {
        if (codeOf(lack) !== 'UNSUPPORTED_OPERATOR') throw lack;
        const message = `${messageOf(lack)} The full module may have what is missing, but Lanewise ${messageOf(failure.cause)}`;
        throw new LanewiseError('UNSUPPORTED_OPERATOR', message, failure);
      });
    }
  });
}
