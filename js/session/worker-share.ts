import { hastenCollection } from '../runtime/collection.js';
import type { WorkerLink } from '../runtime/worker-link.js';
import { disposedError } from './engine.js';
import type { CancelWord, SessionOrder } from './orders.js';

/** A worker, as a session and its forks share it. Their runs take turns there, and it ends with the last of them. */
export class WorkerShare {
  readonly link: WorkerLink<SessionOrder>;
  /** The loaded session has the number 0. */
  readonly #sessions = new Set([0]);
  /** The worker's `CancelWord`, once it has sent one. */
  #cancelled: { memory: WebAssembly.Memory; word: Uint32Array } | undefined;
  /** The runs that the worker has not answered, oldest first, and whether each has been aborted. */
  readonly #unanswered = new Map<number, boolean>();
  #lastNumber = 0;

  constructor(link: WorkerLink<SessionOrder>) {
    this.link = link;
  }

  addSession(): number {
    this.#sessions.add(++this.#lastNumber);
    return this.#lastNumber;
  }

  dropSession(session: number): void {
    this.#sessions.delete(session);
    if (this.#sessions.size > 0) {
      this.link.tell({ kind: 'dispose', session });
      return;
    }
    this.link.close(disposedError());
    if (this.#cancelled) hastenCollection(this.#cancelled.memory);
  }

  addRun(): number {
    this.#unanswered.set(++this.#lastNumber, false);
    return this.#lastNumber;
  }

  dropRun(run: number): void {
    this.#unanswered.delete(run);
    this.#stopCurrentIfAborted();
  }

  abort(run: number): void {
    this.#unanswered.set(run, true);
    this.link.tell({ kind: 'abort', run });
    this.#stopCurrentIfAborted();
  }

  isAborted(run: number): boolean {
    return this.#unanswered.get(run) ?? false;
  }

  takeCancelWord({ memory, address }: CancelWord): void {
    this.#cancelled = { memory, word: new Uint32Array(memory.buffer, address, 1) };
    this.#stopCurrentIfAborted();
  }

  #stopCurrentIfAborted(): void {
    const [oldest] = this.#unanswered;
    if (oldest?.[1] && this.#cancelled) Atomics.store(this.#cancelled.word, 0, oldest[0]);
  }
}
