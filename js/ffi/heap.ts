import { ARRAY_OF, type ElementType, type TensorData } from '../element-types.js';
import { bitsOf } from '../float16.js';
import { Tensor } from '../tensor.js';

/** Its getters tell the truth about an array whose own properties do not. */
const TYPED_ARRAY = Object.getPrototypeOf(Uint8Array.prototype) as Uint8Array;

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
  copyIn({ type, data }: Tensor, address: number, bytes: number): boolean {
    if (bytes === 0) return true;
    const view = this.view(type) as Uint8Array;
    const size = view.BYTES_PER_ELEMENT;
    view.subarray(address / size, (address + bytes) / size).set(bitsOf(data) as Uint8Array);
    return Reflect.get(TYPED_ARRAY, 'length', data) * size === bytes;
  }

  copyOut(type: ElementType, address: number, bytes: number): TensorData {
    const view = this.view(type);
    const part = view.subarray(address / view.BYTES_PER_ELEMENT, (address + bytes) / view.BYTES_PER_ELEMENT);
    // Unlike `slice`, this does not first fill the copy with zeros.
    return new (ARRAY_OF[type] as unknown as new (source: TensorData) => TensorData)(part);
  }

  /** The dims are 64 bits wide, and each fits its lower half. */
  readTensor(type: ElementType, address: number, bytes: number, dimsAddress: number, rank: number): Tensor {
    const words = this.view('uint32');
    const dims: number[] = [];
    for (let axis = 0; axis < rank; axis++) dims.push(words[dimsAddress / 4 + 2 * axis] ?? 0);
    return new Tensor(type, this.copyOut(type, address, bytes), dims);
  }
}
