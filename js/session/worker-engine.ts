import { codeOf, LanewiseError, messageOf } from '../errors.js';
import { registeredOperatorNames } from '../operators.js';
import { makeCollector, onAbort, unlessAborted } from '../host.js';
import { compileFullWasm, loadWasm } from '../runtime/wasm-loader.js';
import { listFiles, type ModelFile, type ModelSupply, takeOwnership } from '../sources/model-file.js';
import { copyOf, type Tensor } from '../tensor.js';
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
import { WorkerShare } from './worker-share.js';

const collector = makeCollector(([share, session]: [WorkerShare, number]) => {
  share.dropSession(session);
});

function isTransferable({ buffer, byteLength }: ArrayBufferView): boolean {
  return buffer.byteLength === byteLength && byteLength > 0 && buffer[Symbol.toStringTag] === 'ArrayBuffer';
}

/** Makes the files' chunks fit to be transferred, and returns their buffers. */
async function claimBuffers(files: ModelFile[]): Promise<ArrayBufferLike[]> {
  const inMemory = files.filter((file) => 'chunks' in file);
  for (const file of inMemory) await takeOwnership(file);
  return inMemory.flatMap(({ chunks }) => chunks.map(({ buffer }) => buffer));
}

/** A session in a worker that only its forks share. js/worker/session-host.ts is the other side. */
export class WorkerEngine implements Engine {
  readonly description: SessionDescription;
  readonly #share: WorkerShare;
  readonly #session: number;
  readonly #disposal = new AbortController();
  readonly #hasState: boolean;
  #memory: MemoryUse;

  private constructor(share: WorkerShare, session: number, { description, hasState, memory }: LoadReply) {
    this.#share = share;
    this.#session = session;
    this.description = description;
    this.#hasState = hasState;
    this.#memory = memory;
    collector?.register(this, [share, session], this);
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
      const buffers = await unlessAborted(claimBuffers(listFiles(files)), supply.signal);
      const sendWeights = async (locations: string[]): Promise<void> => {
        const weights = await supply.fetchWeights(locations);
        link.tell({ kind: 'weights', files: weights }, await claimBuffers(weights));
      };
      const sendFullModule = async (): Promise<void> => {
        link.tell({ kind: 'module', module: await compileFullWasm(loaded).catch(messageOf) });
      };
      const reply = new Promise((resolve, reject) => {
        const onEvent = (need: unknown): void =>
          void (need === 'module' ? sendFullModule() : sendWeights(need as string[])).catch(reject);
        link.ask(order, buffers, onEvent).then(resolve, reject);
      });
      return new WorkerEngine(new WorkerShare(link), 0, (await unlessAborted(reply, supply.signal)) as LoadReply);
    } catch (error) {
      link.close(disposedError());
      throw error;
    }
  }

  async run(inputs: Inputs, { signal, observe, transfer, ...request }: RunRequest): Promise<RunResult> {
    const share = this.#share;
    const claim = (tensor: AnyTensor): AnyTensor =>
      transfer && ArrayBuffer.isView(tensor.data) && isTransferable(tensor.data) ? tensor : copyOf(tensor);
    const sent = inputs.map((input) => input && mapTensors(input, claim));
    const run = share.addRun();
    const abort = (): void => {
      share.abort(run);
    };
    const order: RunOrder = {
      kind: 'run',
      session: this.#session,
      run,
      inputs: sent,
      request,
      observe: !!observe,
      mayAbort: !!signal || !!observe,
    };
    const buffers = buffersOf(sent);
    const stopListening = [signal, this.#disposal.signal].map((each) => each && onAbort(each, abort));
    let failure: LanewiseError | undefined;
    const onEvent = (event: Observation | CancelWord): void => {
      if ('address' in event) {
        share.takeCancelWord(event);
      } else if (!share.isAborted(run)) {
        try {
          observe?.(event.name, reviveValue(event.tensor) as Tensor);
        } catch (cause) {
          failure = new LanewiseError(codeOf(cause) ?? 'CALLBACK', `observe threw: ${messageOf(cause)}`, { cause });
          abort();
        }
      }
    };
    const answered = share.link.ask(order, buffers, onEvent as (event: unknown) => void).finally(() => {
      for (const stop of stopListening) stop?.();
      share.dropRun(run);
      if (failure) throw failure;
    });
    let result: RunResult | undefined;
    try {
      const { outputs, nodes, memory } = (await unlessAborted(this.#unlessDisposed(answered), signal)) as RunReply;
      this.#memory = memory;
      return (result = { outputs: outputs.map(reviveValue), nodes });
    } finally {
      if (this.#hasState && order.mayAbort) share.link.tell({ kind: result ? 'accept' : 'abort', run });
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
    this.#share.link.tell({ kind: 'reset', session: this.#session });
  }

  async fork(): Promise<WorkerEngine> {
    const share = this.#share;
    const fork = share.addSession();
    try {
      const memory = await this.#unlessDisposed(share.link.ask({ kind: 'fork', session: this.#session, fork }));
      return new WorkerEngine(share, fork, {
        description: this.description,
        hasState: this.#hasState,
        memory: memory as MemoryUse,
      });
    } catch (error) {
      share.dropSession(fork);
      throw error;
    }
  }

  dispose(): void {
    // The link keeps its error, whose stack trace keeps this engine.
    collector?.unregister(this);
    this.#disposal.abort(disposedError());
    this.#share.dropSession(this.#session);
  }

  #unlessDisposed<T>(work: Promise<T>): Promise<T> {
    return unlessAborted(work, this.#disposal.signal);
  }
}
