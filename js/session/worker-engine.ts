import { codeOf, LanewiseError, messageOf } from '../errors.js';
import { registeredOperatorNames } from '../operators.js';
import { hastenCollection } from '../runtime/collection.js';
import { makeCollector, onAbort, unlessAborted } from '../host.js';
import { compileFullWasm, loadWasm } from '../runtime/wasm-loader.js';
import { checkUnchanged, listFiles, type ModelFile, type ModelSupply } from '../sources/model-file.js';
import { copyData, copyOf, type Tensor } from '../tensor.js';
import type { CancelWord, LoadOrder, LoadReply, Observation, RunOrder, RunReply, SessionOrder } from './orders.js';
import { locateScript, WorkerLink } from '../runtime/worker-link.js';
import {
  disposedError,
  type Engine,
  type Inputs,
  type RunRequest,
  type RunResult,
  type SessionDescription,
  type Settings,
} from './engine.js';
import { type AnyTensor, buffersOf, mapTensors, reviveValue } from './packed-values.js';
import type { MemoryUse } from './types.js';

const collector = makeCollector((link: WorkerLink) => {
  link.close(disposedError());
});

function isTransferable({ buffer, byteLength }: ArrayBufferView): boolean {
  return buffer.byteLength === byteLength && byteLength > 0 && buffer[Symbol.toStringTag] === 'ArrayBuffer';
}

/** Makes the chunks fit to be transferred, and returns their buffers. */
function claimBuffers(file: ModelFile): ArrayBufferLike[] {
  if ('path' in file) return [];
  checkUnchanged(file);
  file.chunks = file.chunks.map((chunk) =>
    file.isOwned && isTransferable(chunk) ? chunk : (copyData('uint8', chunk) as Uint8Array),
  );
  return file.chunks.map(({ buffer }) => buffer);
}

/** A session in a worker of its own, which ends with it. js/worker/session-host.ts is the other side. */
export class WorkerEngine implements Engine {
  readonly description: SessionDescription;
  readonly #link: WorkerLink<SessionOrder>;
  /** The worker's `CancelWord`, once it has sent one. */
  #cancelled: { memory: WebAssembly.Memory; word: Uint32Array } | undefined;
  /** The runs that the worker has not answered, oldest first, and whether each has been aborted. */
  readonly #unanswered = new Map<number, boolean>();
  readonly #hasState: boolean;
  #lastRun = 0;
  #memory: MemoryUse;

  private constructor(link: WorkerLink<SessionOrder>, { description, hasState, memory }: LoadReply) {
    this.#link = link;
    this.description = description;
    this.#hasState = hasState;
    this.#memory = memory;
    collector?.register(this, link, this);
  }

  static async load(supply: ModelSupply, settings: Settings): Promise<WorkerEngine> {
    const link = new WorkerLink<SessionOrder>('lanewise-worker.js');
    try {
      const parts = Promise.all([supply.files, loadWasm().loaded, link.started]);
      const [files, loaded] = await unlessAborted(parts, supply.signal);
      const { module, threadsObstacle } = loaded;
      const order: LoadOrder = {
        kind: 'load',
        module,
        threadsObstacle,
        threadUrl: locateScript('lanewise-thread.js'),
        files,
        settings,
        operatorNames: registeredOperatorNames(),
      };
      const sendWeights = async (locations: string[]): Promise<void> => {
        const weights = await supply.fetchWeights(locations);
        link.tell({ kind: 'weights', files: weights }, weights.flatMap(claimBuffers));
      };
      const sendFullModule = async (): Promise<void> => {
        link.tell({ kind: 'module', module: await compileFullWasm(loaded).catch(messageOf) });
      };
      const reply = new Promise((resolve, reject) => {
        const onEvent = (need: unknown): void =>
          void (need === 'module' ? sendFullModule() : sendWeights(need as string[])).catch(reject);
        link.ask(order, listFiles(files).flatMap(claimBuffers), onEvent).then(resolve, reject);
      });
      return new WorkerEngine(link, (await unlessAborted(reply, supply.signal)) as LoadReply);
    } catch (error) {
      link.close(disposedError());
      throw error;
    }
  }

  async run(inputs: Inputs, { signal, timeout, profile, observe, transfer }: RunRequest): Promise<RunResult> {
    const run = ++this.#lastRun;
    const abort = (): void => {
      this.#abort(run);
    };
    const claim = (tensor: AnyTensor): AnyTensor =>
      transfer && ArrayBuffer.isView(tensor.data) && isTransferable(tensor.data) ? tensor : copyOf(tensor);
    const sent = inputs.map((input) => input && mapTensors(input, claim));
    const order: RunOrder = {
      kind: 'run',
      run,
      inputs: sent,
      timeout,
      profile,
      observe: !!observe,
      mayAbort: !!signal || !!observe,
    };
    const buffers = buffersOf(sent);
    this.#unanswered.set(run, false);
    const stopListening = signal && onAbort(signal, abort);
    let failure: LanewiseError | undefined;
    const onEvent = (event: Observation | CancelWord): void => {
      if ('address' in event) {
        this.#cancelled = { memory: event.memory, word: new Uint32Array(event.memory.buffer, event.address, 1) };
        this.#stopCurrentIfAborted();
      } else if (!this.#unanswered.get(run)) {
        try {
          observe?.(event.name, reviveValue(event.tensor) as Tensor);
        } catch (cause) {
          failure = new LanewiseError(codeOf(cause) ?? 'CALLBACK', `observe threw: ${messageOf(cause)}`, { cause });
          abort();
        }
      }
    };
    const answered = this.#link.ask(order, buffers, onEvent as (event: unknown) => void).finally(() => {
      stopListening?.();
      this.#unanswered.delete(run);
      this.#stopCurrentIfAborted();
      if (failure) throw failure;
    });
    let result: RunResult | undefined;
    try {
      const { outputs, nodes, memory } = (await unlessAborted(answered, signal)) as RunReply;
      this.#memory = memory;
      return (result = { outputs: outputs.map(reviveValue), nodes });
    } finally {
      if (this.#hasState && order.mayAbort) this.#link.tell({ kind: result ? 'accept' : 'abort', run });
    }
  }

  runSync(): never {
    throw new LanewiseError(
      'UNSUPPORTED',
      'a session in a worker has no runSync. Use run, or load it without worker: true.',
    );
  }

  memory(): MemoryUse {
    return { ...this.#memory };
  }

  reset(): void {
    this.#link.tell({ kind: 'reset' });
  }

  dispose(): void {
    // The link keeps its error, whose stack trace keeps this engine.
    collector?.unregister(this);
    this.#link.close(disposedError());
    if (this.#cancelled) hastenCollection(this.#cancelled.memory);
  }

  #abort(run: number): void {
    this.#unanswered.set(run, true);
    this.#link.tell({ kind: 'abort', run });
    this.#stopCurrentIfAborted();
  }

  #stopCurrentIfAborted(): void {
    const [oldest] = this.#unanswered;
    if (oldest?.[1] && this.#cancelled) Atomics.store(this.#cancelled.word, 0, oldest[0]);
  }
}
