import { LanewiseError } from '../errors.js';
import type { Bridge } from '../ffi/bridge.js';
import { BackendOptions } from '../ffi/plain-copy.js';
import type { PackedObject } from '../ffi/references.js';
import { nextTurn, unlessAborted } from '../host.js';
import { withFittingRuntime } from '../runtime/full-module.js';
import type { Runtime } from '../runtime/runtime.js';
import { cappedThreads, type ThreadGrant } from '../runtime/thread-pool.js';
import { withSources } from '../sources/external-data.js';
import type { ModelSupply } from '../sources/model-file.js';
import type { Tensor } from '../tensor.js';
import { isOverdue, takeSlice, yieldIfOverdue } from '../time-slice.js';
import {
  disposedError,
  type Engine,
  type Inputs,
  type RunRequest,
  type RunResult,
  type SessionDescription,
  type Settings,
  toDescription,
} from './engine.js';
import { type Lender, LENT, type LentPorts, type Loan } from './lender.js';
import { copyValue, type PackedValue } from './packed-values.js';
import { bypass, type Bypass, type PassedInputs } from './passed-inputs.js';
import type { MemoryUse, NodeProfile } from './types.js';

type TimedNode = Omit<NodeProfile, 'gflops' | 'ceilingShare'> & { ceiling: number };

function withRates({ ceiling, ...node }: TimedNode): NodeProfile {
  const perSecond = node.time > 0 ? (node.operations * 1000) / node.time : 0;
  return { ...node, gflops: perSecond / 1e9, ceilingShare: ceiling > 0 ? perSecond / ceiling : 0 };
}

function packOptions({ timeout, profile, observe, outputs, lastLogits, checkpoint }: RunRequest): object | null {
  if (!timeout && !profile && !observe && !outputs && !lastLogits) return null;
  // What the user's function returns need not be something that can be packed.
  const show =
    observe &&
    ((name: string, tensor: Tensor): void => {
      observe(name, tensor);
    });
  return { timeout, profile, observe: show, outputs, lastLogits, checkpoint };
}

/** A session on this thread. */
export class LocalEngine implements Engine {
  readonly description: SessionDescription;
  readonly hasState: boolean;
  readonly lender: Lender | undefined;
  readonly #bridge: Bridge;
  readonly #session: PackedObject;
  readonly #passed: PassedInputs;
  /** Settles when the last waiting or unfinished job has; undefined when there is none. */
  #queue: Promise<void> | undefined;
  #isInside = false;
  #isDisposed = false;

  private constructor(bridge: Bridge, session: PackedObject, grant: ThreadGrant) {
    this.#bridge = bridge;
    this.#session = session;
    const { hasState, passed, lentPorts, ...model } = bridge.call('session.describe', session) as {
      hasState: boolean;
      passed: [string, number][];
      lentPorts: LentPorts | null;
    };
    this.#passed = new Map(passed);
    this.hasState = hasState;
    this.lender = lentPorts
      ? {
          ...lentPorts,
          borrow: (caches) => void this.#call('session.borrow', caches),
          lend: () => this.#call('session.lend') as Loan[],
          read: ({ handle }) => bridge.call('loan.read', handle) as Tensor,
        }
      : undefined;
    this.description = { ...toDescription(model), ...grant };
  }

  static load(
    supply: ModelSupply,
    settings: Settings,
    findOperator: (name: string) => object | undefined,
  ): Promise<LocalEngine> {
    return withFittingRuntime((runtime) => LocalEngine.#loadIn(runtime, supply, settings, findOperator), supply.signal);
  }

  /** The files, the wasm module and the threads all arrive side by side. */
  static async #loadIn(
    runtime: Runtime,
    supply: ModelSupply,
    settings: Settings,
    findOperator: (name: string) => object | undefined,
  ): Promise<LocalEngine> {
    let session: PackedObject | undefined;
    try {
      const granted = runtime.pool.provide(settings.threads);
      granted.catch(() => undefined);
      const [files, instance] = await unlessAborted(Promise.all([supply.files, runtime.ready]), supply.signal);
      const { bridge } = instance;
      const threads = instance.threadsObstacle ? 1 : cappedThreads(settings.threads);
      const options = {
        ...settings,
        state: (settings.state as unknown) === LENT ? 'lent' : settings.state,
        backendOptions: new BackendOptions(settings.backendOptions),
        threads,
        threadsMayRest: settings.threads === undefined,
        findOperator,
      };
      session = await withSources(
        files,
        bridge.heap,
        supply,
        ({ model, ...others }) =>
          bridge.callWithPauses(supply.signal, 'session.create', model, {
            ...options,
            ...others,
          }) as Promise<PackedObject>,
      );
      return new LocalEngine(bridge, session, await unlessAborted(granted, supply.signal));
    } catch (error) {
      session?.dispose();
      throw error;
    }
  }

  run(inputs: Inputs, request: RunRequest): RunResult | Promise<RunResult> {
    this.#checkEntry();
    const { signal } = request;
    if (!this.#queue && !signal) return this.runSync(inputs, request);
    if (!this.#queue && !isOverdue()) return this.#enqueue(() => this.#runInSlices(inputs, request));
    // The caller may change its arrays before the run's turn comes.
    const copies = inputs.map((input) => input && copyValue(input));
    let begin: () => void;
    const begun = new Promise<void>((resolve) => (begin = resolve));
    const result = this.#enqueue(async () => {
      if (!signal?.aborted) await yieldIfOverdue();
      begin();
      return this.#runInSlices(copies, request);
    });
    // Once it has begun, only the run itself knows whether an abort came before the state moved on.
    return unlessAborted(begun, signal).then(() => result);
  }

  runSync(inputs: Inputs, request: RunRequest): RunResult {
    if (this.#queue)
      throw new LanewiseError('BUSY', 'runSync cannot start before earlier runs have ended. Await them.');
    const around = this.#bypass(inputs, request);
    const outputs = this.#call('session.run', around?.sent ?? inputs, packOptions(request)) as PackedValue[];
    return this.#finish(around?.complete(outputs) ?? outputs, request);
  }

  memory(): MemoryUse {
    return this.#bridge.call('session.memory', this.#session) as MemoryUse;
  }

  /** Ends a run that `defersState`. */
  settle(isAccepted: boolean): void {
    if (this.hasState) this.#call(isAccepted ? 'session.advance' : 'session.cancel');
  }

  reset(): void {
    this.#checkEntry();
    if (this.#queue)
      this.#enqueue(() => Promise.resolve().then(() => this.#call('session.reset'))).catch(() => undefined);
    else this.#call('session.reset');
  }

  async fork(): Promise<LocalEngine> {
    this.#checkEntry();
    const { threads, threadsReason } = this.description;
    const copy = (): LocalEngine =>
      new LocalEngine(this.#bridge, this.#call('session.fork') as PackedObject, { threads, threadsReason });
    return this.#queue ? this.#enqueue(() => Promise.resolve().then(copy)) : copy();
  }

  dispose(): void {
    this.#isDisposed = true;
    // A call that is under way holds the session, and fails as soon as the callback that got here returns.
    this.#session.dispose();
  }

  #bypass(inputs: Inputs, { outputs }: RunRequest): Bypass | undefined {
    if (this.#passed.size === 0) return undefined;
    return bypass(this.#passed, inputs, outputs ?? this.description.outputs.map(({ name }) => name));
  }

  #checkEntry(): void {
    if (this.#isDisposed) throw disposedError();
    if (this.#isInside) {
      throw new LanewiseError(
        'BUSY',
        'the session was called from one of its own callbacks. Use another session there.',
      );
    }
  }

  #call(name: string, ...args: unknown[]): unknown {
    this.#checkEntry();
    this.#isInside = true;
    try {
      return this.#bridge.call(name, this.#session, ...args);
    } finally {
      this.#isInside = false;
    }
  }

  #enqueue<T>(job: () => Promise<T>): Promise<T> {
    const result = this.#queue ? this.#queue.then(job) : job();
    const leave = (): void => {
      if (this.#queue === end) this.#queue = undefined;
    };
    const end = result.then(leave, leave);
    this.#queue = end;
    return result;
  }

  async #runInSlices(inputs: Inputs, request: RunRequest): Promise<RunResult> {
    const { signal } = request;
    signal?.throwIfAborted();
    const around = this.#bypass(inputs, request);
    this.#call('session.start', around?.sent ?? inputs, packOptions(request));
    // The first wait lets a caller who aborts at once do so before any state changes.
    await Promise.resolve();
    for (let hasWaited = false; !signal?.aborted; hasWaited = true) {
      const slice = takeSlice(hasWaited);
      const outputs = this.#call('session.resume', signal ? slice : 0) as PackedValue[] | null;
      // One of the run's own callbacks may have aborted it.
      if (outputs && !signal?.aborted) return this.#finish(around?.complete(outputs) ?? outputs, request);
      if (!outputs) await nextTurn();
    }
    this.#call('session.cancel');
    throw signal.reason;
  }

  #finish(outputs: PackedValue[], { profile, defersState }: RunRequest): RunResult {
    const nodes = profile ? (this.#call('session.profile') as TimedNode[]).map(withRates) : undefined;
    // Last, so that a run whose outputs found no room leaves the state as it was.
    if (!defersState) this.settle(true);
    return { outputs, nodes };
  }
}
