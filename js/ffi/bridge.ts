import { DISPOSE } from '../dispose.js';
import type { ElementType, TensorData } from '../element-types.js';
import { codeOf, type ErrorCode, LanewiseError, messageOf, noRoomError, quote } from '../errors.js';
import { Tensor } from '../tensor.js';
import type { Heap } from './heap.js';
import type { Pausing } from './pausing.js';
import { BackendOptions, BareArray, Callback, Copier } from './plain-copy.js';
import {
  attachReference,
  disposeOf,
  Handle,
  type PackedFunction,
  PackedObject,
  Reference,
  referenceOf,
} from './references.js';

/** Calls within calls. Each may load a deeply nested model, and the engine's stack holds only some fifty of those. */
const MAX_CALL_DEPTH = 16;

type AnyFunction = (...args: unknown[]) => unknown;

/** The classes by which bindings/ tells values apart. */
const CLASSES = { Tensor, BareArray, Handle, Reference, Callback, BackendOptions };

/** What bindings/ calls. An exception would skip the C++ handlers, so only a lost instance gets one. */
export interface Helpers extends Readonly<typeof CLASSES> {
  copyIn(tensor: Tensor, address: number, bytes: number): boolean;
  copyOut(type: ElementType, address: number, bytes: number): TensorData | undefined;
  makeTensor(type: ElementType, address: number, bytes: number, dims: number, rank: number): Tensor | undefined;
  wrap(address: number, name: string, isFunction: boolean): object;
  /** Returns a plain copy of the result in an array, or else the message of what was thrown. */
  invoke(callbackAndArguments: unknown[]): [unknown] | string;
  fail(code: ErrorCode, message: string): void;
}

/** What bindings/module.cpp exports. */
export interface Bindings {
  initialize(helpers: Helpers, cores: number, mayWait: boolean): number;
  call(address: number, count: number, args: unknown[]): unknown;
  defer(address: number, count: number, args: unknown[], finish: (result: unknown) => void): void;
  release(address: number): void;
}

/** The instance's owner, which is told what keeps it alive. */
export interface BridgeOwner {
  hold(): void;
  release(): void;
  /** The instance has trapped, and cannot be used again. */
  abandon(): void;
}

/** Packed calls into one wasm instance. */
export class Bridge {
  readonly heap: Heap;
  readonly #bindings: Bindings;
  readonly #pausing: Pausing;
  readonly #owner: BridgeOwner;
  /** The library's own functions, which do not keep the instance alive, and which no registration replaces. */
  readonly #builtIns = new Map<string, number>();
  /** The arguments of the innermost call that is under way. */
  #innermost: Copier | undefined;
  #depth = 0;
  #failure: LanewiseError | undefined;
  #thrownByCallback: { cause: unknown } | undefined;
  /** What came out through the wasm frames, if anything has. */
  #trap: { cause: unknown } | undefined;
  #isFindingBuiltIns = true;

  constructor(bindings: Bindings, heap: Heap, pausing: Pausing, owner: BridgeOwner, cores: number, mayWait: boolean) {
    this.heap = heap;
    this.#bindings = bindings;
    this.#pausing = pausing;
    this.#owner = owner;
    const get = bindings.initialize(this.#helpers(), cores, mayWait);
    const find = (name: string): number => (this.#callAt(get, name, [name]) as Handle).address;
    for (const name of this.#callAt(find('registry.names'), '', []) as string[]) this.#builtIns.set(name, find(name));
    this.#isFindingBuiltIns = false;
  }

  get isLost(): boolean {
    return this.#trap !== undefined;
  }

  /** Calls a function of src/api. */
  call(name: string, ...args: unknown[]): unknown {
    return this.#callAt(this.#addressOf(name), name, args);
  }

  /** The same, but where the engine can, the call returns to the event loop every so often, and hears an abort there. */
  async callWithPauses(signal: AbortSignal | undefined, name: string, ...args: unknown[]): Promise<unknown> {
    if (!this.#pausing.isPossible) return this.call(name, ...args);
    const mayGoOn = (): boolean => {
      if (this.#trap) throw this.#trap.cause;
      return !signal?.aborted;
    };
    return this.#pausing.enqueue(mayGoOn, async (runDeferred) => {
      signal?.throwIfAborted();
      const copier = new Copier(this);
      const copies = args.map((value, i) => copier.copy(value, name, i + 1));
      const outcome: { result?: unknown; failure?: LanewiseError | undefined } = {};
      // Called before any other call can start, and take the failure for its own.
      const finish = (result: unknown): void => {
        Object.assign(outcome, { result, failure: this.#takeFailure() });
      };
      try {
        if (!this.#trap) this.#bindings.defer(this.#addressOf(name), copies.length, copies, finish);
        if (!this.#trap) await runDeferred();
      } catch (cause) {
        this.#trap ??= { cause };
      }
      if (this.#trap) throw this.#lose(this.#trap);
      if (!outcome.failure) return outcome.result;
      signal?.throwIfAborted();
      throw outcome.failure;
    });
  }

  #addressOf(name: string): number {
    const address = this.#builtIns.get(name);
    if (!address) throw new LanewiseError('INTERNAL', `no function is named ${quote(name)}.`);
    return address;
  }

  #takeFailure(): LanewiseError | undefined {
    const failure = this.#failure;
    this.#failure = this.#thrownByCallback = undefined;
    return failure;
  }

  #callAt(address: number, name: string, args: readonly unknown[], callee?: Reference): unknown {
    if (this.#depth >= MAX_CALL_DEPTH) {
      throw new LanewiseError('LIMIT_EXCEEDED', `calls into WebAssembly are nested more than ${MAX_CALL_DEPTH} deep.`);
    }
    const copier = new Copier(this);
    if (callee) copier.use(callee);
    const copies = args.map((value, i) => copier.copy(value, name, i + 1));
    copier.checkReferences();

    let result: unknown;
    const outer = this.#innermost;
    this.#innermost = copier;
    this.#depth++;
    try {
      if (!this.#trap) result = this.#bindings.call(address, copies.length, copies);
    } catch (cause) {
      // No function is called here: the cause may be that JavaScript's stack is full.
      this.#trap ??= { cause };
    }
    this.#depth--;
    this.#innermost = outer;
    if (this.#trap) throw this.#lose(this.#trap);
    const failure = this.#takeFailure();
    if (failure) throw failure;
    return result;
  }

  #lose(trap: { cause: unknown }): LanewiseError {
    this.#owner.abandon();
    if (this.#failure?.code === 'WORKER') return this.#failure;
    const message = `the WebAssembly instance stopped (${messageOf(trap.cause)}), and its sessions with it. Load the model again.`;
    return new LanewiseError('INTERNAL', message, trap);
  }

  #helpers(): Helpers {
    const { heap } = this;
    return {
      ...CLASSES,
      copyIn: (tensor, address, bytes) => {
        try {
          return heap.copyIn(tensor, address, bytes);
        } catch {
          return false;
        }
      },
      copyOut: (type, address, bytes) => {
        try {
          return heap.copyOut(type, address, bytes);
        } catch (cause) {
          this.#failToAllocate(bytes, cause);
          return undefined;
        }
      },
      makeTensor: (type, address, bytes, dims, rank) => {
        try {
          return heap.readTensor(type, address, bytes, dims, rank);
        } catch (cause) {
          this.#failToAllocate(bytes, cause);
          return undefined;
        }
      },
      wrap: (address, name, isFunction) => this.#wrap(address, name, isFunction),
      // Emptied, because Embind keeps its last arguments, and a callback may lead to a whole model's bytes.
      invoke: (parts) => this.#invoke(parts.shift() as AnyFunction, parts.splice(0)),
      fail: (code, message) => {
        const thrown = code === 'CALLBACK' ? this.#thrownByCallback : undefined;
        this.#failure = new LanewiseError(codeOf(thrown?.cause) ?? code, message, thrown);
      },
    };
  }

  #failToAllocate(bytes: number, cause: unknown): void {
    this.#failure = noRoomError(bytes, cause);
  }

  #invoke(callback: AnyFunction, args: unknown[]): [unknown] | string {
    let name = '';
    let outcome: [unknown] | string;
    try {
      if (this.#failure) throw this.#failure;
      name = String(callback.name);
      const copier = new Copier(this);
      outcome = [copier.copy(callback(...args), name, 0)];
      copier.checkReferences();
      // A run whose session is gone must not go on: it may be an endless loop.
      this.#innermost?.checkReferences();
    } catch (cause) {
      this.#thrownByCallback = { cause };
      const prefix = codeOf(cause) ? '' : `the JavaScript function ${name && `${quote(name)} `}threw: `;
      outcome = (prefix + messageOf(cause)).replace(/\p{Surrogate}/gu, '\ufffd');
    }
    // A call that the callback made has trapped, perhaps with the allocator's lock held, so no more C++ may run.
    if (this.#trap) throw this.#trap.cause;
    return outcome;
  }

  #wrap(address: number, name: string, isFunction: boolean): object {
    if (this.#isFindingBuiltIns) return new Handle(address);
    const wrapper = isFunction ? this.#wrapFunction(address, name) : new PackedObject(name);
    attachReference(wrapper, this.#refer(address));
    return wrapper;
  }

  /** Apart from `#wrap`, so that the closure cannot keep the wrapper from being collected. */
  #refer(address: number): Reference {
    this.#owner.hold();
    const release = (): void => {
      try {
        if (!this.#trap) this.#bindings.release(address);
      } catch (cause) {
        this.#trap = { cause };
      }
      this.#owner.release();
    };
    return new Reference(address, this, release);
  }

  #wrapFunction(address: number, name: string): PackedFunction {
    const call = (...args: unknown[]): unknown => {
      const reference = referenceOf(call);
      if (!reference?.release) throw new LanewiseError('DISPOSED', `function ${quote(name)} has been disposed of.`);
      return this.#callAt(address, name, args, reference);
    };
    const dispose = (): void => {
      disposeOf(call);
    };
    return Object.assign(Object.defineProperty(call, 'name', { value: name }), { dispose, [DISPOSE]: dispose });
  }
}
