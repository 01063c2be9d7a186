// Models whose answers are plain to see, for the command line's tests and the demo's.
import { fileURLToPath } from 'node:url';

import { Tensor, type ElementType } from 'lanewise';

import { floats, ints, makeModel, mapOf, node, port, scalar, sequenceOf } from '../onnx/make-model.js';
import { messages, tensorOf } from '../onnx/protos.js';

/** The magnitudes of a picture whose file states a mean of 100 and a deviation of 50. make_normalized.py writes it. */
export const NORMALIZED_MODEL = fileURLToPath(new URL('normalized.tflite', import.meta.url).href);

/** A picture's negative. It takes any size. */
export const negativeModel = (type: ElementType = 'float32'): Uint8Array =>
  makeModel({
    nodes: [node('Cast', 'x', 'wide', { to: 1 }), node('Sub', 'one, wide', 'y')],
    inputs: [port('x', type, [1, 3, 'height', 'width'])],
    outputs: ['y'],
    weights: { one: scalar('float32', 1) },
  });

/** A picture's brightness, from 0 to 3: a map that is no mask. */
export const brightnessModel = makeModel({
  nodes: [node('ReduceSum', 'x, axes', 'y')],
  inputs: [port('x', 'float32', [1, 3, 32, 32])],
  outputs: ['y'],
  weights: { axes: ints(1) },
});

/** Whatever the picture, class 1 in the middle half of its width and height, and a weak class 0 in its corner. */
export const boxModel = makeModel({
  nodes: [node('Identity', 'rows', 'y')],
  inputs: [port('x', 'float32', [1, 3, 64, 64])],
  outputs: ['y'],
  weights: { rows: tensorOf('float32', [1, 2, 6], [16, 16, 48, 48, 0.9, 1, 0, 0, 8, 8, 0.3, 0]) },
});

/** Halves half a second of sound. */
export const quieterModel = makeModel({
  nodes: [node('Mul', 'x, half', 'y')],
  inputs: [port('x', 'float32', [1, 8000])],
  outputs: ['y'],
  weights: { half: scalar('float32', 0.5) },
});

/** Adds each window's peak to its state, and gives the total so far times the rate. It fails unless given 400 samples. */
export const peakModel = makeModel({
  nodes: [
    node('Mul', 'x, window', 'checked'),
    node('ReduceMax', 'checked', 'peak'),
    node('Add', 'h, peak', 'hn'),
    node('Cast', 'sr', 'rate', { to: 1 }),
    node('Mul', 'hn, rate', 'y'),
  ],
  inputs: [port('x', 'float32', [1, 'samples']), port('h', 'float32', [1, 1]), port('sr', 'int64', [])],
  outputs: ['y', port('hn', 'float32', [1, 1])],
  weights: { window: floats(...Array(400).fill(1)) },
});

/** price = a + 10 b + 100 c, for each row. */
export const priceModel = (rows: number | string = 'rows'): Uint8Array =>
  makeModel({
    nodes: [node('MatMul', 'x, weights', 'price')],
    inputs: [port('x', 'float32', [rows, 3])],
    outputs: ['price'],
    weights: { weights: tensorOf('float32', [3, 1], [1, 10, 100]) },
  });

/** difference = a - b. */
export const differenceModel = makeModel({
  nodes: [node('Sub', 'a, b', 'difference')],
  inputs: [port('a', 'float32', ['rows', 1]), port('b', 'float32', ['rows', 1])],
  outputs: ['difference'],
});

/** As scikit-learn's exporter writes a classifier: a text and a map for each row. The larger column wins. */
export const petModel = makeModel({
  nodes: [
    node('ArgMax', 'x', 'best', { axis: 1, keepdims: 0 }),
    node('Gather', 'names, best', 'label'),
    node('ai.onnx.ml.ZipMap', 'x', 'chances', { classlabels_strings: ['cat', '=dog'] }),
  ],
  inputs: [port('x', 'float32', ['rows', 2])],
  outputs: [port('label', 'string', ['rows']), sequenceOf(mapOf('string', port('chances', 'float32', [])))],
  weights: { names: new Tensor('string', ['cat', '=dog']) },
});

export const echoModel = makeModel({
  nodes: [node('Identity', 'text', 'echo')],
  inputs: [port('text', 'string', ['rows', 1])],
  outputs: [port('echo', 'string', ['rows', 1])],
});

export function withMetadata(model: Uint8Array, metadata: Record<string, string>): Uint8Array {
  const proto = messages.ModelProto.decode(model);
  proto.metadataProps = Object.entries(metadata).map(([key, value]) => ({ key, value }));
  return messages.ModelProto.encode(proto).finish();
}

/** Leaves a picture's size open, but runs only at `side` x `side`. */
export const fussyModel = (side: number): Uint8Array =>
  makeModel({
    nodes: [node('Reshape', 'x, dims', 'flat'), node('ReduceMean', 'flat', 'mean')],
    inputs: [port('x', 'float32', [1, 3, 'height', 'width'])],
    outputs: ['mean'],
    weights: { dims: ints(3, side, side) },
  });
