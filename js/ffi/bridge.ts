import { DISPOSE } from '../dispose.js';
import type { TensorData } from '../element-types.js';
import { codeOf, type ErrorCode, LanewiseError, messageOf, noRoomError, quote } from '../errors.js';
import type { Tensor } from '../tensor.js';
import type { Heap } from './heap.js';
import {
  attachShare,
  disposeOf,
  Handle,
  type PackedFunction,
  PackedObject,
  type Share,
  shareOf,
} from './references.js';
import { MAX_NESTING, type Tape, TapeWriter } from './tape.js';

type Callback = (...args: unknown[]) => unknown;

/** What bindings/convert.cpp calls. An exception would skip the C++ handlers, so only a lost instance gets one. */
export interface Helpers {
  copyIn(type: number, address: number, bytes: number, data: TensorData | number[]): boolean;
  copyText(address: number, bytes: string): void;
  readText(address: number, length: number): string;
  copyOut(type: number, address: number, bytes: number): TensorData | undefined;
  makeTensor(type: number, address: number, bytes: number, dims: number, rank: number): Tensor | undefined;
  makeMap(keysAndValues: unknown[]): object;
  makeHandle(address: number): Handle;
  wrap(address: number, name: string, isFunction: boolean): object;
  /** Returns a tape of true and the result, or of false and the message of what was thrown. */
  invoke(callbackAndArguments: unknown[]): Tape;
  fail(code: ErrorCode, message: string): void;
}

/** What bindings/module.cpp exports. */
export interface Bindings {
  initialize(helpers: Helpers, cores: number, mayWait: boolean): number;
  call(address: number, count: number, tape: Tape): unknown;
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
  readonly #owner: BridgeOwner;
  /** The library's own functions, which do not keep the instance alive, and which no registration replaces. */
  readonly #builtIns = new Map<string, number>();
  /** The arguments of the innermost call that is under way. */
  #innermost: TapeWriter | undefined;
  #depth = 0;
  #failure: LanewiseError | undefined;
  #thrownByCallback: { cause: unknown } | undefined;
  /** What came out through the wasm frames, if anything has. */
  #trap: { cause: unknown } | undefined;
  #isFindingBuiltIns = true;

  constructor(bindings: Bindings, heap: Heap, owner: BridgeOwner, cores: number, mayWait: boolean) {
    this.heap = heap;
    this.#bindings = bindings;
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
    const address = this.#builtIns.get(name);
    if (!address) throw new LanewiseError('INTERNAL', `no function is named ${quote(name)}.`);
    return this.#callAt(address, name, args);
  }

  #callAt(address: number, name: string, args: readonly unknown[], callee?: Share): unknown {
    if (this.#depth >= MAX_NESTING) {
      throw new LanewiseError('LIMIT_EXCEEDED', `calls into WebAssembly are nested more than ${MAX_NESTING} deep.`);
    }
    const writer = new TapeWriter(this);
    if (callee) writer.use(callee);
    for (let i = 0; i < args.length; i++) writer.add(args[i], name, i + 1);
    const tape = writer.finish();

    let result: unknown;
    const outer = this.#innermost;
    this.#innermost = writer;
    this.#depth++;
    try {
      if (!this.#trap) result = this.#bindings.call(address, args.length, tape);
    } catch (cause) {
      // No function is called here: the cause may be that JavaScript's stack is full.
      this.#trap ??= { cause };
    }
    this.#depth--;
    this.#innermost = outer;
    if (this.#trap) throw this.#lose(this.#trap);
    const failure = this.#failure;
    this.#failure = this.#thrownByCallback = undefined;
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
      copyIn: (type, address, bytes, data) => {
        try {
          return heap.copyIn(type, address, bytes, data);
        } catch {
          return false;
        }
      },
      copyText: (address, bytes) => {
        heap.copyText(address, bytes);
      },
      readText: (address, length) => {
        try {
          return heap.readText(address, length);
        } catch (cause) {
          this.#failToAllocate(length, cause);
          return '';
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
      makeMap: (flat) =>
        Object.fromEntries(Array.from({ length: flat.length / 2 }, (_, i) => [flat[2 * i] as string, flat[2 * i + 1]])),
      makeHandle: (address) => new Handle(address),
      wrap: (address, name, isFunction) => this.#wrap(address, name, isFunction),
      // Emptied, because Embind keeps its last arguments, and a callback may lead to a whole model's bytes.
      invoke: (parts) => this.#invoke(parts.shift() as Callback, parts.splice(0)),
      fail: (code, message) => {
        const thrown = code === 'CALLBACK' ? this.#thrownByCallback : undefined;
        this.#failure = new LanewiseError(codeOf(thrown?.cause) ?? code, message, thrown);
      },
    };
  }

  #failToAllocate(bytes: number, cause: unknown): void {
    this.#failure = noRoomError(bytes, cause);
  }

  #invoke(callback: Callback, args: unknown[]): Tape {
    let name = '';
    const record = (...values: unknown[]): Tape => {
      const writer = new TapeWriter(this);
      for (const value of values) writer.add(value, name, 0);
      return writer.finish();
    };
    let outcome: Tape;
    try {
      if (this.#failure) throw this.#failure;
      name = String(callback.name);
      outcome = record(true, callback(...args));
      // A run whose session is gone must not go on: it may be an endless loop.
      this.#innermost?.checkShares();
    } catch (cause) {
      this.#thrownByCallback = { cause };
      const prefix = codeOf(cause) ? '' : `the JavaScript function ${name && `${quote(name)} `}threw: `;
      outcome = record(false, (prefix + messageOf(cause)).replace(/\p{Surrogate}/gu, '\ufffd'));
    }
    // A call that the callback made has trapped, perhaps with the allocator's lock held, so no more C++ may run.
    if (this.#trap) throw this.#trap.cause;
    return outcome;
  }

  #wrap(address: number, name: string, isFunction: boolean): object {
    if (this.#isFindingBuiltIns) return new Handle(address);
    const wrapper = isFunction ? this.#wrapFunction(address, name) : new PackedObject(name);
    attachShare(wrapper, this.#share(address));
    return wrapper;
  }

  /** Apart from `#wrap`, so that the closure cannot keep the wrapper from being collected. */
  #share(address: number): Share {
    this.#owner.hold();
    const release = (): void => {
      try {
        if (!this.#trap) this.#bindings.release(address);
      } catch (cause) {
        this.#trap = { cause };
      }
      this.#owner.release();
    };
    return { address, instance: this, release };
  }

  #wrapFunction(address: number, name: string): PackedFunction {
    const call = (...args: unknown[]): unknown => {
      const share = shareOf(call);
      if (!share?.release) throw new LanewiseError('DISPOSED', `function ${quote(name)} has been disposed of.`);
      return this.#callAt(address, name, args, share);
    };
    const dispose = (): void => {
      disposeOf(call);
    };
    return Object.assign(Object.defineProperty(call, 'name', { value: name }), { dispose, [DISPOSE]: dispose });
  }
}
