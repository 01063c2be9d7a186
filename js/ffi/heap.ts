import { ARRAY_OF, ELEMENT_TYPES, type ElementType, type TensorData } from '../element-types.js';
import { Tensor } from '../tensor.js';

/** Its getters tell the truth about an array whose own properties do not. */
const TYPED_ARRAY = Object.getPrototypeOf(Uint8Array.prototype) as Uint8Array;
/** Few enough to be a function's arguments. */
const TEXT_PIECE = 1024;
/** The well-formed sequences of two, three and four bytes. */
const WIDE_CHARACTER =
  /(?:[\xc2-\xdf]|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|(?:[\xe1-\xec\xee\xef]|\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf])[\x80-\xbf]/g;

/** `type` counts from 1, as `ElementType` does in src/base/element_type.h. */
function typeNumbered(type: number): ElementType {
  return ELEMENT_TYPES[type - 1] ?? 'uint8';
}

/**
 * Copies to and from a wasm memory. It also stands in for the memory in Emscripten's glue, which would ask the engine
 * for the buffer at every access, in case another thread had grown it. None does.
 */
export class Heap {
  buffer: ArrayBufferLike;
  readonly #memory: WebAssembly.Memory;
  #views: Partial<Record<ElementType, TensorData>> = {};

  constructor(memory: WebAssembly.Memory) {
    this.#memory = memory;
    this.buffer = memory.buffer;
  }

  grow(pages: number): void {
    this.#memory.grow(pages);
    this.buffer = this.#memory.buffer;
    this.#views = {};
  }

  /** All of the memory. The view is good until the next call into wasm, which may grow it. */
  view<T extends ElementType>(type: T): Tensor<T>['data'] {
    return (this.#views[type] ??= new ARRAY_OF[type](this.buffer)) as Tensor<T>['data'];
  }

  /** Whether `data` was of that size. A getter that ran after it was checked, or another thread, may have resized it. */
  copyIn(type: number, address: number, bytes: number, data: TensorData | number[]): boolean {
    if (bytes === 0) return true;
    const view = this.view(typeNumbered(type)) as Uint8Array;
    const size = view.BYTES_PER_ELEMENT;
    view.subarray(address / size, (address + bytes) / size).set(data as Uint8Array);
    return (Array.isArray(data) ? data.length : Reflect.get(TYPED_ARRAY, 'length', data)) * size === bytes;
  }

  /** `bytes` has a character for each byte. */
  copyText(address: number, bytes: string): void {
    const view = this.view('uint8');
    for (let i = 0; i < bytes.length; i++) view[address + i] = bytes.charCodeAt(i);
  }

  /** Decodes UTF-8, for which worklets have no TextDecoder. A byte that is no part of a character is read as Latin-1. */
  readText(address: number, length: number): string {
    const view = this.view('uint8');
    let bytes = '';
    for (let start = address, end = address + length; start < end; start += TEXT_PIECE) {
      const piece = view.subarray(start, Math.min(start + TEXT_PIECE, end));
      bytes += String.fromCharCode.apply(null, piece as unknown as number[]);
    }
    return bytes.replace(WIDE_CHARACTER, (character) => decodeURIComponent(escape(character)));
  }

  copyOut(type: number, address: number, bytes: number): TensorData {
    const view = this.view(typeNumbered(type));
    return view.slice(address / view.BYTES_PER_ELEMENT, (address + bytes) / view.BYTES_PER_ELEMENT);
  }

  /** The dims are 64 bits wide, and each fits its lower half. */
  readTensor(type: number, address: number, bytes: number, dimsAddress: number, rank: number): Tensor {
    const words = this.view('uint32');
    const dims: number[] = [];
    for (let axis = 0; axis < rank; axis++) dims.push(words[dimsAddress / 4 + 2 * axis] ?? 0);
    return new Tensor(typeNumbered(type), this.copyOut(type, address, bytes), dims);
  }
}
