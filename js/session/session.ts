import { DISPOSE } from '../dispose.js';
import { LanewiseError } from '../errors.js';
import { findOperator } from '../operators.js';
import { readOptions } from '../options.js';
import type { ModelSource } from '../sources/resolve.js';
import { withSupply } from '../sources/supply.js';
import { Conversation, type Decoder, decoders } from './conversation.js';
import { disposedError, type Engine, type RunRequest, type RunResult } from './engine.js';
import { FeedReader, nameOutputs } from './feeds.js';
import { lenders } from './lender.js';
import { LocalEngine } from './local-engine.js';
import { LOAD_RULES, RUN_RULES, SYNC_RUN_RULES } from './rules.js';
import type {
  Feeds,
  LoadOptions,
  MemoryUse,
  ModelDescription,
  NodeProfile,
  Outputs,
  Port,
  RunOptions,
} from './types.js';
import { WorkerEngine } from './worker-engine.js';

/** A model that is ready to run. After any error it is as it was before the call. */
export class Session implements ModelDescription, Disposable {
  readonly format: ModelDescription['format'];
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  readonly metadata: Readonly<Record<string, string>>;
  readonly labels: readonly string[];
  readonly signatures: readonly string[];
  /** The count really in use. */
  readonly threads: number;
  /** Why that is fewer than were asked for, if it is. */
  readonly threadsReason: string | undefined;
  readonly #feeds: FeedReader;
  readonly #memoryLimit: number | undefined;
  readonly #decoder: Decoder;
  #engine: Engine | undefined;

  private constructor(engine: Engine | undefined, memoryLimit: number | undefined) {
    if (!engine?.description)
      throw new LanewiseError('INVALID_ARGUMENT', 'make a session with await Session.load(model).');
    const { description } = engine;
    this.format = description.format;
    this.inputs = description.inputs;
    this.outputs = description.outputs;
    this.metadata = description.metadata;
    this.labels = description.labels;
    this.signatures = description.signatures;
    this.threads = description.threads;
    this.threadsReason = description.threadsReason;
    this.#memoryLimit = memoryLimit;
    this.#feeds = new FeedReader(this.inputs, memoryLimit);
    this.#engine = engine;
    this.#decoder = {
      limits: description.tokenLimits ?? undefined,
      conversation: new Conversation(),
      run: async (feeds, request) => this.#name(await this.#start(feeds, request), request),
    };
    decoders.set(this, this.#decoder);
    if (engine.lender) lenders.set(this, engine.lender);
  }

  /** Loads an ONNX, TFLite or MXNet model. The format is recognised by content. */
  static async load(source: ModelSource, options?: LoadOptions): Promise<Session> {
    const checked = readOptions('Session.load', options, LOAD_RULES);
    const { externalData, cache, fetch, signal, onProgress, worker, ...settings } = checked;
    const engine = await withSupply<Engine>(source, { externalData, cache, fetch, signal, onProgress }, (supply) =>
      worker ? WorkerEngine.load(supply, settings) : LocalEngine.load(supply, settings, findOperator),
    );
    return new Session(engine, settings.memoryLimit);
  }

  /** Calls that overlap take turns. The outputs are the caller's own copies. */
  async run(feeds: Feeds, options?: RunOptions): Promise<Outputs> {
    const request = readOptions('run', options, RUN_RULES);
    const result = this.#direct(() => this.#start(feeds, request));
    return this.#name('outputs' in result ? result : await result, request);
  }

  /** For where nothing may be awaited, such as an AudioWorklet's `process`. */
  runSync(feeds: Feeds, options?: Pick<RunOptions, 'timeout' | 'observe' | 'outputs'>): Outputs {
    const request = readOptions('runSync', options, SYNC_RUN_RULES);
    return this.#name(
      this.#direct(() => this.#live().runSync(this.#feeds.read(feeds), request)),
      request,
    );
  }

  /** Runs once, and gives each node's time and kernel in place of the outputs. */
  async profile(feeds: Feeds, options?: RunOptions): Promise<NodeProfile[]> {
    const request = readOptions('profile', options, RUN_RULES);
    return (await this.#direct(() => this.#start(feeds, { ...request, profile: true }))).nodes ?? [];
  }

  memory(): MemoryUse {
    return this.#live().memory();
  }

  /** Puts all state back to its starting value, after the runs that have already been asked for. */
  reset(): void {
    this.#live().reset();
    this.#decoder.conversation = new Conversation();
  }

  /**
   * A session that shares this one's weights, and starts from a copy of its state as it is after the runs that have
   * already been asked for. Either may be disposed of first.
   */
  async fork(): Promise<Session> {
    const conversation = this.#decoder.conversation.copy();
    const fork = new Session(await this.#live().fork(), this.#memoryLimit);
    fork.#decoder.conversation = conversation;
    return fork;
  }

  /** Frees the session now, rather than when it is collected. Unfinished runs are rejected. */
  dispose(): void {
    this.#engine?.dispose();
    this.#engine = undefined;
  }

  [DISPOSE](): void {
    this.dispose();
  }

  #name({ outputs }: RunResult, { outputs: names }: RunRequest): Outputs {
    const ports = names?.map((name) => this.outputs[this.outputs.findIndex((port) => port.name === name)]);
    return nameOutputs(ports ?? this.outputs, outputs);
  }

  #live(): Engine {
    if (!this.#engine) throw disposedError();
    return this.#engine;
  }

  /** Tells the conversation of a run that is not its own, unless that fails and so changes nothing. */
  #direct<Result extends RunResult | Promise<RunResult>>(run: () => Result): Result {
    const { conversation } = this.#decoder;
    const result = run();
    conversation.directRuns++;
    if ('catch' in result) result.catch(() => conversation.directRuns--);
    return result;
  }

  #start(feeds: Feeds, request: RunRequest): RunResult | Promise<RunResult> {
    const engine = this.#live();
    const inputs = this.#feeds.read(feeds);
    // Last, because a getter of the feeds may be what aborts it.
    request.signal?.throwIfAborted();
    return engine.run(inputs, request);
  }
}
