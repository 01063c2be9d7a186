import { describe, expect, test } from '@jest/globals';
import { dequantize, quantize, Session, type Tensor } from 'lanewise';

import { floats, makeModel, node, noise, port, scalar } from '../onnx/make-model.js';
import { tensorOf } from '../onnx/protos.js';

const numbers = (tensor: Tensor): number[] => Array.from(tensor.data as Float32Array);

describe("an ONNX model's integer ports", () => {
  const half = scalar('float32', 0.5);

  test('report the quantization by which they are read and written', async () => {
    const session = await Session.load(
      makeModel({
        inputs: [port('x', 'int8', [2, 2])],
        nodes: [
          node('DequantizeLinear', 'x, scales, zeros', 'real', { axis: -1 }),
          node('QuantizeLinear', 'real, half, middle', 'stored'),
          node('Transpose', 'stored', 'y'),
        ],
        outputs: [port('y', 'uint8', [2, 2]), port('real', 'float32', [2, 2])],
        weights: { scales: floats(0.5, 2), zeros: tensorOf('int8', [2], [0, -3]), half, middle: scalar('uint8', 128) },
      }),
    );
    expect([...session.inputs, ...session.outputs].map(({ quantization }) => quantization)).toEqual([
      { scales: [0.5, 2], zeroPoints: [0, -3], axis: 1 },
      { scales: [0.5], zeroPoints: [128], axis: 0 },
      undefined,
    ]);
    const { y } = await session.run({ x: quantize(tensorOf('float32', [2, 2], [1.5, 4, -7, -10]), session.inputs[0]) });
    expect(numbers(dequantize(y, session.outputs[0]))).toEqual([1.5, -7, 4, -10]);
    session.dispose();
  });

  test('report none when their readers disagree, or know no scale', async () => {
    const session = await Session.load(
      makeModel({
        inputs: [port('x', 'uint8', [2]), port('a', 'uint8', [1, 2])],
        nodes: [
          node('DequantizeLinear', 'x, half', 'first'),
          node('DequantizeLinear', 'x, whole', 'second'),
          node('MatMulInteger', 'a, b, zero', 'sums'),
        ],
        outputs: [port('first', 'float32'), port('second', 'float32'), port('sums', 'int32')],
        weights: { half, whole: scalar('float32', 1), b: tensorOf('int8', [2, 1], [1, 2]), zero: scalar('uint8', 9) },
      }),
    );
    expect(session.inputs.map(({ quantization }) => quantization)).toEqual([undefined, undefined]);
    session.dispose();
  });
});

test("weights: 'int8' multiplies in integers, in a third of the memory or less, and within 2% of floats", async () => {
  const model = makeModel({
    inputs: [port('x', 'float32', ['rows', 256])],
    nodes: [node('Gemm', 'x, w, bias', 'hidden', { transB: 1 }), node('MatMul', 'hidden, v', 'y')],
    outputs: [port('y', 'float32')],
    weights: { w: noise([192, 256]), bias: noise([192]), v: noise([192, 64]) },
  });
  const exact = await Session.load(model, { backends: ['reference'] });
  const rounded = await Session.load(model, { backendOptions: { simd: { weights: 'int8' } } });
  for (const rows of [1, 7]) {
    const feeds = { x: noise([rows, 256]) };
    const [expected, actual] = [numbers((await exact.run(feeds)).y), numbers((await rounded.run(feeds)).y)];
    const error = Math.hypot(...actual.map((value, i) => value - expected[i]));
    expect(error).toBeLessThan(0.02 * Math.hypot(...expected));
    const products = (await rounded.profile(feeds)).filter(({ kernel }) => /^gem[mv]/.test(kernel));
    expect(products.map(({ integer }) => integer)).toEqual([true, true]);
  }
  expect(rounded.memory().weights).toBeLessThan(exact.memory().weights / 3);
  exact.dispose();
  rounded.dispose();
});
