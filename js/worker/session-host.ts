import { LanewiseError, quote } from '../errors.js';
import type { Handle } from '../ffi/references.js';
import { setConfiguration } from '../runtime/assets.js';
import { withRuntime } from '../runtime/runtime.js';
import { disposedError } from '../session/engine.js';
import { LocalEngine } from '../session/local-engine.js';
import { freeFile, listFiles, type ModelFile } from '../sources/model-file.js';
import { buffersOf } from '../session/packed-values.js';
import type { Tensor } from '../tensor.js';
import type { Answer } from '../runtime/worker-messages.js';
import type {
  CancelWord,
  ForkOrder,
  LoadOrder,
  LoadReply,
  ModuleOrder,
  RunOrder,
  RunReply,
  WeightsOrder,
} from '../session/orders.js';

/** The worker's side of js/session/worker-engine.ts. */
export class SessionHost {
  /** The loaded session and its forks, by their numbers. */
  readonly #engines = new Map<number, LocalEngine>();
  /** `Cancellation::running` of src/platform/thread_pool.h. */
  readonly #running: Uint32Array | undefined;
  /** Sent only once it is needed: whoever has the memory keeps it from being freed when this worker ends. */
  #unsentWord: CancelWord | undefined;
  /** For each run that may still be aborted, what takes the caller's decision. */
  readonly #undecided = new Map<number, (isAccepted: boolean) => void>();
  #queue: Promise<unknown> = Promise.resolve();

  private constructor(engine: LocalEngine, words: CancelWord | undefined) {
    this.#engines.set(0, engine);
    this.#running = words && new Uint32Array(words.memory.buffer, words.address, 1);
    this.#unsentWord = words && { ...words, address: words.address + Uint32Array.BYTES_PER_ELEMENT };
  }

  static async load(
    order: LoadOrder,
    answer: Answer,
    nextDelivery: () => Promise<WeightsOrder | ModuleOrder>,
  ): Promise<SessionHost> {
    const fetchFullModule = async (): Promise<WebAssembly.Module> => {
      answer.event('module');
      const { module } = (await nextDelivery()) as ModuleOrder;
      if (typeof module === 'string') throw new LanewiseError('WASM_LOAD', module);
      return module;
    };
    setConfiguration({
      wasm: (name) => (name.includes('full') ? fetchFullModule() : order.module),
      workers: () => order.threadUrl,
    });
    const refuseOperator = (name: string): undefined => {
      if (!order.operatorNames.includes(name)) return;
      throw new LanewiseError(
        'UNSUPPORTED_OPERATOR',
        `the operator ${quote(name)} comes from registerOperator, and a function cannot follow a session into a ` +
          'worker. Load it without worker: true, or register the operator and load the model in a worker of your own.',
      );
    };
    const fetchWeights = async (locations: string[]): Promise<ModelFile[]> => {
      answer.event(locations);
      return ((await nextDelivery()) as WeightsOrder).files;
    };
    const supply = { files: Promise.resolve(order.files), fetchWeights };
    const engine = await LocalEngine.load(supply, order.settings, refuseOperator);
    listFiles(order.files).forEach(freeFile);
    const words = await withRuntime((bridge, { memory, threadsObstacle }) =>
      threadsObstacle ? undefined : { memory, address: (bridge.call('platform.cancellation') as Handle).address },
    );
    const { description } = engine;
    const reply: LoadReply = {
      description: {
        ...description,
        threadsReason: description.threadsReason && (order.threadsObstacle ?? description.threadsReason),
      },
      hasState: engine.hasState,
      memory: engine.memory(),
    };
    answer.reply(reply);
    return new SessionHost(engine, words);
  }

  async run({ session, run, inputs, request, observe, mayAbort }: RunOrder, answer: Answer): Promise<void> {
    const controller = mayAbort ? new AbortController() : undefined;
    const accepted = new Promise<boolean>((resolve) => {
      if (!controller) return resolve(true);
      this.#undecided.set(run, (isAccepted) => {
        if (!isAccepted) controller.abort();
        resolve(isAccepted);
      });
    });
    if (controller && this.#unsentWord) {
      answer.event(this.#unsentWord);
      this.#unsentWord = undefined;
    }
    const show = (name: string, tensor: Tensor): void => {
      answer.event({ name, tensor });
    };
    await this.#enqueue(async () => {
      try {
        controller?.signal.throwIfAborted();
        if (this.#running) Atomics.store(this.#running, 0, run);
        const engine = this.#engineOf(session);
        const local = { signal: controller?.signal, observe: observe ? show : undefined, defersState: true };
        const result = await engine.run(inputs, { ...request, ...local });
        const reply: RunReply = { ...result, memory: engine.memory() };
        answer.reply(reply, buffersOf(result.outputs));
        if (engine.hasState) engine.settle(await accepted);
      } finally {
        this.#undecided.delete(run);
      }
    });
  }

  decide(run: number, isAccepted: boolean): void {
    this.#undecided.get(run)?.(isAccepted);
  }

  async reset(session: number): Promise<void> {
    await this.#enqueue(() => {
      if (this.#running) Atomics.store(this.#running, 0, 0);
      this.#engines.get(session)?.reset();
    });
  }

  async fork({ session, fork }: ForkOrder, answer: Answer): Promise<void> {
    await this.#enqueue(async () => {
      const engine = await this.#engineOf(session).fork();
      this.#engines.set(fork, engine);
      answer.reply(engine.memory());
    });
  }

  async dispose(session: number): Promise<void> {
    await this.#enqueue(() => {
      this.#engines.get(session)?.dispose();
      this.#engines.delete(session);
    });
  }

  #engineOf(session: number): LocalEngine {
    const engine = this.#engines.get(session);
    if (!engine) throw disposedError();
    return engine;
  }

  /** Keeps `#running` true to the run that has the engine. */
  #enqueue(job: () => Promise<void> | void): Promise<void> {
    const result = this.#queue.then(job);
    this.#queue = result.catch(() => undefined);
    return result;
  }
}
