// Weights take no more room in a session than in their file.
import { describe, expect, test } from '@jest/globals';
import { Session, Tensor } from 'lanewise';

import { graph, makeModel, node, noise, port, scalar, type ModelSpec } from './make-model.js';
import { expectAsOracle, type Feeds } from './oracle.js';
import { tensorOf } from './protos.js';

const [WORDS, WIDTH] = [1003, 64];

async function shareOfFile(spec: ModelSpec, feeds: Feeds): Promise<number> {
  const inputs = Object.entries(feeds).map(([name, { type, dims }]) => port(name, type, dims));
  const file = makeModel({ ...spec, inputs });
  using session = await Session.load(file);
  return session.memory().weights / file.length;
}

describe.each([1, 2, 7])('for %i rows', (rows) => {
  const ids = noise([rows], 'int64', 0, WORDS);

  test.each(['uint8', 'int8'] as const)('a tied %s embedding is held once for both branches', async (type) => {
    const branch = (name: string) => ({
      g: graph({
        nodes: [
          node('Gather', 'table, ids', `${name}_bytes`),
          node('DequantizeLinear', `${name}_bytes, scale, zero`, `${name}_rows`),
          node('Sin', `${name}_rows`, `${name}_hidden`),
          node('Transpose', 'table', `${name}_turned`),
          node('DequantizeLinear', `${name}_turned, scale, zero`, `${name}_matrix`),
          node('MatMul', `${name}_hidden, ${name}_matrix`, name),
        ],
        outputs: [port(name, 'float32')],
      }),
    });
    const low = type === 'int8' ? -128 : 0;
    const spec = {
      nodes: [node('If', 'flag', 'y', { then_branch: branch('a'), else_branch: branch('b') })],
      outputs: ['y'],
      weights: {
        table: noise([WORDS, WIDTH], type, low, low + 256),
        scale: scalar('float32', 0.01),
        zero: scalar(type, low + 120),
      },
    };
    const feeds = { ids, flag: scalar('bool', rows % 2) };
    await expectAsOracle(spec, feeds);
    expect(await shareOfFile(spec, feeds)).toBeLessThan(1.2);
  });

  test('bytes with a scale for each column stay bytes', async () => {
    const spec = {
      nodes: [node('DequantizeLinear', 'bytes, scales', 'matrix', { axis: 1 }), node('MatMul', 'x, matrix', 'y')],
      outputs: ['y'],
      weights: { bytes: noise([WIDTH, WORDS], 'int8', -128, 128), scales: noise([WORDS], 'float32', 0.001, 0.01) },
    };
    const feeds = { x: noise([rows, WIDTH]) };
    await expectAsOracle(spec, feeds);
    expect(await shareOfFile(spec, feeds)).toBeLessThan(1.2);
  });

  test('float16 stays 16-bit through a lookup, a scale, a bias and a residual', async () => {
    const halves = (...dims: number[]): Tensor => new Tensor('float16', [...(noise(dims).data as Float32Array)], dims);
    const spec = {
      nodes: [
        node('Cast', 'table', 'wide_table', { to: 1 }),
        node('Cast', 'square', 'wide_square', { to: 1 }),
        node('Gather', 'wide_table, ids', 'rows'),
        node('MatMul', 'rows, wide_square', 'product'),
        node('Add', 'product, rows', 'summed'),
        node('Transpose', 'wide_table', 'matrix'),
        node('MatMul', 'summed, matrix', 'logits'),
        node('Mul', 'logits, scale', 'scaled'),
        node('Add', 'scaled, bias', 'y'),
      ],
      outputs: ['y'],
      weights: {
        table: halves(WORDS, 128),
        square: halves(128, 128),
        scale: scalar('float32', 0.3),
        bias: noise([WORDS]),
      },
    };
    await expectAsOracle(spec, { ids });
    expect(await shareOfFile(spec, { ids })).toBeLessThan(1.1);
  });
});

test('an infinite float16 weight is still infinite', async () => {
  const bits = new Uint16Array(128 * 128).fill(0x3c00);
  bits[5] = 0x7c00;
  const weights = { halves: new Tensor('float16', bits, [128, 128]) };
  const nodes = [node('Cast', 'halves', 'matrix', { to: 1 }), node('MatMul', 'x, matrix', 'y')];
  await expectAsOracle({ nodes, outputs: ['y'], weights }, { x: tensorOf('float32', [1, 128], Array(128).fill(1)) });
});

test('convolutions that share a weight share its packed form', async () => {
  const weights = { w: noise([32, 32, 3, 3], 'float32', -0.1, 0.1) };
  const chain = (count: number): ModelSpec => ({
    nodes: Array.from({ length: count }, (_, i) => node('Conv', `x${i}, w`, `x${i + 1}`, { pads: [1, 1, 1, 1] })),
    outputs: [`x${count}`],
    weights,
  });
  const feeds = { x0: noise([1, 32, 12, 12]) };
  await expectAsOracle(chain(6), feeds);
  expect(await shareOfFile(chain(6), feeds)).toBeLessThan(1.05 * (await shareOfFile(chain(1), feeds)));
});

test('integer products that share a weight share its packed form', async () => {
  const repeated = (count: number): ModelSpec => {
    const names = Array.from({ length: count }, (_, i) => `y${i}`);
    const nodes = names.map((name, i) => node('MatMulInteger', `x${i}, w`, name));
    return { nodes, outputs: names, weights };
  };
  const weights = { w: noise([128, 128], 'int8', -60, 60) };
  const feeds = Object.fromEntries([0, 1, 2].map((i) => [`x${i}`, noise([3, 128], 'uint8', 0, 256)]));
  await expectAsOracle(repeated(3), feeds);
  expect(await shareOfFile(repeated(3), feeds)).toBeLessThan(1.05 * (await shareOfFile(repeated(1), feeds)));
});

test('so do those that differ in their padding, their dilation, their bias and what scales them', async () => {
  const COUNT = 6;
  const own = (name: string, dims: number[]) =>
    Array.from({ length: COUNT }, (_, i) => [`${name}${i}`, noise(dims, 'float32', 0.5, 1 + i / 10)] as const);
  const weights = {
    w: noise([96, 96, 3, 3], 'float32', -0.05, 0.05),
    ...Object.fromEntries([...own('bias', [96]), ...own('scale', [96, 1, 1])]),
  };
  const chain = (count: number): ModelSpec => ({
    nodes: Array.from({ length: count }, (_, i) => [
      node('Conv', `x${i}, w, bias${i}`, `sum${i}`, { pads: Array(4).fill(1 + i), dilations: [1 + i, 1 + i] }),
      node('Mul', `sum${i}, scale${i}`, `x${i + 1}`),
    ]).flat(),
    outputs: [`x${count}`],
    weights,
  });
  const feeds = { x0: noise([1, 96, 12, 12]) };
  await expectAsOracle(chain(COUNT), feeds);
  expect(await shareOfFile(chain(COUNT), feeds)).toBeLessThan(1.05 * (await shareOfFile(chain(1), feeds)));
});
