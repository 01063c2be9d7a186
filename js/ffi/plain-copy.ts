// bindings/ reads JavaScript values from C++, where an exception would skip the handlers. So it is given a copy that
// has no getters, proxies or cycles: primitives, arrays, objects, tensors, handles and the classes below.
import { elementTypeOf, type TensorType } from '../element-types.js';
import { codeOf, LanewiseError, messageOf, quote, show } from '../errors.js';
import { isTensorLike, Tensor, type TensorLike } from '../tensor.js';
import { asBytes, isPlainObject } from '../values.js';
import { Handle, type Reference, referenceOf } from './references.js';

/** Arrays within arrays. C++ takes some of its stack for each. */
const MAX_NESTING = 64;
/** A few arrays that each hold the next twice, or one sparse array, would otherwise fill JavaScript's heap. */
const MAX_ITEMS = 2 ** 22;

/** A typed array or a buffer, with the length that it had when it was copied. */
export class BareArray extends Tensor {}

/** A function, with the name that it had when it was copied. */
export class Callback {
  readonly name: string;
  readonly call: unknown;

  constructor(name: string, call: unknown) {
    this.name = name;
    this.call = call;
  }
}

/** Becomes C++'s `BackendOptions`, where any other object becomes a map. */
export class BackendOptions {
  readonly byBackend: Readonly<Record<string, object>>;

  constructor(byBackend: Readonly<Record<string, object>> = {}) {
    this.byBackend = byBackend;
  }
}

function checkText(text: string): string {
  if (/\p{Surrogate}/u.test(text)) throw new Error(`${quote(text)} is not Unicode: it holds half a surrogate pair.`);
  return text;
}

function copyTensor({ type, data, dims }: TensorLike): Tensor<TensorType> {
  if (type !== 'string') return new Tensor(type as TensorType, data, dims);
  // Checked before the copy too, which a sparse array would make huge.
  const strings = new Tensor('string', data, dims).data;
  return new Tensor('string', Array.from(strings, checkText), dims);
}

function copyBinary(value: object): BareArray {
  const type = elementTypeOf(value);
  const data = type && type !== 'uint8' ? (value as ArrayBufferView) : asBytes(value);
  if (!data) throw new Error(`${show(value)} cannot be passed to WebAssembly: it is not a plain object.`);
  return new BareArray(type ?? 'uint8', data);
}

/** Copies the values of one call. */
export class Copier {
  readonly #instance: object;
  /** The containers around the current value, and the key taken in each. */
  readonly #containers: object[] = [];
  readonly #keys: (string | number)[] = [];
  readonly #references: Reference[] = [];
  #items = 0;

  constructor(instance: object) {
    this.#instance = instance;
  }

  /** Notes that the call needs this object. */
  use(reference: Reference): void {
    this.#references.push(reference);
  }

  /** Any getter or callback may dispose of an object whose address has been copied. */
  checkReferences(): void {
    for (const { release } of this.#references) {
      if (!release) throw new LanewiseError('DISPOSED', 'a session or function was disposed of while it was in use.');
    }
  }

  /** An error names the value as argument `position` of the function, or as its result for position 0. */
  copy(value: unknown, functionName: string, position: number): unknown {
    try {
      return this.#copy(value);
    } catch (cause) {
      const path = this.#keys.map((key) => `[${show(key)}]`).join('');
      const place = position > 0 ? `argument ${position}` : 'result';
      const code = codeOf(cause) ?? 'INVALID_ARGUMENT';
      throw new LanewiseError(code, `function ${quote(functionName)}, ${place}${path}: ${messageOf(cause)}`, { cause });
    }
  }

  #copy(value: unknown): unknown {
    if ((typeof value === 'object' && value !== null) || typeof value === 'function') return this.#copyObject(value);
    if (typeof value === 'string') return checkText(value);
    if (typeof value === 'symbol') throw new Error(`${show(value)} cannot be passed to WebAssembly.`);
    if (typeof value === 'bigint' && BigInt.asIntN(64, value) !== value && BigInt.asUintN(64, value) !== value) {
      throw new Error(`${value} does not fit 64 bits.`);
    }
    return value;
  }

  #copyObject(value: object): unknown {
    if (Array.isArray(value)) return this.#copyArray(value);
    const reference = referenceOf(value);
    if (reference && !reference.release) throw new LanewiseError('DISPOSED', 'it has been disposed of.');
    if (reference?.instance === this.#instance) {
      this.use(reference);
      return reference;
    }
    if (isTensorLike(value)) return copyTensor(value);
    if (typeof value === 'function') return new Callback(checkText(String(value.name)), value);
    if (value instanceof Handle) return new Handle(Number(value.address));
    if (value instanceof BackendOptions)
      return new BackendOptions(this.#copy(value.byBackend) as Record<string, object>);
    return isPlainObject(value) ? this.#copyProperties(value) : copyBinary(value);
  }

  #copyArray(array: unknown[]): unknown[] {
    // A proxy may give anything as its length, and something else the next time.
    const length = array.length >>> 0;
    this.#enter(array, length);
    const copy = new Array<unknown>(length);
    for (let i = 0; i < length; i++) copy[i] = this.#copyItem(i, array[i]);
    this.#containers.pop();
    return copy;
  }

  #copyProperties(object: Record<string, unknown>): object {
    const entries = Object.entries(object);
    this.#enter(object, entries.length);
    const copy = Object.fromEntries(entries.map(([key, item]) => [checkText(key), this.#copyItem(key, item)]));
    this.#containers.pop();
    return copy;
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

  #copyItem(key: string | number, item: unknown): unknown {
    this.#keys.push(key);
    const copy = this.#copy(item);
    this.#keys.pop();
    return copy;
  }
}
