// The rest of ai.onnx.ml with seeded random attributes, against ONNX Runtime.
import { describe, expect, test } from '@jest/globals';
import { Tensor } from 'lanewise';

import { makeModel, mapOf, node, port, type AttributeValue } from '../onnx/make-model.js';
import { runOnce } from '../onnx/oracle.js';
import { encodeTensor } from '../onnx/protos.js';
import { keepRuntime, testRandomly, weight, type Attributes, type Maker } from '../onnx/random-nodes.js';

keepRuntime();

const TRANSFORMS = ['NONE', 'SOFTMAX', 'LOGISTIC', 'SOFTMAX_ZERO'];
const WORDS = ['', 'cat', 'dog', 'émeu', 'fox', 'gnu'];

const floats = (m: Maker, count: number, low = -1, high = 1) => ({ floats: m.list(count, () => m.real(low, high)) });
const words = (m: Maker, dims: number[]): Tensor =>
  new Tensor(
    'string',
    m.list(dims[0] * dims[1], () => m.pick(WORDS)),
    dims,
  ) as never;
const numbers = (m: Maker, dims: number[]): Tensor =>
  m.oneIn(4) ? m.integers(m.pick(['int32', 'int64']), dims, -2, 2) : m.reals(dims);

function labels(m: Maker, count: number): Attributes {
  const list = m.list(count, (index) => 10 - index);
  return m.oneIn(2) ? { classlabels_ints: list } : { classlabels_strings: list.map(String) };
}

describe('models', () => {
  testRandomly('ai.onnx.ml.LinearRegressor', (m) => {
    const [rows, features, targets] = m.dims(3);
    return {
      inputs: [m.reals([rows, features])],
      attributes: {
        targets,
        coefficients: floats(m, targets * features, -0.1, 0.1),
        intercepts: floats(m, targets, 0.45, 0.55),
        post_transform: m.pick(['PROBIT', ...(targets > 1 ? TRANSFORMS : ['NONE'])]),
      },
    };
  });

  testRandomly(
    'ai.onnx.ml.LinearClassifier',
    (m) => {
      const [rows, features, columns] = m.dims(3);
      return {
        inputs: [numbers(m, [rows, features])],
        attributes: {
          ...labels(m, Math.max(columns, 2)),
          coefficients: floats(m, columns * features),
          intercepts: floats(m, columns),
          multi_class: m.flag(),
          post_transform: m.pick(columns > 1 ? TRANSFORMS : ['NONE', 'LOGISTIC']),
        },
        outputs: 'label,scores',
      };
    },
    3,
  );

  const kernel = (m: Maker): Attributes => ({
    kernel_type: m.pick(['LINEAR', 'POLY', 'RBF', 'SIGMOID']),
    kernel_params: { floats: [m.real(0.1, 1), m.real(-1, 1), m.between(1, 4)] },
  });

  testRandomly(
    'ai.onnx.ml.SVMRegressor',
    (m) => {
      const [[rows, features], count] = [m.dims(2), m.between(0, 5)];
      return {
        inputs: [m.reals([rows, features])],
        attributes: {
          ...kernel(m),
          n_supports: count,
          support_vectors: count > 0 ? floats(m, count * features) : undefined,
          coefficients: floats(m, count || features),
          rho: floats(m, 1),
          one_class: Number(m.oneIn(4)),
        },
      };
    },
    2,
  );

  testRandomly(
    'ai.onnx.ml.SVMClassifier',
    (m) => {
      const [[rows, features], sizes] = [m.dims(2), m.dims(m.between(2, 5))];
      const [classes, count] = [sizes.length, sizes.reduce((sum, size) => sum + size)];
      const pairs = (classes * (classes - 1)) / 2;
      const machine = m.oneIn(6)
        ? { coefficients: floats(m, (classes + 1) * features), rho: floats(m, 1), ...labels(m, classes + 1) }
        : {
            ...labels(m, classes),
            vectors_per_class: sizes,
            support_vectors: floats(m, count * features),
            coefficients: floats(m, (classes - 1) * count),
            rho: floats(m, pairs),
            ...m.perhaps({ prob_a: floats(m, pairs, -3, 0), prob_b: floats(m, pairs) }),
          };
      return {
        inputs: [numbers(m, [rows, features])],
        attributes: { ...kernel(m), ...machine, post_transform: classes > 2 ? m.pick(TRANSFORMS) : undefined },
        outputs: 'label,scores',
      };
    },
    4,
  );
});

describe('features', () => {
  testRandomly('ai.onnx.ml.ArrayFeatureExtractor', (m) => {
    const dims = m.dims(m.between(1, 3));
    return { inputs: [numbers(m, dims), m.integers('int64', m.dims(m.between(1, 2)), 0, dims[dims.length - 1] - 1)] };
  });
  testRandomly('ai.onnx.ml.Binarizer', (m) => ({
    inputs: [m.reals(m.dims(2))],
    attributes: { threshold: m.perhaps({ f: m.real(-1, 1) }) },
  }));
  testRandomly('ai.onnx.ml.CategoryMapper', (m) => ({
    inputs: [m.oneIn(2) ? words(m, m.dims(2)) : m.integers('int64', m.dims(2), 0, 5)],
    attributes: {
      cats_strings: m.shuffled(WORDS).slice(2),
      cats_int64s: m.shuffled([0, 1, 2, 3, 4, 5]).slice(2),
      default_int64: m.perhaps(77),
      default_string: m.perhaps('none'),
    },
  }));
  testRandomly('ai.onnx.ml.FeatureVectorizer', (m) => {
    const [rows, widths] = [m.between(1, 3), m.dims(m.between(1, 3))];
    return { inputs: widths.map(() => m.reals([rows, m.between(1, 4)])), attributes: { inputdimensions: widths } };
  });
  testRandomly('ai.onnx.ml.Imputer', (m) => {
    const dims = m.dims(2);
    const count = m.pick([1, dims[1]]);
    if (m.oneIn(3)) {
      const attributes = { imputed_value_int64s: m.dims(count, 99), replaced_value_int64: m.flag() };
      return { inputs: [m.integers('int64', dims, 0, 2)], attributes };
    }
    return {
      inputs: [m.filled('float32', dims, () => m.pick([NaN, 0, 1]))],
      attributes: { imputed_value_floats: floats(m, count), replaced_value_float: { f: m.pick([NaN, 1]) } },
    };
  });
  testRandomly(
    'ai.onnx.ml.LabelEncoder',
    (m) => {
      const [keys, values] = m.list(2, () => m.pick(['strings', 'int64s', 'floats']));
      const kinds: Record<string, [list: AttributeValue, input: Tensor, fallback: Attributes]> = {
        strings: [m.shuffled(WORDS).slice(3), words(m, [2, 5]), { default_string: 'none' }],
        int64s: [[4, -1, 2], m.integers('int64', [9], -1, 4), { default_int64: 77 }],
        floats: [
          { floats: [0.5, 2, -1] },
          m.filled('float32', [9], () => m.pick([0.5, 2, 3])),
          { default_float: { f: 7 } },
        ],
      };
      const attributes = { [`keys_${keys}`]: kinds[keys][0], [`values_${values}`]: kinds[values][0] };
      return { inputs: [kinds[keys][1]], attributes: { ...attributes, ...m.perhaps(kinds[values][2]) } };
    },
    2,
  );
  testRandomly('ai.onnx.ml.LabelEncoder of the first version', (m) => ({
    inputs: [m.oneIn(2) ? words(m, m.dims(2)) : m.integers('int64', m.dims(2), -1, 5)],
    attributes: { classes_strings: m.shuffled(WORDS).slice(2), default_int64: m.perhaps(77) },
    mlOpset: 1,
  }));
  testRandomly('ai.onnx.ml.LabelEncoder with tensors', (m) => ({
    inputs: [m.filled('float32', [9], () => m.pick([NaN, 1, 2]))],
    attributes: {
      keys_tensor: { t: encodeTensor(new Tensor('float32', [NaN, 1])) },
      values_tensor: { t: encodeTensor(m.integers('int64', [2], 0, 99)) },
      default_tensor: { t: encodeTensor(m.integers('int64', [1], 0, 99)) },
    },
    mlOpset: 4,
  }));
  testRandomly(
    'ai.onnx.ml.Normalizer',
    (m) => ({ inputs: [numbers(m, m.dims(m.between(1, 2)))], attributes: { norm: m.pick(['MAX', 'L1', 'L2']) } }),
    2,
  );
  testRandomly('ai.onnx.ml.OneHotEncoder', (m) =>
    m.oneIn(2)
      ? { inputs: [words(m, m.dims(2))], attributes: { cats_strings: m.shuffled(WORDS).slice(2) } }
      : { inputs: [m.integers(m.pick(['int64', 'float32']), m.dims(2), 0, 4)], attributes: { cats_int64s: [3, 0, 1] } },
  );
  testRandomly('ai.onnx.ml.Scaler', (m) => {
    const dims = m.dims(2);
    const count = m.pick([1, dims[1]]);
    return { inputs: [numbers(m, dims)], attributes: { offset: floats(m, count), scale: floats(m, count) } };
  });
  testRandomly('com.microsoft.CDist', (m) => ({
    inputs: [m.reals([m.between(1, 4), 5]), weight(m.reals([m.between(1, 4), 5]))],
    attributes: { metric: m.pick(['sqeuclidean', 'euclidean']) },
  }));

  test('OneHotEncoder refuses an unknown category unless it may give zeros', async () => {
    const nodes = [node('ai.onnx.ml.OneHotEncoder', 'x', 'y', { cats_strings: ['cat'], zeros: 0 })];
    const model = makeModel({ nodes, inputs: [port('x', 'string')], outputs: ['y'] });
    const x = new Tensor('string', ['dog']) as never;
    await expect(runOnce(model, { x })).rejects.toMatchObject({
      code: 'INVALID_VALUE',
      message: expect.stringMatching(/"dog", which is none of the 1 categories/),
    });
  });
});

// ONNX Runtime Web takes no maps, so these values are the specification's.
describe('maps', () => {
  const run = async (
    operator: string,
    attributes: Record<string, AttributeValue>,
    map: Map<string | bigint, number>,
  ) => {
    const inputs = [mapOf(typeof [...map.keys()][0] === 'bigint' ? 'int64' : 'string', port('x', 'float32'))];
    const model = makeModel({ nodes: [node(`ai.onnx.ml.${operator}`, 'x', 'y', attributes)], inputs, outputs: ['y'] });
    const { y } = await runOnce(model, { x: map as never });
    return [y.dims, Array.from(y.data as ArrayLike<unknown>)];
  };
  const byNumber = new Map([
    [3n, 1.5],
    [9n, 7],
    [0n, -2],
  ]);

  test('DictVectorizer puts each known key in its place', async () => {
    const byWord = new Map(Object.entries({ c: 4, unknown: 9, a: 2 }));
    expect(await run('DictVectorizer', { string_vocabulary: ['a', 'b', 'c'] }, byWord)).toEqual([
      [1, 3],
      [2, 0, 4],
    ]);
    expect(await run('DictVectorizer', { string_vocabulary: ['a'] }, new Map())).toEqual([[1, 1], [0]]);
    expect(await run('DictVectorizer', { int64_vocabulary: [9, 1] }, byNumber)).toEqual([
      [1, 2],
      [7, 0],
    ]);
  });

  test('CastMap lists the values by their keys', async () => {
    expect(await run('CastMap', {}, byNumber)).toEqual([
      [1, 3],
      [-2, 1.5, 7],
    ]);
    expect(await run('CastMap', { cast_to: 'TO_STRING' }, byNumber)).toEqual([
      [1, 3],
      ['-2', '1.5', '7'],
    ]);
    const sparse = { cast_to: 'TO_INT64', map_form: 'SPARSE', max_map: 4 };
    expect(await run('CastMap', sparse, byNumber)).toEqual([
      [1, 4],
      [-2n, 0n, 0n, 1n],
    ]);
  });

  test('a map with keys of another type is refused', () =>
    expect(run('DictVectorizer', { string_vocabulary: ['a'] }, byNumber)).rejects.toMatchObject({
      code: 'MODEL_INVALID',
    }));
});
