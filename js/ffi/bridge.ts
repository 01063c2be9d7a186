import { DISPOSE } from '../dispose.js';
import type { TensorData } from '../element-types.js';
import { type ErrorCode, LanewiseError, messageOf, quote } from '../errors.js';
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

/** What bindings/convert.cpp calls. None of these may throw: the exception would skip the C++ handlers. */
export interface Helpers {
  copyIn(type: number, address: number, data: TensorData | number[]): void;
  copyText(address: number, bytes: string): void;
  copyOut(type: number, address: number, bytes: number): TensorData | undefined;
  makeTensor(type: number, address: number, bytes: number, dims: number, rank: number): Tensor | undefined;
  makeMap(keysAndValues: unknown[]): object;
  makeHandle(address: number): Handle;
  wrap(address: number, name: string, isFunction: boolean): object;
  /** Returns a tape of true and the result, or of false and the message of what was thrown. */
  invoke(callback: Callback, args: unknown[]): Tape;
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
  /** The library's own functions, which do not keep the instance alive. */
  readonly #builtIns = new Map<string, number>();
  #failure: LanewiseError | undefined;
  #thrownByCallback: { cause: unknown } | undefined;
  #crash: LanewiseError | undefined;
  #depth = 0;
  #isFindingBuiltIn = false;

  constructor(bindings: Bindings, heap: Heap, owner: BridgeOwner, cores: number, mayWait: boolean) {
    this.heap = heap;
    this.#bindings = bindings;
    this.#owner = owner;
    this.#builtIns.set('registry.get', bindings.initialize(this.#helpers(), cores, mayWait));
  }

  /** Calls a function of src/api. */
  call(name: string, ...args: unknown[]): unknown {
    return this.#callAt(this.#builtIns.get(name) ?? this.#findBuiltIn(name), name, args);
  }

  #findBuiltIn(name: string): number {
    this.#isFindingBuiltIn = true;
    try {
      const { address } = this.call('registry.get', name) as Handle;
      this.#builtIns.set(name, address);
      return address;
    } finally {
      this.#isFindingBuiltIn = false;
    }
  }

  #callAt(address: number, name: string, args: readonly unknown[]): unknown {
    if (this.#crash) throw this.#crash;
    if (this.#depth >= MAX_NESTING) {
      throw new LanewiseError('LIMIT_EXCEEDED', `calls into WebAssembly are nested more than ${MAX_NESTING} deep.`);
    }
    const writer = new TapeWriter(this);
    for (let i = 0; i < args.length; i++) writer.add(args[i], name, i + 1);

    let result: unknown;
    this.#depth++;
    try {
      result = this.#bindings.call(address, args.length, writer.finish());
    } catch (cause) {
      throw this.#crashWith(cause);
    } finally {
      this.#depth--;
    }
    const failure = this.#failure;
    this.#failure = this.#thrownByCallback = undefined;
    if (failure) throw failure;
    return result;
  }

  #crashWith(cause: unknown): LanewiseError {
    this.#owner.abandon();
    return (this.#crash ??= new LanewiseError(
      'INTERNAL',
      `the WebAssembly instance stopped (${messageOf(cause)}), and its sessions with it. Load the model again.`,
      { cause },
    ));
  }

  #helpers(): Helpers {
    const { heap } = this;
    return {
      copyIn: (type, address, data) => {
        heap.copyIn(type, address, data);
      },
      copyText: (address, bytes) => {
        heap.copyText(address, bytes);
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
      invoke: (callback, args) => this.#invoke(callback, args),
      fail: (code, message) => {
        const thrown = code === 'CALLBACK' ? this.#thrownByCallback : undefined;
        this.#failure = new LanewiseError(
          thrown?.cause instanceof LanewiseError ? thrown.cause.code : code,
          message,
          thrown,
        );
      },
    };
  }

  #failToAllocate(bytes: number, cause: unknown): void {
    this.#failure = new LanewiseError('OUT_OF_MEMORY', `JavaScript has no room for ${bytes} more bytes.`, { cause });
  }

  #invoke(callback: Callback, args: unknown[]): Tape {
    const { name } = callback;
    const record = (...values: unknown[]): Tape => {
      const writer = new TapeWriter(this);
      for (const value of values) writer.add(value, name, 0);
      return writer.finish();
    };
    try {
      if (this.#failure) throw this.#failure;
      return record(true, callback(...args));
    } catch (cause) {
      this.#thrownByCallback = { cause };
      const prefix =
        cause instanceof LanewiseError ? '' : `the JavaScript function ${name && `${quote(name)} `}threw: `;
      return record(false, (prefix + messageOf(cause)).replace(/\p{Surrogate}/gu, '\ufffd'));
    }
  }

  #wrap(address: number, name: string, isFunction: boolean): object {
    if (this.#isFindingBuiltIn) return new Handle(address);
    const wrapper = isFunction ? this.#wrapFunction(address, name) : new PackedObject(name);
    attachShare(wrapper, this.#share(address));
    return wrapper;
  }

  /** Apart from `#wrap`, so that the closure cannot keep the wrapper from being collected. */
  #share(address: number): Share {
    this.#owner.hold();
    const release = (): void => {
      if (!this.#crash) this.#bindings.release(address);
      this.#owner.release();
    };
    return { address, instance: this, release };
  }

  #wrapFunction(address: number, name: string): PackedFunction {
    const call = (...args: unknown[]): unknown => {
      if (!shareOf(call)?.release) throw new LanewiseError('DISPOSED', `function ${quote(name)} has been disposed of.`);
      return this.#callAt(address, name, args);
    };
    const dispose = (): void => {
      disposeOf(call);
    };
    return Object.assign(Object.defineProperty(call, 'name', { value: name }), { dispose, [DISPOSE]: dispose });
  }
}
