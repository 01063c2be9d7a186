import { Session, Tensor } from 'lanewise';

import { makeModel, node, port } from '../onnx/make-model.js';
import { range } from './dims.js';

/** Bytes. The large ones take the top of the heap, and the small ones its holes. */
const SMALL_BLOCKS = range(10).map((power) => 128 << power);

/** Fills the free wasm memory with one byte, by running a model whose inputs are copied there and then let go. */
export class HeapDirtier {
  #bytes = new Uint8Array();

  private constructor(
    readonly model: Uint8Array,
    readonly session: Session,
  ) {}

  static async open(): Promise<HeapDirtier> {
    const names = range(SMALL_BLOCKS.length + 1).map((index) => `block${index}`);
    const model = makeModel({
      inputs: names.map((name) => port(name, 'uint8', [`${name}_size`])),
      nodes: [node('Size', names[0], 'size')],
      outputs: ['size'],
    });
    return new HeapDirtier(model, await Session.load(model, { threads: 1 }));
  }

  /** Covers the next `bytes` that will be allocated. */
  fill(byte: number, bytes: number): void {
    const sizes = [bytes, ...SMALL_BLOCKS];
    if (this.#bytes.length < Math.max(...sizes)) this.#bytes = new Uint8Array(Math.max(...sizes));
    this.#bytes.fill(byte, 0, Math.max(...sizes));
    const feeds = sizes.map((size, index) => [
      `block${index}`,
      new Tensor('uint8', this.#bytes.subarray(0, size), [size]),
    ]);
    this.session.runSync(Object.fromEntries(feeds));
  }
}
