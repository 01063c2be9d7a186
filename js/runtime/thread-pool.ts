import { LanewiseError } from '../errors.js';
import type { Handle } from '../ffi/references.js';
import type { ThreadOrder } from '../worker/messages.js';
import { WorkerLink } from '../worker/worker-link.js';
import { coreCount } from './host.js';
import type { Instance } from './runtime.js';

const DEFAULT_THREADS = 4;
/** `kMaxThreads` of src/platform/thread_pool.h. */
const MAX_THREADS = 64;

export interface ThreadGrant {
  threads: number;
  /** Why there are fewer than were asked for. */
  threadsReason?: string | undefined;
}

/** The most threads that a session can get for its `threads` option. */
export function cappedThreads(requested: number | undefined): number {
  return Math.min(requested ?? DEFAULT_THREADS, coreCount(), MAX_THREADS);
}

/** Starts and stops the workers of src/platform/thread_pool.cpp, which then need nothing more from JavaScript. */
export class ThreadPool {
  readonly #instance: Promise<Instance>;
  readonly #mayHaveThreads: boolean;
  /** Each worker that has been started, until it is ready. */
  readonly #workers = new Map<WorkerLink, Promise<void>>();
  #lastIndex = 0;
  #serving = 0;

  constructor(instance: Promise<Instance>, mayHaveThreads: boolean) {
    this.#instance = instance;
    this.#mayHaveThreads = mayHaveThreads;
  }

  /** Resolves once the threads are ready. Workers that fail are an error only if a count was asked for. */
  async provide(requested: number | undefined): Promise<ThreadGrant> {
    const threads = cappedThreads(requested);
    // They start while the module is still being fetched.
    const failure = this.#mayHaveThreads ? this.#grow(threads - 1) : undefined;
    const { threadsObstacle } = await this.#instance;
    if (threadsObstacle) return { threads: 1, threadsReason: requested === 1 ? undefined : threadsObstacle };
    const error = await failure;
    if (error && requested) throw error;
    if (error) return { threads: Math.min(threads, 1 + this.#serving), threadsReason: error.message };
    const isCapped = requested !== undefined && threads < requested;
    return {
      threads,
      threadsReason: isCapped ? `${requested} threads were capped at the ${threads} cores` : undefined,
    };
  }

  stop(): void {
    for (const link of this.#workers.keys()) link.close(new LanewiseError('WORKER', 'the threads were stopped.'));
    this.#workers.clear();
  }

  /** Resolves to the first failure, if there is one. */
  async #grow(count: number): Promise<LanewiseError | undefined> {
    try {
      while (this.#workers.size < count) {
        const link = new WorkerLink('lanewise-thread.js');
        const ready = this.#enlist(link);
        this.#workers.set(link, ready);
        ready.catch((error: unknown) => {
          link.close(error as LanewiseError);
          this.#workers.delete(link);
        });
      }
      await Promise.all([...this.#workers.values()].slice(0, count));
      return undefined;
    } catch (error) {
      return error as LanewiseError;
    }
  }

  async #enlist(link: WorkerLink): Promise<void> {
    const [{ module, memory, bridge, threadsObstacle }] = await Promise.all([this.#instance, link.started]);
    if (threadsObstacle) throw new LanewiseError('WORKER', threadsObstacle);
    const { storage, stackTop } = bridge.call('platform.allocateThread') as Record<'storage' | 'stackTop', Handle>;
    // Indices are given out only now, so that a worker which never starts leaves no gap.
    const index = ++this.#lastIndex;
    const order: ThreadOrder = {
      kind: 'thread',
      module,
      memory,
      index,
      storage: storage.address,
      stackTop: stackTop.address,
    };
    await link.ask(order);
    this.#serving++;
  }
}
