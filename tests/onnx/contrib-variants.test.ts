// The rare layers of language models with seeded random attributes, against ONNX Runtime.
import { describe, expect, test } from '@jest/globals';
import { Tensor } from 'lanewise';

import { difference } from './compare.js';
import { ints, makeModel, node, port, scalar } from './make-model.js';
import { BACKEND_ORDERS, expectAsOracle, loadOracle, runOnce, type Feeds } from './oracle.js';
import { keepRuntime, Maker, specOf, testRandomly, weight, type Attributes } from './random-nodes.js';

keepRuntime();

const bytes = (m: Maker, ...dims: number[]) => weight(m.integers('uint8', dims, 0, 255));

describe('weights that are widened', () => {
  testRandomly('com.microsoft.MatMulBnb4', (m) => {
    const [K, N, size] = [m.between(1, 70), m.between(1, 9), m.pick([16, 64])];
    return {
      inputs: [m.reals([2, 3, K]), bytes(m, Math.ceil((K * N) / 2)), weight(m.reals([Math.ceil((K * N) / size)]))],
      attributes: { K, N, block_size: size, quant_type: m.flag() },
    };
  });

  testRandomly('com.microsoft.MatMulNBits with g_idx', (m) => {
    const [blocks, N] = m.dims(2);
    const groups = m.list(32 * blocks, (k) => k >> 5);
    const order = m.oneIn(4) ? groups : m.shuffled(groups);
    return {
      inputs: [
        m.reals([3, 32 * blocks]),
        bytes(m, N, blocks, 16),
        weight(m.reals([N, blocks], -0.1, 0.1)),
        undefined,
        weight(m.filled('int32', [order.length], (k) => order[k])),
        m.perhaps(weight(m.reals([N]))),
      ],
      attributes: { K: 32 * blocks, N, bits: 4, block_size: 32 },
    };
  });

  // ONNX Runtime ignores zero points beside g_idx, so it gets the two blocks' scales and zero points exchanged.
  test('MatMulNBits with g_idx and zero points', () => {
    const m = new Maker(0);
    const weights = {
      ...{ b: m.integers('uint8', [1, 2, 8], 0, 255), groups: m.filled('int32', [32], (k) => Number(k < 16)) },
      ...{ scales: new Tensor('float32', [0.1, 0.3], [1, 2]), zeros: new Tensor('uint8', [0x2b], [1, 1]) },
      ...{ scales2: new Tensor('float32', [0.3, 0.1], [1, 2]), zeros2: new Tensor('uint8', [0xb2], [1, 1]) },
    };
    const made = (inputs: string) => [node('com.microsoft.MatMulNBits', inputs, 'y', { K: 32, N: 1, block_size: 16 })];
    return expectAsOracle(
      { nodes: made('x, b, scales, zeros, groups'), weights, outputs: ['y'] },
      { x: m.reals([2, 32]) },
      { oracleNodes: made('x, b, scales2, zeros2') },
    );
  });
});

describe('experts', () => {
  function routing(m: Maker, hidden: number) {
    const [experts, batch, tokens] = [m.between(2, 5), ...m.dims(2)];
    const activation = m.pick(['relu', 'gelu', 'silu', 'identity', 'swiglu', 'swiglu']);
    const swiglu: Attributes = {
      swiglu_fusion: 1,
      activation_alpha: m.perhaps({ f: 1.702 }),
      activation_beta: m.perhaps({ f: 1 }),
      swiglu_limit: m.perhaps({ f: 0.7 }),
    };
    return {
      experts,
      fusion: activation === 'swiglu' ? 2 : 1,
      tokens: [m.reals([batch, tokens, hidden]), m.reals([batch * tokens, experts], -3, 3)],
      attributes: {
        k: m.between(1, experts),
        activation_type: activation,
        normalize_routing_weights: m.flag(),
        ...(activation === 'swiglu' && swiglu),
      },
    };
  }

  testRandomly(
    'com.microsoft.MoE',
    (m) => {
      const [hidden, inner] = [m.between(3, 9), m.between(10, 13)];
      const { experts, fusion, tokens, attributes } = routing(m, hidden);
      const layer = (rows: number, depth: number) => [
        weight(m.reals([experts, rows, depth])),
        m.perhaps(weight(m.reals([experts, rows]))),
      ];
      return { inputs: [...tokens, ...layer(fusion * inner, hidden), ...layer(hidden, inner)], attributes };
    },
    2,
  );

  testRandomly(
    'com.microsoft.QMoE',
    (m) => {
      const [bits, size] = [m.pick([4, 4, 8]), m.pick([0, 16, 32])];
      const [hidden, inner] = size > 0 ? [32, 96] : [16, 40];
      const { experts, fusion, tokens, attributes } = routing(m, hidden);
      const hasZeroPoints = m.oneIn(2);
      const layer = (rows: number, depth: number) => {
        const groups = size > 0 ? [experts, rows, depth / size] : [experts, rows];
        const packed = groups.with(-1, Math.ceil((groups[groups.length - 1] * bits) / 8));
        return [
          bytes(m, experts, rows, (depth * bits) / 8),
          weight(m.reals(groups, 0, 0.5 / 2 ** bits)),
          m.perhaps(weight(m.reals([experts, rows]))),
          hasZeroPoints ? bytes(m, ...packed) : undefined,
        ];
      };
      const [up, down] = [layer(fusion * inner, hidden), layer(hidden, inner)];
      const [none, shares] = [undefined, m.oneIn(4) ? m.reals(tokens[1].dims, 0.1, 1) : undefined];
      return {
        inputs: [...tokens, ...up.slice(0, 3), ...down.slice(0, 3), none, none, none, up[3], down[3], none, shares],
        attributes: { ...attributes, expert_weight_bits: bits, block_size: size || undefined },
      };
    },
    3,
  );

  // ONNX Runtime's CPU kernel takes only the interleaved layout, so it gets the same weights in that one.
  test.each([
    ['halves', 'x, router, halves, , down', 2],
    ['a third matrix', 'x, router, gate, , down, , linear', 0],
  ])('MoE with its gates in %s', (_, inputs, fusion) => {
    const m = new Maker(0);
    const [gate, linear] = [m.reals([3, 5, 4]), m.reals([3, 5, 4])];
    const joined = (place: (row: number) => [Tensor, number]) =>
      m.filled('float32', [3, 10, 4], (index) => {
        const [source, row] = place(Math.floor(index / 4) % 10);
        return Number(source.data[(Math.floor(index / 40) * 5 + row) * 4 + (index % 4)]);
      });
    const halves = joined((row) => [row < 5 ? gate : linear, row % 5]);
    const woven = joined((row) => [row % 2 === 0 ? gate : linear, row >> 1]);
    const made = (names: string, swiglu_fusion: number) => [
      node('com.microsoft.MoE', names, 'y', { k: 2, activation_type: 'swiglu', swiglu_fusion }),
    ];
    return expectAsOracle(
      {
        nodes: made(inputs, fusion),
        weights: { gate, linear, halves, woven, down: m.reals([3, 4, 5]) },
        outputs: ['y'],
      },
      { x: m.reals([6, 4]), router: m.reals([6, 3]) },
      { oracleNodes: made('x, router, woven, , down', 1) },
    );
  });
});

describe('linear attention', () => {
  testRandomly(
    'com.microsoft.LinearAttention',
    (m) => {
      const [batch, tokens, size, valueSize] = m.dims(4, 3);
      const [queryHeads, heads] = m.pick([
        [2, 2],
        [4, 2],
        [2, 4],
      ]);
      const rule = m.pick(['linear', 'gated', 'delta', 'gated_delta']);
      const each = (width: number, low = -1, high = 1) => m.reals([batch, tokens, width], low, high);
      return {
        inputs: [
          each(queryHeads * size),
          each(m.pick([heads, 2]) * size),
          each(heads * valueSize),
          m.perhaps(m.reals([batch, heads, size, valueSize])),
          rule.includes('gated') ? each(heads * m.pick([1, size]), -1, 0) : undefined,
          rule.includes('delta') ? each(m.pick([1, heads]), 0, 1) : undefined,
        ],
        attributes: { q_num_heads: queryHeads, kv_num_heads: heads, update_rule: rule, scale: m.perhaps({ f: 0.3 }) },
        outputs: 'y,state',
      };
    },
    2,
  );

  test('LinearAttention with v_num_heads', () => {
    const m = new Maker(0);
    const [q, k, v, decay, rate] = [6, 6, 8, 4, 4].map((width) => m.reals([2, 3, width]));
    const made = (operator: string, heads: Record<string, number>) => [
      node(operator, 'q, k, v, , decay, rate', 'y, state', { q_num_heads: 2, ...heads }),
    ];
    return expectAsOracle(
      { nodes: made('LinearAttention', { kv_num_heads: 2, v_num_heads: 4 }), outputs: ['y', 'state'] },
      { q, k, v, decay, rate },
      { oracleNodes: made('com.microsoft.LinearAttention', { kv_num_heads: 4 }) },
    );
  });

  testRandomly('com.microsoft.CausalConvWithState', (m) => {
    const [batch, channels, length, reach] = m.dims(4);
    return {
      inputs: [
        m.reals([batch, channels, length]),
        weight(m.reals([channels, 1, reach + 1])),
        m.perhaps(weight(m.reals([channels]))),
        m.perhaps(m.reals([batch, channels, reach])),
      ],
      attributes: { ndim: m.perhaps(1), activation: m.pick(['none', 'silu']) },
      outputs: 'y,state',
    };
  });
});

describe('Attention', () => {
  // ONNX Runtime has these forms only for GPUs, so it runs what they stand for.
  const m = new Maker(0);
  const table = (turn: (angle: number) => number) =>
    m.filled('float32', [8, 2], (index) => turn((index >> 1) * 10000 ** (-(index % 2) / 2)));
  const weights = {
    ...{ w: m.reals([6, 48]), b: m.reals([48]), cos: table(Math.cos), sin: table(Math.sin) },
    ...{ zero: ints(0), one: ints(1), two: ints(2), three: ints(3), five: ints(5), end: ints(99) },
  };
  const x = m.reals([2, 3, 6]);
  const attention = (inputs: string, outputs: string, attributes = {}) =>
    node('com.microsoft.Attention', inputs, outputs, { num_heads: 2, unidirectional: 1, ...attributes });

  test('with do_rotary', () => {
    const rotation = { num_heads: 2, rotary_embedding_dim: 4 };
    const oracleNodes = [
      node('MatMul', 'x, w', 'product'),
      node('Add', 'product, b', 'sum'),
      node('Split', 'sum', 'q, k, v', { axis: 2, num_outputs: 3 }),
      ...['q', 'k'].map((name) =>
        node('com.microsoft.RotaryEmbedding', `${name}, zero, cos, sin`, `${name}2`, rotation),
      ),
      node('com.microsoft.MultiHeadAttention', 'q2, k2, v', 'y', { num_heads: 2, unidirectional: 1 }),
    ];
    const nodes = [attention('x, w, b', 'y', { do_rotary: 1, ...rotation })];
    return expectAsOracle({ nodes, weights, outputs: ['y'] }, { x }, { oracleNodes });
  });

  test('with a shared buffer and a mask for every position', () => {
    const oracleNodes = [
      node('Slice', 'buffer, zero, two, three', 'past'),
      node('Slice', 'mask, two, five, two', 'rows'),
      node('Slice', 'rows, zero, five, three', 'part'),
      node('Squeeze', 'part, one', 'pairs'),
      attention('x, w, b, pairs, past', 'y, joined'),
      node('Slice', 'buffer, five, end, three', 'rest'),
      node('Concat', 'joined, rest', 'present', { axis: 3 }),
    ];
    const nodes = [attention('x, w, b, mask, buffer, , length', 'y, present', { past_present_share_buffer: 1 })];
    const mask = m.filled('int32', [2, 1, 7, 7], (index) => (index % 7 === 0 ? 1 : m.flag()));
    const feeds = { x, mask, buffer: m.reals([2, 2, 2, 7, 8]), length: scalar('int32', 2) };
    return expectAsOracle({ nodes, weights, outputs: ['y', 'present'] }, feeds, { oracleNodes });
  });
});

testRandomly('com.microsoft.MultiHeadAttention with a shared buffer', (m) => {
  const [[batch, beams, heads, size], none] = [m.dims(4, 3), undefined];
  const [token, buffer] = [
    () => m.reals([batch * beams, 1, heads * size]),
    () => m.reals([batch * beams, heads, 6, size]),
  ];
  const [length, sources] = [m.integers('int32', [1], 1, 5), m.integers('int32', [batch, beams, 6], 0, beams - 1)];
  return {
    inputs: [token(), token(), token(), none, none, none, buffer(), buffer(), length, sources],
    attributes: { num_heads: heads },
    outputs: 'y,key,value',
  };
});

describe('GroupQueryAttention', () => {
  const SIZE = 16;

  testRandomly(
    'com.microsoft.GroupQueryAttention with a quantized cache',
    (m) => {
      const [bits, past, tokens, isPerChannel] = [m.pick([4, 8]), m.between(1, 4), m.between(1, 3), m.oneIn(2)];
      const cache = () =>
        bits === 8
          ? m.integers('int8', [1, 2, past, SIZE], -128, 127)
          : m.integers('uint8', [1, 2, past, SIZE / 2], 0, 255);
      const scale = () => weight(m.reals(isPerChannel ? [1, 2, 1, SIZE] : [1], 1 / 2 ** bits, 3 / 2 ** bits));
      const type = isPerChannel ? 'PER_CHANNEL' : 'PER_TENSOR';
      return {
        inputs: [
          ...[4, 2, 2].map((heads) => m.reals([1, tokens, heads * SIZE])),
          ...[cache(), cache(), m.filled('int32', [1], () => past + tokens - 1), scalar('int32', past + tokens)],
          ...m.list(5, () => undefined),
          ...[scale(), scale()],
        ],
        attributes: { num_heads: 4, kv_num_heads: 2, k_quant_type: type, v_quant_type: type, kv_cache_bit_width: bits },
        outputs: 'y,key,value',
      };
    },
    2,
  );

  /** The rows from `first` up to `end` of [1, tokens, width], and then noise up to `length` rows. */
  function chunk(m: Maker, whole: Tensor, first: number, end: number, length: number): Tensor {
    const width = whole.dims[2];
    const at = (index: number) => (index < (end - first) * width ? whole.data[first * width + index] : m.real(-1, 1));
    return m.filled('float32', [1, length, width], (index) => Number(at(index)));
  }

  // What lies in the unused rows of these caches is left open, so the oracle takes the whole text in one step.
  test.each([
    ['a sliding cache', true, false],
    ['padded chunks', false, true],
    ['padded chunks in a sliding cache', true, true],
  ])('with %s', async (_, slides, isPadded) => {
    for (let seed = 0; seed < 4; seed++) {
      const m = new Maker(seed);
      const [TOKENS, window] = [14, m.between(2, 4)];
      const capacity = slides ? window + m.between(0, 3) : 2 * TOKENS;
      const whole = [2, 1, 1].map((heads) => m.reals([1, TOKENS, heads * SIZE]));
      const tables = m.list(2, () => weight(m.reals([TOKENS, SIZE / 2])));
      const attributes = { num_heads: 2, kv_num_heads: 1, do_rotary: 1, local_window_size: window };
      const step = (
        projections: Tensor[],
        caches: Tensor[],
        end: number,
        count?: number,
        more = {},
      ): [Uint8Array, Feeds] => {
        const lengths = [m.filled('int32', [1], () => end - 1), scalar('int32', count ? TOKENS : end)];
        const valid = count ? m.filled('int32', [1], () => count) : undefined;
        const [spec, feeds] = specOf('com.microsoft.GroupQueryAttention', {
          inputs: [...projections, ...caches, ...lengths, ...tables, ...m.list(7, () => undefined), valid],
          attributes: { ...attributes, ...more },
          outputs: 'y,key,value',
        });
        const inputs = Object.entries(feeds).map(([name, { type, dims }]) => port(name, type, dims));
        return [makeModel({ ...spec, inputs }), feeds];
      };
      const empty = (rows: number) => m.list(2, () => m.filled('float32', [1, 1, rows, SIZE], () => 0));
      const [model, feeds] = step(whole, empty(0), TOKENS);
      const oracle = await loadOracle(model);
      const expected = (await oracle.run(feeds).finally(() => oracle.release())).y as Tensor;

      for (const backends of BACKEND_ORDERS) {
        let caches = empty(capacity);
        for (let first = 0, end; first < TOKENS; first = end) {
          end = Math.min(first + m.between(1, 5), TOKENS);
          const count = end - first;
          const projections = whole.map((tensor) => chunk(m, tensor, first, end, isPadded ? 5 : count));
          const more = { sliding_window_cache: Number(slides) };
          const { y, key, value } = await runOnce(
            ...step(projections, caches, end, isPadded ? count : 0, more),
            backends,
          );
          expect(difference(chunk(m, y, 0, count, count), chunk(m, expected, first, end, count))).toBeUndefined();
          expect(key.dims).toEqual(caches[0].dims);
          caches = [key, value];
        }
      }
    }
  });
});
