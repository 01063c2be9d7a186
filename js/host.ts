// What differs between Node, pages, workers and worklets. Nothing here runs on import.
import type * as Fs from 'node:fs';
import type * as Os from 'node:os';
import type * as Path from 'node:path';
import type * as Url from 'node:url';
import type * as Threads from 'node:worker_threads';

interface NodeModules {
  fs: typeof Fs;
  os: typeof Os;
  path: typeof Path;
  url: typeof Url;
  worker_threads: typeof Threads;
}

/** The globals that some realm lacks. */
export const realm = globalThis as Partial<typeof globalThis> & { importScripts?: unknown };

/** Bun and Deno count. Cloudflare's workerd has Node's globals too, but neither its files nor its threads. */
export function isNode(): boolean {
  return typeof realm.process?.getBuiltinModule === 'function' && realm.navigator?.userAgent !== 'Cloudflare-Workers';
}

/** Only for Node. An `import` of these would make bundlers for the web fail. */
export function nodeModule<Name extends keyof NodeModules>(name: Name): NodeModules[Name] {
  return globalThis.process.getBuiltinModule(name);
}

export function coreCount(): number {
  return isNode() ? nodeModule('os').availableParallelism() : (realm.navigator?.hardwareConcurrency ?? 1);
}

/** Whether this thread may block in `Atomics.wait`: a page's main thread may not. */
export function mayWait(): boolean {
  return isNode() || realm.importScripts !== undefined;
}

export function canStartWorkers(): boolean {
  return isNode() || realm.Worker !== undefined;
}

/** Older versions of Cloudflare's workerd have none, and free only what is disposed of. */
export function makeCollector<T>(cleanUp: (held: T) => void): FinalizationRegistry<T> | undefined {
  return realm.FinalizationRegistry && new FinalizationRegistry(cleanUp);
}

/** Worklets have no timers. */
export function hasTimers(): boolean {
  return realm.setTimeout !== undefined;
}

/** Calls `action` later, without keeping Node alive for it. Returns a function that cancels it. */
export function inBackground(milliseconds: number, action: () => void): () => void {
  const timer = setTimeout(action, milliseconds) as unknown as Partial<NodeJS.Timeout>;
  timer.unref?.();
  return () => {
    clearTimeout(timer as NodeJS.Timeout);
  };
}

/** Lets waiting events and messages be handled. A timer would be held back for 4 ms, or 1 s in a hidden tab. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => {
    if (isNode()) {
      globalThis.process.getBuiltinModule('timers').setImmediate(resolve);
      return;
    }
    // Older versions of Cloudflare's workerd have no channels.
    if (!realm.MessageChannel) {
      setTimeout(resolve);
      return;
    }
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}

/** One listener serves all who wait on a signal: adding one takes time in proportion to those that it has. */
const waiters = new WeakMap<AbortSignal, { actions: Set<() => void>; listener: () => void }>();

function callEach(actions: Set<() => void>): void {
  for (const action of actions) action();
}

/** Calls `action` if `signal` aborts. Returns a function that withdraws it. */
export function onAbort(signal: AbortSignal, action: () => void): () => void {
  const known = waiters.get(signal);
  const actions = known?.actions ?? new Set<() => void>();
  const listener = known?.listener ?? callEach.bind(undefined, actions);
  if (actions.size === 0) {
    waiters.set(signal, { actions, listener });
    signal.addEventListener('abort', listener);
  }
  actions.add(action);
  return () => {
    if (actions.delete(action) && actions.size === 0) signal.removeEventListener('abort', listener);
  };
}

/** Rejects as soon as `signal` aborts, whatever becomes of `work`. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      reject(signal.reason as Error);
    };
    if (signal.aborted) abort();
    void work.then(resolve, reject).finally(onAbort(signal, abort));
  });
}
