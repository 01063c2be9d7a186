import { LanewiseError, messageOf } from '../errors.js';
import { type Bindings, Bridge, type BridgeOwner } from '../ffi/bridge.js';
import { Heap } from '../ffi/heap.js';
import { Pausing } from '../ffi/pausing.js';
import { hastenCollection } from './collection.js';
import { createGlue } from './glue.js';
import { coreCount, hasTimers, inBackground, mayWait } from '../host.js';
import { type Instance, ThreadPool } from './thread-pool.js';
import { type LoadedWasm, loadWasm } from './wasm-loader.js';

/** Long enough that a program which loads one model after another keeps its instance and threads. */
const LINGER_MILLISECONDS = 500;

const registrations = new Map<string, unknown>();
let current: Runtime | undefined;

function instantiate({ module, memory }: LoadedWasm, heap: Heap, pausing: Pausing): Promise<Bindings> {
  return new Promise((resolve, reject) => {
    const instantiateWasm = (imports: WebAssembly.Imports, receive: (made: WebAssembly.Instance) => void): void => {
      WebAssembly.instantiate(module, { ...imports, env: { ...imports.env, ...pausing.imports, memory } })
        .then((instance) => {
          pausing.connect(instance);
          receive(instance);
        })
        .catch(reject);
    };
    createGlue({ wasmMemory: heap, instantiateWasm }).then(resolve, reject);
  });
}

/** A wasm instance and its threads. Dropping it is the only way to give its memory back, so holders are counted. */
export class Runtime implements BridgeOwner {
  readonly ready: Promise<Instance>;
  readonly pool: ThreadPool;
  #instance: Instance | undefined;
  #holders = 0;
  #cancelDrop: (() => void) | undefined;

  constructor() {
    const { mayHaveThreads, loaded } = loadWasm();
    this.ready = this.#start(loaded);
    this.pool = new ThreadPool(this.ready, mayHaveThreads);
    this.ready.catch(() => {
      this.abandon();
    });
  }

  async #start(loading: Promise<LoadedWasm>): Promise<Instance> {
    const loaded = await loading;
    const heap = new Heap(loaded.memory);
    const pausing = new Pausing();
    const bindings = await instantiate(loaded, heap, pausing).catch((cause: unknown) => {
      throw new LanewiseError('WASM_LOAD', `the wasm module did not start: ${messageOf(cause)}`, { cause });
    });
    const bridge = new Bridge(bindings, heap, pausing, this, coreCount(), mayWait());
    for (const [name, callback] of registrations) bridge.call('registry.set', name, callback, true);
    return (this.#instance = { ...loaded, bridge });
  }

  get isLost(): boolean {
    return this.#instance?.bridge.isLost ?? false;
  }

  hold(): void {
    this.#holders++;
    this.#cancelDrop?.();
    this.#cancelDrop = undefined;
  }

  release(): void {
    if (--this.#holders > 0) return;
    const drop = (): void => {
      this.abandon();
    };
    if (hasTimers() && current === this) this.#cancelDrop = inBackground(LINGER_MILLISECONDS, drop);
    else drop();
  }

  abandon(): void {
    if (current === this) current = undefined;
    this.pool.stop();
    if (this.#instance) hastenCollection(this.#instance.memory);
  }
}

/** This realm's runtime, made if there is none. The caller must release it. */
export function holdRuntime(): Runtime {
  // With JavaScript's stack full, the call that lost the instance could not say so.
  if (current?.isLost) current.abandon();
  current ??= new Runtime();
  current.hold();
  return current;
}

export async function withRuntime<T>(use: (bridge: Bridge, instance: Instance) => T): Promise<T> {
  const runtime = holdRuntime();
  try {
    const instance = await runtime.ready;
    return use(instance.bridge, instance);
  } finally {
    runtime.release();
  }
}

/** Has the next user get a new instance. Sessions keep the one that they have. */
export function retireRuntime(): void {
  const runtime = current;
  current = undefined;
  runtime?.hold();
  runtime?.release();
}

/** Has every later instance register `callback` too. */
export function keepRegistration(name: string, callback: unknown): void {
  registrations.set(name, callback);
}
