// The float operators of com.microsoft with seeded random attributes, against ONNX Runtime's CPU kernels.
import { describe } from '@jest/globals';
import type { Tensor } from 'lanewise';

import { scalar } from './make-model.js';
import { tensorOf } from './protos.js';
import { keepRuntime, testRandomly, weight, type Attributes, type Maker } from './random-nodes.js';

keepRuntime();

describe('activations and products', () => {
  testRandomly('com.microsoft.Gelu', (m) => ({ inputs: [m.reals(m.dims(m.between(1, 4)), -6, 6)] }));
  testRandomly('com.microsoft.QuickGelu', (m) => ({
    inputs: [m.reals(m.dims(3), -6, 6)],
    attributes: { alpha: m.perhaps({ f: m.real(-2, 2) }) },
  }));
  for (const name of ['BiasGelu', 'FastGelu']) {
    testRandomly(`com.microsoft.${name}`, (m) => {
      const dims = m.dims(m.between(1, 4), 6);
      return { inputs: [m.reals(dims, -6, 6), m.pick([weight, (bias: Tensor) => bias])(m.reals(dims.slice(-1)))] };
    });
  }
  testRandomly(
    'com.microsoft.FusedMatMul',
    (m) => {
      const [rows, depth, columns] = m.dims(3, 5);
      const batch = m.dims(m.between(1, 2));
      const operand = (matrix: number[], name: string): [Tensor, Attributes] => {
        const [trans, transBatch] = [m.flag(), m.flag()];
        const [first, last] = trans ? matrix.toReversed() : matrix;
        const dims = transBatch ? [first, ...batch, last] : [...batch, first, last];
        return [m.reals(dims), { [`trans${name}`]: trans, [`transBatch${name}`]: transBatch }];
      };
      const [[a, ofA], [b, ofB]] = [operand([rows, depth], 'A'), operand([depth, columns], 'B')];
      return { inputs: [a, b], attributes: { ...ofA, ...ofB, alpha: m.perhaps({ f: m.real(-2, 2) }) } };
    },
    2,
  );
  testRandomly('com.microsoft.Trilu', (m) => ({
    inputs: [m.reals(m.dims(m.between(2, 4))), m.perhaps(scalar('int64', m.between(-4, 4)))],
    attributes: { upper: m.perhaps(m.flag()) },
  }));
  testRandomly(
    'com.microsoft.GridSample',
    (m) => ({
      inputs: [m.reals([2, 2, m.between(2, 5), m.between(2, 5)]), m.reals([2, ...m.dims(2), 2], -1.6, 1.6)],
      attributes: {
        mode: m.perhaps(m.pick(['bilinear', 'nearest', 'bicubic'])),
        padding_mode: m.perhaps(m.pick(['zeros', 'border', 'reflection'])),
        align_corners: m.perhaps(m.flag()),
      },
    }),
    2,
  );
});

describe('layer norms', () => {
  for (const name of ['SkipLayerNormalization', 'SkipSimplifiedLayerNormalization']) {
    testRandomly(
      `com.microsoft.${name}`,
      (m) => {
        const [batch, tokens, width] = [...m.dims(2), m.between(3, 9)];
        const row = () => weight(m.reals([width]));
        const skip = m.pick([[batch], [1], []]).concat(tokens, width);
        const biases = name.includes('Simplified') ? [m.perhaps(row())] : [m.perhaps(row()), m.perhaps(row())];
        return {
          inputs: [m.reals([batch, tokens, width]), m.reals(skip), row(), ...biases],
          attributes: { epsilon: m.perhaps({ f: m.real(0, 0.1) }) },
          outputs: m.pick(['y', 'y,,,sum']),
        };
      },
      2,
    );
  }
  testRandomly('com.microsoft.EmbedLayerNormalization', (m) => {
    const [batch, tokens, width] = [...m.dims(2), m.between(3, 9)];
    const ids = (count: number, rows = batch) => m.integers('int32', [rows, tokens], 0, count - 1);
    const table = (...dims: number[]) => weight(m.reals([...dims, width]));
    const segments = m.perhaps(ids(2));
    const extras = [m.perhaps(ids(2)), m.perhaps(ids(6, m.pick([1, batch])))];
    return {
      inputs: [ids(9), segments, table(9), table(6), segments && table(2), table(), table(), ...extras],
      attributes: { epsilon: m.perhaps({ f: m.real(0, 0.1) }), mask_index_type: m.perhaps(1) },
      outputs: m.pick(['y,lengths', 'y,lengths,sum']),
    };
  });
});

/** In any of its forms. The first key is always visible, because the weights of hidden keys alone are mere rounding. */
function paddingMask(m: Maker, batch: number, queries: number, keys: number, forms: string[]): Tensor | undefined {
  const ends = m.list(batch, () => m.between(1, keys));
  const listed = (...rest: number[]) => tensorOf('int32', [batch + rest.length], [...ends, ...rest]);
  const flags = (...dims: number[]) => m.filled('int32', [...dims, keys], (i) => (i % keys === 0 ? 1 : m.flag()));
  const offsets = (step: number) => m.list(batch + 1, (index) => index * step);
  const makers: Record<string, () => Tensor | undefined> = {
    none: () => undefined,
    ends: listed,
    starts: () => listed(...ends.map((end) => m.between(0, end - 1))),
    packed: () => listed(...offsets(queries), ...offsets(keys)),
    keys: () => flags(batch),
    pairs: () => flags(batch, queries),
  };
  return makers[m.pick(forms)]();
}

function attentionAttributes(m: Maker, heads: number): Attributes {
  return {
    num_heads: heads,
    scale: m.perhaps({ f: m.real(0.1, 1) }),
    mask_filter_value: m.perhaps({ f: m.real(-4, 0) }),
    unidirectional: m.flag(),
  };
}

describe('attention', () => {
  testRandomly(
    'com.microsoft.Attention',
    (m) => {
      const [batch, tokens, heads, size, width] = m.dims(5, 3);
      const past = m.pick([0, 0, 1, 3]);
      const valueSize = past > 0 ? size : m.between(1, 4);
      const sizes = [heads * size, heads * size, heads * valueSize];
      const columns = sizes[0] + sizes[1] + sizes[2];
      const attributes = attentionAttributes(m, heads);
      const forms = ['none', 'ends', 'packed', 'keys', 'pairs', ...(attributes.unidirectional ? [] : ['starts'])];
      return {
        inputs: [
          m.reals([batch, tokens, width]),
          weight(m.reals([width, columns])),
          weight(m.reals([columns])),
          paddingMask(m, batch, tokens, past + tokens, forms),
          past > 0 ? m.reals([2, batch, heads, past, size]) : undefined,
          past > 0 ? undefined : m.perhaps(m.reals([m.pick([1, batch]), m.pick([1, heads]), tokens, tokens])),
        ],
        attributes: { ...attributes, qkv_hidden_sizes: valueSize === size ? undefined : sizes },
        outputs: past > 0 ? 'y,present' : 'y',
      };
    },
    5,
  );

  testRandomly(
    'com.microsoft.MultiHeadAttention',
    (m) => {
      const [batch, tokens, heads, size] = m.dims(4, 3);
      const past = m.pick([0, 0, 1, 3]);
      const keys = past > 0 ? tokens : m.between(1, 5);
      const isSplit = past === 0 && m.oneIn(4);
      const valueSize = past > 0 || isSplit ? size : m.between(1, 4);
      const given = (last: number) => m.reals(isSplit ? [batch, heads, keys, last] : [batch, keys, heads * last]);
      const cache = () => (past > 0 ? m.reals([batch, heads, past, size]) : undefined);
      return {
        inputs: [
          m.reals([batch, tokens, heads * size]),
          given(size),
          given(valueSize),
          m.perhaps(weight(m.reals([heads * (2 * size + valueSize)]))),
          paddingMask(m, batch, tokens, past + keys, ['none', 'ends', 'packed', 'keys', 'pairs']),
          m.perhaps(m.reals([m.pick([1, batch]), m.pick([1, heads]), tokens, past + keys])),
          cache(),
          cache(),
        ],
        attributes: attentionAttributes(m, heads),
        outputs: past > 0 ? 'y,key,value' : 'y',
      };
    },
    8,
  );

  testRandomly(
    'com.microsoft.GroupQueryAttention',
    (m) => {
      const [kvHeads, group] = m.dims(2, 2);
      const [heads, size] = [kvHeads * group, m.pick([16, 32])];
      const [past, tokens] = [m.pick([0, 2, 5]), m.pick([1, 1, 3])];
      const batch = past > 0 && tokens > 1 ? 1 : m.between(1, 3);
      const pasts = m.list(batch, (index) => (index === 0 ? past : m.between(Math.min(past, 1), past)));
      const room = past + m.pick([0, 0, 6]);
      const cache = () =>
        m.filled('float32', [batch, kvHeads, room, size], (index) => {
          const row = Math.floor(index / size);
          return row % room < pasts[Math.floor(row / room / kvHeads)] ? m.real(-1, 1) : 0;
        });
      const projection = (count: number) => m.reals([batch, tokens, count * size]);
      const [rotates, half] = [m.flag(), m.pick([8, size / 2])];
      const table = () => (rotates ? weight(m.reals([12, half])) : undefined);
      return {
        inputs: [
          ...(m.oneIn(3)
            ? [projection(heads + 2 * kvHeads), undefined, undefined]
            : [heads, kvHeads, kvHeads].map(projection)),
          cache(),
          cache(),
          m.filled('int32', [batch], (index) => pasts[index] + tokens - 1),
          scalar('int32', past + tokens),
          table(),
          table(),
          rotates ? m.perhaps(m.integers('int64', [batch, tokens], 0, 8)) : undefined,
          m.perhaps(m.reals([m.pick([1, batch]), m.pick([1, heads]), tokens, past + tokens])),
          m.perhaps(m.reals([heads])),
        ],
        attributes: {
          num_heads: heads,
          kv_num_heads: kvHeads,
          do_rotary: rotates,
          rotary_interleaved: m.flag(),
          scale: m.perhaps({ f: m.real(0.1, 1) }),
          softcap: m.perhaps({ f: m.real(0.5, 3) }),
          local_window_size: m.perhaps(m.between(1, 4)),
          smooth_softmax: m.perhaps(m.flag()),
        },
        outputs: 'y,key,value',
      };
    },
    8,
  );

  testRandomly(
    'com.microsoft.RotaryEmbedding',
    (m) => {
      const [batch, tokens, heads, half] = m.dims(4, 3);
      const size = 2 * half + m.pick([0, 0, 4]);
      const isPartial = size > 2 * half;
      const table = () => weight(m.reals([10, half]));
      return {
        inputs: [
          m.reals(m.oneIn(2) ? [batch, heads, tokens, size] : [batch, tokens, heads * size]),
          m.integers('int64', m.oneIn(2) ? [batch, tokens] : [1], 0, 6),
          table(),
          table(),
        ],
        attributes: {
          interleaved: m.flag(),
          num_heads: isPartial ? heads : m.perhaps(heads),
          rotary_embedding_dim: isPartial ? 2 * half : undefined,
        },
      };
    },
    3,
  );
});

describe('weights in blocks', () => {
  const bytes = (m: Maker, ...dims: number[]) => weight(m.integers('uint8', dims, 0, 255));

  testRandomly(
    'com.microsoft.MatMulNBits',
    (m) => {
      const [bits, size, K, N] = [m.pick([2, 4, 4, 8]), m.pick([16, 32, 64]), m.between(1, 150), m.between(1, 9)];
      const blocks = Math.ceil(K / size);
      const zeros = [undefined, bytes(m, N, Math.ceil((blocks * bits) / 8))];
      return {
        inputs: [
          m.reals([...m.dims(m.between(1, 2)), K]),
          bytes(m, N, blocks, (size * bits) / 8),
          weight(m.reals([N, blocks], -0.1, 0.1)),
          m.pick(bits === 4 ? [...zeros, weight(m.reals([N, blocks], 0, 15))] : zeros),
          undefined,
          m.perhaps(weight(m.reals([N]))),
        ],
        attributes: { K, N, bits, block_size: size, accuracy_level: m.perhaps(1) },
      };
    },
    3,
  );

  testRandomly(
    'com.microsoft.GatherBlockQuantized',
    (m) => {
      const [bits, size, blocks] = [m.pick([4, 8]), m.pick([16, 32]), m.between(1, 3)];
      const rows = m.dims(m.between(1, 2));
      return {
        inputs: [
          bytes(m, ...rows, (blocks * size * bits) / 8),
          m.integers(m.pick(['int32', 'int64']), m.dims(m.between(1, 2)), -rows[0], rows[0] - 1),
          weight(m.reals([...rows, blocks])),
          m.perhaps(bytes(m, ...rows, Math.ceil((blocks * bits) / 8))),
        ],
        attributes: { bits, block_size: size, gather_axis: 0, quantize_axis: m.pick([-1, rows.length]) },
      };
    },
    2,
  );
});
