import { LanewiseError } from '../errors.js';
import type { Bridge } from '../ffi/bridge.js';
import type { Handle } from '../ffi/references.js';
import type { ThreadOrder } from './worker-messages.js';
import { WorkerLink } from './worker-link.js';
import { coreCount } from '../host.js';
import type { LoadedWasm } from './wasm-loader.js';
import { cpuQuota } from './cpu-quota.js';

const DEFAULT_THREADS = 4;
/** `kMaxThreads` of src/platform/thread_pool.h. */
const MAX_THREADS = 64;

/** A started wasm instance. */
export interface Instance extends LoadedWasm {
  bridge: Bridge;
}

export interface ThreadGrant {
  threads: number;
  /** Why there are fewer than were asked for. */
  threadsReason?: string | undefined;
}

interface Seat {
  link: WorkerLink;
  storage: Handle;
  stackTop: Handle;
}

/** The most threads that a session can get for its `threads` option. */
export function cappedThreads(requested: number | undefined): number {
  // Threads beyond a quota use it up early in each period, and the whole process then stands still.
  const wanted = requested ?? Math.max(1, Math.min(DEFAULT_THREADS, Math.floor(cpuQuota())));
  return Math.min(wanted, coreCount(), MAX_THREADS);
}

/** Starts and stops the workers of src/platform/thread_pool.cpp, which then need nothing more from JavaScript. */
export class ThreadPool {
  readonly #instance: Promise<Instance>;
  readonly #mayHaveThreads: boolean;
  /** Each worker that has been started, and when it is ready. */
  readonly #workers = new Map<WorkerLink, Promise<void>>();
  /** By thread index, from 1. A worker that has ended leaves its seat to the next, as a stack is never freed. */
  readonly #seats: Seat[] = [];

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
    const serving = this.#seats.filter(({ link }) => !link.isClosed).length;
    if (error) return { threads: Math.min(threads, 1 + serving), threadsReason: error.message };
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
      for (const link of this.#workers.keys()) if (link.isClosed) this.#workers.delete(link);
      while (this.#workers.size < count) {
        const link = new WorkerLink('lanewise-thread.js');
        const ready = this.#enlist(link);
        this.#workers.set(link, ready);
        ready.catch((error: unknown) => {
          link.close(error as LanewiseError);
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
    // Seats are given out only now, so that a worker which never starts leaves no gap.
    let seat = this.#seats.find((taken) => taken.link.isClosed);
    if (seat) seat.link = link;
    else this.#seats.push((seat = { link, ...(bridge.call('platform.allocateThread') as Omit<Seat, 'link'>) }));
    const order: ThreadOrder = {
      kind: 'thread',
      module,
      memory,
      index: this.#seats.indexOf(seat) + 1,
      storage: seat.storage.address,
      stackTop: seat.stackTop.address,
    };
    await link.askQuickly(order);
  }
}
