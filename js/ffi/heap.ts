import { ARRAY_OF, ELEMENT_TYPES, type ElementType, type TensorData } from '../element-types.js';
import { Tensor } from '../tensor.js';

/** `type` counts from 1, as `ElementType` does in src/base/element_type.h. */
function typeNumbered(type: number): ElementType {
  return ELEMENT_TYPES[type - 1] ?? 'uint8';
}

/** Copies to and from a wasm memory. */
export class Heap {
  readonly memory: WebAssembly.Memory;
  #buffer: ArrayBufferLike | undefined;
  #views: Partial<Record<ElementType, TensorData>> = {};

  constructor(memory: WebAssembly.Memory) {
    this.memory = memory;
  }

  /** All of the memory. The view is good until the next call into wasm, which may grow it. */
  view<T extends ElementType>(type: T): Tensor<T>['data'] {
    const { buffer } = this.memory;
    if (buffer !== this.#buffer) {
      this.#buffer = buffer;
      this.#views = {};
    }
    return (this.#views[type] ??= new ARRAY_OF[type](buffer)) as Tensor<T>['data'];
  }

  copyIn(type: number, address: number, data: TensorData | number[]): void {
    if (data.length === 0) return;
    const view = this.view(typeNumbered(type)) as Uint8Array;
    view.set(data as Uint8Array, address / view.BYTES_PER_ELEMENT);
  }

  /** `bytes` has a character for each byte. */
  copyText(address: number, bytes: string): void {
    const view = this.view('uint8');
    for (let i = 0; i < bytes.length; i++) view[address + i] = bytes.charCodeAt(i);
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
