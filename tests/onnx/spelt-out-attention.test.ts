// Attention as exporters spell it out, with reshapes between its steps.
import { expect, test } from '@jest/globals';
import { Session } from 'lanewise';

import { floats, ints, makeModel, node, noise, port, scalar, type ModelSpec } from './make-model.js';
import { expectAsOracle, type Feeds } from './oracle.js';

const [BATCH, HEADS, QUERIES, KEYS, SIZE] = [2, 3, 7, 10, 8];

const folded = () => ({
  q: noise([BATCH * HEADS, QUERIES, SIZE]),
  k: noise([BATCH * HEADS, KEYS, SIZE]),
  v: noise([BATCH * HEADS, KEYS, SIZE]),
});
const weights = {
  three: ints(-1, QUERIES, KEYS),
  four: ints(-1, HEADS, QUERIES, KEYS),
  five: ints(-1, BATCH, HEADS, QUERIES, KEYS),
  lowest: scalar('float32', -3e38),
  zero: scalar('float32', 0),
  scale: scalar('float32', 0.25),
};

/** `steps` lead from `scores` to `weights`. */
function attention(steps: ModelSpec['nodes'], outputs = ['y'], perm = [0, 2, 1]): ModelSpec {
  const products = [node('Transpose', 'k', 'kt', { perm }), node('MatMul', 'q, kt', 'scores')];
  return { nodes: [...products, ...steps, node('MatMul', 'weights, v', 'y')], outputs, weights };
}

async function kernelsOf(spec: ModelSpec, feeds: Feeds, isFixed: boolean, outputs?: string[]): Promise<string[]> {
  const inputs = Object.entries(feeds).map(([name, { type, dims }]) =>
    port(name, type, isFixed ? dims : dims.map((_, axis) => name + String(axis))),
  );
  using session = await Session.load(makeModel({ ...spec, inputs }));
  return (await session.profile(feeds, { outputs })).map(({ kernel }) => kernel);
}

const shownWeights = attention(
  [node('Softmax', 'scores', 'p'), node('Reshape', 'p, four', 'shown'), node('Reshape', 'shown, three', 'weights')],
  ['y', 'shown'],
);

const SPELLINGS: Record<string, [ModelSpec, Feeds]> = {
  'weights that are an output too': [shownWeights, folded()],
  'the same for one query': [
    attention([node('Softmax', 'scores', 'weights')], ['weights', 'y']),
    { ...folded(), q: noise([BATCH * HEADS, 1, SIZE]) },
  ],
  'a mask that is added with the heads apart': [
    attention([
      node('Reshape', 'scores, four', 'apart'),
      node('Add', 'apart, mask', 'masked'),
      node('Reshape', 'masked, three', 'together'),
      node('Softmax', 'together', 'weights'),
    ]),
    { ...folded(), mask: noise([BATCH, 1, QUERIES, KEYS]) },
  ],
  'a bias before the reshape and a fill after it': [
    attention([
      node('Mul', 'scores, scale', 'scaled'),
      node('Add', 'slopes, scaled', 'biased'),
      node('Reshape', 'biased, four', 'apart'),
      node('Where', 'hidden, lowest, apart', 'masked'),
      node('Softmax', 'masked', 'p'),
      node('Reshape', 'p, three', 'weights'),
    ]),
    { ...folded(), slopes: noise([BATCH * HEADS, 1, KEYS]), hidden: noise([BATCH, 1, QUERIES, KEYS], 'bool', 0, 2) },
  ],
  'queries that are hidden again after the softmax, and a shape read on the way': [
    attention([
      node('Shape', 'scores', 'dims'),
      node('Reshape', 'scores, four', 'apart'),
      node('Where', 'hidden, lowest, apart', 'masked'),
      node('Softmax', 'masked', 'p'),
      node('Where', 'hidden, zero, p', 'zeroed'),
      node('Reshape', 'zeroed, dims', 'weights'),
    ]),
    { ...folded(), hidden: noise([BATCH, 1, QUERIES, 1], 'bool', 0, 2) },
  ],
  'a mask for each window of five axes': [
    attention(
      [
        node('Add', 'scores, bias', 'biased'),
        node('Reshape', 'biased, five', 'windows'),
        node('Add', 'windows, mask', 'masked'),
        node('Reshape', 'masked, four', 'together'),
        node('Softmax', 'together', 'weights'),
      ],
      ['y'],
      [0, 1, 3, 2],
    ),
    {
      q: noise([2 * BATCH, HEADS, QUERIES, SIZE]),
      k: noise([2 * BATCH, HEADS, KEYS, SIZE]),
      v: noise([2 * BATCH, HEADS, KEYS, SIZE]),
      bias: noise([1, HEADS, QUERIES, KEYS]),
      mask: noise([1, BATCH, 1, QUERIES, KEYS]),
    },
  ],
};

test.each(Object.entries(SPELLINGS))('it is fused with %s', async (_, [spec, feeds]) => {
  await expectAsOracle(spec, feeds);
  for (const isFixed of [true, false]) {
    const products = (await kernelsOf(spec, feeds, isFixed)).filter((name) => /^(attention|softmax|gem)/.test(name));
    expect(products).toEqual([expect.stringMatching(/^attention/)]);
  }
});

test('weights that are not asked for are not reshaped either', async () => {
  expect(await kernelsOf(shownWeights, folded(), false, ['y'])).toEqual(['attention_f32_tiled']);
});

test.each([1, QUERIES])('%i queries that see no key give NaN, without the reference kernel', async (queries) => {
  const spec = attention([node('Add', 'scores, mask', 'masked'), node('Softmax', 'masked', 'weights')]);
  const mask = floats(0, -Infinity, 0, 0, 0, 0).reshape([BATCH * HEADS, 1, 1]);
  const feeds = { ...folded(), q: noise([BATCH * HEADS, queries, SIZE]), mask };
  const inputs = Object.entries(feeds).map(([name, { type, dims }]) => port(name, type, dims));
  using session = await Session.load(makeModel({ ...spec, inputs }));
  const isHidden = [...((await session.run(feeds)).y.data as Float32Array)].map(Number.isNaN);
  expect(isHidden).toEqual(isHidden.map((_, index) => Math.floor(index / queries / SIZE) === 1));
  expect((await session.profile(feeds)).at(-1)).toMatchObject({
    backend: 'simd',
    kernel: expect.stringMatching(/^attention/),
  });
});

test('a softmax over parts of a row is no attention, though only the run can tell', async () => {
  const spec = attention([
    node('Shape', 'like', 'dims'),
    node('Reshape', 'scores, dims', 'parts'),
    node('Softmax', 'parts', 'p'),
    node('Reshape', 'p, three', 'weights'),
  ]);
  const feeds = { ...folded(), like: noise([BATCH * HEADS, QUERIES, 2, KEYS / 2]) };
  await expectAsOracle(spec, feeds);
  expect(await kernelsOf(spec, feeds, false)).toContain('softmax_f32');
});

test('a mask that adds to the batch is left to the spelt-out form', async () => {
  const spec = attention([
    node('Reshape', 'scores, three', 'same'),
    node('Add', 'same, mask', 'masked'),
    node('Softmax', 'masked', 'weights'),
  ]);
  const [q, k, v] = [QUERIES, KEYS, KEYS].map((tokens) => noise([1, tokens, SIZE]));
  await expectAsOracle(spec, { q, k, v, mask: noise([4, 1, KEYS]) });
});
