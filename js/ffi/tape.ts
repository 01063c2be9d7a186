// Checks JavaScript values and flattens them for bindings/convert.cpp. Each value is a type code and its parts:
//   null: spelling            bool: 0 or 1               int: spelling, number or BigInt     float: number
//   string: text              bytes: length, Uint8Array  handle, object: address             function: text, function
//   tensor: spelling, element type, rank, dims..., data  array: length, values...            map: size, (text, value)...
// A text is its length in UTF-8, and a string with a character for each of those bytes.
import { ELEMENT_TYPES, type ElementType, elementTypeOf } from '../element-types.js';
import { classOf, codeOf, LanewiseError, messageOf, quote, show } from '../errors.js';
import { isTensorLike, Tensor } from '../tensor.js';
import { Handle, type Share, shareOf } from './references.js';

/** `TypeCode` and `Spelling` of src/ffi. */
const enum Code {
  Null = 0,
  Bool = 1,
  Int = 2,
  Float = 3,
  String = 4,
  Bytes = 5,
  Handle = 6,
  Tensor = 8,
  Array = 9,
  Map = 10,
  Function = 11,
  Object = 12,
}

const enum Spelling {
  Usual,
  Undefined,
  BigInt,
  UnsignedBigInt,
  TypedArray,
}

/** `kMaxNesting` of src/base/limits.h. */
export const MAX_NESTING = 64;
/** A few arrays that each hold the next twice, or one sparse array, would otherwise fill JavaScript's heap. */
const MAX_ITEMS = 2 ** 22;

/** The parts that are numbers lie together, because C++ can then read them all with one call. */
export type Tape = [count: number, numbers: number[], ...otherParts: unknown[]];

/** A view of any buffer or view, from any realm. */
export function asBytes(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) {
    return value.byteLength === 0
      ? new Uint8Array(0)
      : new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  }
  if (!classOf(value).endsWith('ArrayBuffer')) return undefined;
  const buffer = value as ArrayBuffer;
  return buffer.byteLength === 0 ? new Uint8Array(0) : new Uint8Array(buffer);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export class TapeWriter {
  readonly #numbers: number[] = [];
  readonly #tape: Tape = [0, this.#numbers];
  readonly #instance: object;
  /** The containers around the current value, and the key taken in each. */
  readonly #containers: object[] = [];
  readonly #keys: (string | number)[] = [];
  readonly #shares: Share[] = [];
  #items = 0;

  constructor(instance: object) {
    this.#instance = instance;
  }

  /** Notes that the call needs this object. */
  use(share: Share): void {
    this.#shares.push(share);
  }

  /** Any getter or callback may dispose of an object whose address is on the tape. */
  checkShares(): void {
    for (const { release } of this.#shares) {
      if (!release) throw new LanewiseError('DISPOSED', 'a session or function was disposed of while it was in use.');
    }
  }

  finish(): Tape {
    this.checkShares();
    this.#tape[0] = this.#numbers.length;
    return this.#tape;
  }

  /** Adds one value. An error names it as argument `position` of the function, or as a result for position 0. */
  add(value: unknown, functionName: string, position: number): void {
    try {
      this.#write(value);
    } catch (cause) {
      const path = this.#keys.map((key) => `[${show(key)}]`).join('');
      const place = position > 0 ? `argument ${position}` : 'result';
      const code = codeOf(cause) ?? 'INVALID_ARGUMENT';
      throw new LanewiseError(code, `function ${quote(functionName)}, ${place}${path}: ${messageOf(cause)}`, { cause });
    }
  }

  #write(value: unknown): void {
    const numbers = this.#numbers;
    if (value === null || value === undefined) {
      numbers.push(Code.Null, value === null ? Spelling.Usual : Spelling.Undefined);
    } else if (typeof value === 'object' || typeof value === 'function') {
      this.#writeObject(value);
    } else if (typeof value === 'number') {
      if (Number.isSafeInteger(value) && !Object.is(value, -0)) numbers.push(Code.Int, Spelling.Usual, value);
      else numbers.push(Code.Float, value);
    } else if (typeof value === 'boolean') {
      numbers.push(Code.Bool, Number(value));
    } else if (typeof value === 'string') {
      numbers.push(Code.String);
      this.#writeText(value);
    } else if (typeof value === 'bigint') {
      const bits = BigInt.asIntN(64, value);
      if (bits !== value && BigInt.asUintN(64, value) !== value) throw new Error(`${value} does not fit 64 bits.`);
      numbers.push(Code.Int, bits === value ? Spelling.BigInt : Spelling.UnsignedBigInt);
      this.#tape.push(bits);
    } else {
      throw new Error(`${show(value)} cannot be passed to WebAssembly.`);
    }
  }

  #writeObject(value: object): void {
    const numbers = this.#numbers;
    const share = shareOf(value);
    if (share && !share.release) throw new LanewiseError('DISPOSED', 'it has been disposed of.');
    if (share?.instance === this.#instance) {
      numbers.push(Code.Object, share.address);
      this.use(share);
    } else if (Array.isArray(value)) {
      // A proxy may give anything as its length, and something else the next time.
      const length = value.length >>> 0;
      numbers.push(Code.Array, length);
      this.#enter(value, length);
      for (let i = 0; i < length; i++) this.#writeItem(i, value[i]);
      this.#containers.pop();
    } else if (isTensorLike(value)) {
      this.#writeTensor(Spelling.Usual, new Tensor(value.type as ElementType, value.data, value.dims));
    } else if (typeof value === 'function') {
      numbers.push(Code.Function);
      this.#writeText(value.name);
      this.#tape.push(value);
    } else if (value instanceof Handle) {
      numbers.push(Code.Handle, value.address);
    } else if (isPlainObject(value)) {
      const entries = Object.entries(value);
      numbers.push(Code.Map, entries.length);
      this.#enter(value, entries.length);
      for (const [key, item] of entries) {
        this.#writeText(key);
        this.#writeItem(key, item);
      }
      this.#containers.pop();
    } else {
      this.#writeBinary(value);
    }
  }

  #writeBinary(value: object): void {
    const type = elementTypeOf(value);
    if (type && type !== 'uint8') {
      this.#writeTensor(Spelling.TypedArray, new Tensor(type, value as ArrayBufferView));
      return;
    }
    const bytes = asBytes(value);
    if (!bytes) throw new Error(`${show(value)} cannot be passed to WebAssembly: it is not a plain object.`);
    this.#numbers.push(Code.Bytes, bytes.length);
    this.#tape.push(bytes);
  }

  #writeTensor(spelling: Spelling, { type, dims, data }: Tensor): void {
    this.#numbers.push(Code.Tensor, spelling, ELEMENT_TYPES.indexOf(type) + 1, dims.length);
    for (const dim of dims) this.#numbers.push(dim);
    this.#tape.push(data);
  }

  #writeText(text: string): void {
    if (/\p{Surrogate}/u.test(text)) throw new Error(`${quote(text)} is not Unicode: it holds half a surrogate pair.`);
    // Worklets have no TextEncoder.
    const bytes = unescape(encodeURIComponent(text));
    this.#numbers.push(bytes.length);
    this.#tape.push(bytes);
  }

  #enter(container: object, items: number): void {
    if ((this.#items += items) > MAX_ITEMS) {
      throw new LanewiseError(
        'LIMIT_EXCEEDED',
        `arrays and objects hold more than ${MAX_ITEMS} items. Use typed arrays.`,
      );
    }
    if (this.#containers.includes(container)) throw new Error('it contains itself (a cycle).');
    if (this.#containers.push(container) > MAX_NESTING) throw new Error(`it is nested more than ${MAX_NESTING} deep.`);
  }

  #writeItem(key: string | number, item: unknown): void {
    this.#keys.push(key);
    this.#write(item);
    this.#keys.pop();
  }
}
