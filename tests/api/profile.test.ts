import { expect, test } from '@jest/globals';
import { Session, Tensor } from 'lanewise';

import { makeModel, node, noise, port } from '../onnx/make-model.js';

const filled = (dims: number[], value: number): Tensor =>
  new Tensor('float32', Float32Array.from(noise(dims).data as Float32Array).fill(value, 0, 1), dims);

/** What ran the model's only node, for each input in turn. */
async function profiles(only: ReturnType<typeof node>, ...inputs: Tensor[]) {
  const model = makeModel({ opset: 23, nodes: [only], inputs: [port('x', 'float32')], outputs: ['y'] });
  const session = await Session.load(model, { threads: 1 });
  const found = [];
  for (const x of inputs) {
    const [{ backend, kernel, ceilingShare }] = await session.profile({ x });
    found.push({ backend, isTuned: kernel !== 'reference', hasCeiling: ceilingShare > 0 });
  }
  session.dispose();
  return found;
}

const TUNED = { backend: 'simd', isTuned: true };
const FALLBACK = { backend: 'reference', isTuned: false, hasCeiling: false };

test('the profile names the reference backend for a shape that a tuned kernel leaves to it', async () => {
  const product = node('MatMul', 'x, x', 'y');
  expect(await profiles(product, noise([8, 8]))).toMatchObject([TUNED]);
  const sum = node('ReduceSum', 'x', 'y');
  expect(await profiles(sum, noise([0, 8]), noise([8, 8]))).toMatchObject([FALLBACK, TUNED]);
});

test('the profile names it for data that a tuned kernel leaves to it, in that run alone', async () => {
  const inputs = [1, Infinity, 1].map((value) => filled([1, 2, 9, 8], value));
  expect(await profiles(node('Attention', 'x, x, x', 'y'), ...inputs)).toMatchObject([TUNED, FALLBACK, TUNED]);
});
