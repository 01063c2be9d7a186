// The domain com.microsoft has no published test vectors, so ONNX Runtime is the oracle.
import { describe, test } from '@jest/globals';
import type { Tensor } from 'lanewise';

import { ints, node, noise, scalar, type AttributeValue } from './make-model.js';
import { expectAsOracle, type Feeds } from './oracle.js';
import { encodeTensor, tensorOf } from './protos.js';

type Attributes = Record<string, AttributeValue>;

const int32s = (dims: number[], ...values: number[]): Tensor => tensorOf('int32', dims, values);

/** Of the operator's `inputs`, those in neither `feeds` nor `weights` are left out. */
function check(
  operator: string,
  inputs: string,
  outputs: string,
  attributes: Attributes,
  feeds: Feeds,
  weights: Feeds = {},
): Promise<void> {
  const given = inputs.split(' ').map((name) => (name in feeds || name in weights ? name : ''));
  const nodes = [node(`com.microsoft.${operator}`, given.join().replace(/,+$/, ''), outputs, attributes)];
  return expectAsOracle({ nodes, weights, outputs: outputs.split(/[, ]+/) }, feeds);
}

describe('activations and products', () => {
  const x = noise([2, 3, 5], 'float32', -4, 4);
  test.each(['BiasGelu', 'FastGelu'])('%s', (name) => check(name, 'x bias', 'y', {}, { x }, { bias: noise([5]) }));
  test.each(['Gelu', 'FastGelu', 'QuickGelu'])('%s alone', (name) => check(name, 'x', 'y', {}, { x }));
  test('QuickGelu as SiLU', () => check('QuickGelu', 'x', 'y', { alpha: { f: 1 } }, { x }));
  test('FusedMatMul', () =>
    check('FusedMatMul', 'x b', 'y', { transA: 1, transB: 1, alpha: { f: 0.3 } }, { x, b: noise([2, 4, 3]) }));
});

describe('layer norms', () => {
  const feeds = { x: noise([2, 3, 8]), skip: noise([2, 3, 8]) };
  const weights = { gamma: noise([8]), beta: noise([8]), bias: noise([8]) };
  const epsilon = { f: 1e-3 };

  test('SkipLayerNormalization', () =>
    check('SkipLayerNormalization', 'x skip gamma beta bias', 'y,,,sum', { epsilon }, feeds, weights));
  test('SkipSimplifiedLayerNormalization', () =>
    check('SkipSimplifiedLayerNormalization', 'x skip gamma bias', 'y,,,sum', { epsilon }, feeds, weights));
  test('SimplifiedLayerNormalization', () => {
    const nodes = [node('SimplifiedLayerNormalization', 'x, gamma', 'y', { epsilon, axis: -1, stash_type: 1 })];
    return expectAsOracle({ nodes, weights, outputs: ['y'] }, { x: feeds.x });
  });

  const tables = { words: noise([20, 8]), positions: noise([6, 8]), gamma: weights.gamma, beta: weights.beta };
  const embedInputs = 'ids segmentIds words positions segments gamma beta mask positionIds';
  const ids = noise([2, 3], 'int32', 0, 20);
  test('EmbedLayerNormalization', () => {
    const given = { ids, segmentIds: noise([2, 3], 'int32', 0, 2), mask: int32s([2, 3], 1, 1, 1, 1, 0, 0) };
    const all = { ...tables, segments: noise([2, 8]) };
    return check('EmbedLayerNormalization', embedInputs, 'y,lengths,sum', { epsilon }, given, all);
  });
  test('EmbedLayerNormalization with positions, and no segments or mask', () => {
    const given = { ids, positionIds: noise([2, 3], 'int32', 0, 6) };
    return check('EmbedLayerNormalization', embedInputs, 'y,lengths', {}, given, tables);
  });
});

describe('Attention', () => {
  const inputs = 'x weights bias mask past attentionBias';
  const x = noise([2, 4, 6]);
  const weights = { weights: noise([6, 24]), bias: noise([24]) };

  test.each<[string, Attributes, Feeds]>([
    ['no mask', {}, {}],
    ['lengths', {}, { mask: int32s([2], 4, 2) }],
    ['ends and starts', {}, { mask: int32s([4], 4, 3, 1, 0) }],
    ['a mask of keys', { mask_filter_value: { f: -2 } }, { mask: int32s([2, 4], 1, 1, 1, 0, 0, 1, 1, 1) }],
    [
      'a mask of queries and keys',
      {},
      { mask: int32s([2, 4, 4], ...Array.from({ length: 32 }, (_, i) => +(i % 3 > 0))) },
    ],
    ['a bias and a scale', { scale: { f: 0.2 } }, { attentionBias: noise([1, 2, 4, 4]) }],
    ['narrower values', { qkv_hidden_sizes: [10, 10, 4] }, {}],
    ['unidirectional', { unidirectional: 1 }, {}],
  ])('with %s', (_, attributes, feeds) =>
    check('Attention', inputs, 'y', { num_heads: 2, ...attributes }, { x, ...feeds }, weights),
  );

  test('with a past', () => {
    const feeds = { x, past: noise([2, 2, 2, 3, 4]) };
    return check('Attention', inputs, 'y,present', { num_heads: 2, unidirectional: 1 }, feeds, weights);
  });
});

describe('MultiHeadAttention', () => {
  const inputs = 'q k v bias mask attentionBias pastKey pastValue';
  const q = noise([2, 3, 8]);
  const own = { k: noise([2, 3, 8]), v: noise([2, 3, 8]) };
  const other = { k: noise([2, 5, 8]), v: noise([2, 5, 12]) };
  const past = { pastKey: noise([2, 2, 4, 4]), pastValue: noise([2, 2, 4, 4]) };

  test.each<[string, string, Attributes, Feeds]>([
    ['other keys and a bias', 'y', {}, { ...other, bias: noise([28]) }],
    ['lengths', 'y', {}, { ...other, mask: int32s([2], 5, 2) }],
    [
      'masks',
      'y',
      {},
      { ...other, mask: int32s([2, 5], 1, 1, 1, 0, 0, 0, 1, 1, 1, 1), attentionBias: noise([2, 1, 3, 5]) },
    ],
    ['keys split into heads', 'y', {}, { k: noise([2, 2, 5, 4]), v: noise([2, 2, 5, 4]), bias: noise([24]) }],
    ['a present', 'y,key,value', { unidirectional: 1 }, own],
    ['a past', 'y,key,value', { unidirectional: 1, scale: { f: 0.7 } }, { ...own, ...past }],
  ])('with %s', (_, outputs, attributes, feeds) =>
    check('MultiHeadAttention', inputs, outputs, { num_heads: 2, ...attributes }, { q, ...feeds }),
  );
});

describe('GroupQueryAttention', () => {
  const inputs = 'q k v pastKey pastValue last total cos sin positions bias sinks';
  const tables = { cos: noise([16, 8]), sin: noise([16, 8]) };

  function step(batch: number, tokens: number, past: number, cached = past): Feeds {
    const cache = (): Tensor => {
      const tensor = noise([batch, 2, cached, 16]);
      for (let index = 0; index < tensor.data.length; index++)
        if ((index >> 4) % cached >= past) tensor.data[index] = 0;
      return tensor;
    };
    return {
      q: noise([batch, tokens, 64]),
      k: noise([batch, tokens, 32]),
      v: noise([batch, tokens, 32]),
      pastKey: cache(),
      pastValue: cache(),
      last: int32s([batch], ...Array<number>(batch).fill(past + tokens - 1)),
      total: scalar('int32', past + tokens),
    };
  }

  function packed(feeds: Feeds): Feeds {
    const rest = Object.entries(feeds).filter(([name]) => name !== 'k' && name !== 'v');
    return { ...Object.fromEntries(rest), q: noise([feeds.q.dims[0], feeds.q.dims[1], 128]) };
  }

  test.each<[string, Attributes, Feeds]>([
    ['a prompt', {}, step(2, 5, 0)],
    ['one more token', {}, step(2, 1, 4)],
    ['several more tokens', { scale: { f: 0.1 } }, step(1, 3, 4)],
    ['a cache with room to spare', {}, step(1, 1, 3, 8)],
    ['rotation of a prompt', { do_rotary: 1 }, step(2, 5, 0)],
    ['interleaved rotation', { do_rotary: 1, rotary_interleaved: 1 }, step(2, 1, 4)],
    [
      'rotation at given positions',
      { do_rotary: 1 },
      { ...step(1, 2, 3), positions: tensorOf('int64', [1, 2], [7, 9]) },
    ],
    ['packed projections', { do_rotary: 1 }, packed(step(1, 3, 2))],
    ['a window', { local_window_size: 2 }, step(1, 3, 4)],
    ['a cap and a smooth softmax', { softcap: { f: 0.5 }, smooth_softmax: 1 }, step(1, 3, 2)],
    ['a bias and sinks', {}, { ...step(1, 2, 3), bias: noise([1, 4, 2, 5]), sinks: noise([4]) }],
  ])('with %s', (_, attributes, feeds) => {
    const all = { num_heads: 4, kv_num_heads: 2, ...attributes };
    return check('GroupQueryAttention', inputs, 'y,key,value', all, feeds, 'do_rotary' in attributes ? tables : {});
  });
});

describe('RotaryEmbedding', () => {
  const positions = noise([2, 3], 'int64', 0, 10);
  test.each<[string, Attributes, Feeds, number]>([
    ['heads that the table implies', {}, { x: noise([2, 3, 16]), positions }, 4],
    ['four axes, interleaved', { interleaved: 1 }, { x: noise([2, 2, 3, 8]), positions }, 4],
    ['a part of each head', { num_heads: 2, rotary_embedding_dim: 4 }, { x: noise([2, 3, 16]), positions }, 2],
    ['a first position', {}, { x: noise([2, 3, 16]), positions: ints(4) }, 4],
  ])('with %s', (_, attributes, feeds, half) =>
    check('RotaryEmbedding', 'x positions cos sin', 'y', attributes, feeds, {
      cos: noise([10, half]),
      sin: noise([10, half]),
    }),
  );
});

describe('weights in blocks', () => {
  const bytes = (...dims: number[]): Tensor => noise(dims, 'uint8', 0, 256);

  test.each([
    [4, 1, false],
    [4, 5, true],
    [8, 1, true],
    [8, 5, false],
  ])('MatMulNBits with %i bits, %i rows, zero points: %s', (bits, rows, hasZeroPoints) => {
    const [K, N, blocks] = [80, 7, 3];
    const weights = {
      b: bytes(N, blocks, (32 * bits) / 8),
      scales: noise([N * blocks], 'float32', 0.01, 0.1),
      bias: noise([N]),
      ...(hasZeroPoints && { zeros: bytes(N * Math.ceil((blocks * bits) / 8)) }),
    };
    const attributes = { K, N, bits, block_size: 32 };
    return check('MatMulNBits', 'a b scales zeros groups bias', 'y', attributes, { a: noise([1, rows, K]) }, weights);
  });

  const attributes = { block_size: 16, gather_axis: 0, quantize_axis: 1 };
  const indices = noise([2, 3], 'int64', -5, 5);

  test.each([4, 8])('GatherBlockQuantized with %i bits in bytes', (bits) => {
    const weights = { data: bytes(5, (32 * bits) / 8), scales: noise([5, 2]) };
    return check('GatherBlockQuantized', 'data indices scales', 'y', { ...attributes, bits }, { indices }, weights);
  });

  test.each([
    ['uint4', 21, true],
    ['uint4', 21, false],
    ['int4', 22, true],
  ])('GatherBlockQuantized of %s (%i), zero points: %s', (_, dataType, hasZeroPoints) => {
    const nibbles = (rows: number, columns: number) => ({
      ...encodeTensor(bytes((rows * columns) / 2)),
      dataType,
      dims: [rows, columns],
    });
    const weights = { data: nibbles(5, 32), scales: noise([5, 2]), zeros: nibbles(5, 2) };
    const inputs = `data, indices, scales${hasZeroPoints ? ', zeros' : ''}`;
    const nodes = [node('com.microsoft.GatherBlockQuantized', inputs, 'y', attributes)];
    return expectAsOracle({ nodes, weights, outputs: ['y'] }, { indices });
  });
});
