// JavaScript Promise Integration, by which a long call into wasm returns to the event loop midway. bindings/module.cpp
// is the other side.
import { isNode, realm } from '../host.js';
import { isOverdue, yieldIfOverdue } from '../time-slice.js';

interface PromiseIntegration {
  Suspending?: new (pause: () => Promise<boolean>) => WebAssembly.ImportValue;
  promising?: (entry: unknown) => () => Promise<void>;
}

/** For one wasm instance. Its calls take turns, because all keep their frames on the one C stack. */
export class Pausing {
  /** To put over the glue's. */
  readonly imports: WebAssembly.ModuleImports = {};
  #runDeferred: (() => Promise<void>) | undefined;
  #mayGoOn: (() => boolean) | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor() {
    const { Suspending } = (realm.WebAssembly ?? {}) as PromiseIntegration;
    // Nobody waits for the event loop of a browser's worker, and a worklet has none.
    if (!Suspending || !(realm.document ?? isNode())) return;
    this.imports.lanewise_is_pause_due = isOverdue;
    this.imports.lanewise_pause = new Suspending(() => yieldIfOverdue().then(() => this.#mayGoOn?.() ?? false));
  }

  get isPossible(): boolean {
    return this.#runDeferred !== undefined;
  }

  connect({ exports }: WebAssembly.Instance): void {
    if (!('lanewise_pause' in this.imports)) return;
    this.#runDeferred = (WebAssembly as PromiseIntegration).promising?.(exports.lanewise_run_deferred);
  }

  /** When its turn comes, `call` defers a call and awaits `runDeferred`. `mayGoOn` is asked after each pause. */
  enqueue<T>(mayGoOn: () => boolean, call: (runDeferred: () => Promise<void> | undefined) => Promise<T>): Promise<T> {
    const result = this.#queue.then(yieldIfOverdue).then(() => {
      this.#mayGoOn = mayGoOn;
      return call(() => this.#runDeferred?.());
    });
    const leave = (): void => {
      this.#mayGoOn = undefined;
    };
    this.#queue = result.then(leave, leave);
    return result;
  }
}
