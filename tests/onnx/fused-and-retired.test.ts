// The operators that ONNX Runtime's optimiser writes and those that ONNX has retired, against ONNX Runtime.
import { describe, expect, test } from '@jest/globals';

import { difference } from './compare.js';
import { floats, ints, makeModel, node, port, scalar } from './make-model.js';
import { expectAsOracle, runOnce } from './oracle.js';
import { tensorOf } from './protos.js';
import { keepRuntime, Maker, testRandomly, weight } from './random-nodes.js';

keepRuntime();

describe('fused', () => {
  testRandomly(
    'com.microsoft.FusedConv',
    (m) => {
      const [group, inputs, outputs, kernel] = m.dims(4, 3);
      const activations: [string, number[]?][] = [
        ['Relu'],
        ['Tanh'],
        ['Sigmoid'],
        ['LeakyRelu', [m.real(0, 1)]],
        ['Clip', [m.real(-1, 0), m.real(0, 1)]],
        ['HardSigmoid', [m.real(0, 1), m.real(0, 1)]],
      ];
      const [activation, parameters] = m.pick(activations);
      return {
        inputs: [
          m.reals([2, group * inputs, 5, 6]),
          weight(m.reals([group * outputs, inputs, kernel, kernel])),
          m.perhaps(weight(m.reals([group * outputs]))),
          m.perhaps(m.reals([2, group * outputs, 5, 6])),
        ],
        attributes: {
          group,
          auto_pad: 'SAME_UPPER',
          activation,
          activation_params: parameters && { floats: parameters },
        },
      };
    },
    3,
  );

  const activations = Object.entries({
    Relu: [],
    Tanh: [],
    Sigmoid: [],
    Softplus: [],
    Softsign: [],
    Elu: ['alpha'],
    LeakyRelu: ['alpha'],
    ThresholdedRelu: ['alpha'],
    Selu: ['alpha', 'gamma'],
    HardSigmoid: ['alpha', 'beta'],
    ScaledTanh: ['alpha', 'beta'],
    ParametricSoftplus: ['alpha', 'beta'],
  });
  for (const [activation, names] of activations) {
    testRandomly(
      `com.microsoft.FusedGemm with ${activation}`,
      (m) => {
        const transB = m.flag();
        const parameters = names.map((name) => [`activation_${name}`, { f: m.real(0.1, 1.5) }]);
        return {
          inputs: [m.reals([3, 4]), weight(m.reals(transB ? [5, 4] : [4, 5])), m.perhaps(weight(m.reals([5])))],
          attributes: { transB, alpha: m.perhaps({ f: 2 }), activation, ...Object.fromEntries(parameters) },
        };
      },
      1 / 3,
    );
  }

  testRandomly('com.microsoft.TransposeMatMul', (m) => ({
    inputs: [m.reals([2, 4, 4]), m.reals([4, 4])],
    attributes: { transA: m.flag(), transB: m.flag(), alpha: { f: m.real(-2, 2) } },
  }));

  // These have no CPU kernel in ONNX Runtime Web, so it runs what they stand for.
  const m = new Maker(0);
  const weights = { w: m.reals([4, 4]), filters: m.reals([4, 4, 2, 1]), b: m.reals([4]) };
  const channelsLast = { perm: [0, 2, 3, 1] };
  test.each([
    ['BiasAdd', 'x, b, x', {}, [node('Sum', 'x, b, x', 'y')]],
    ['GemmFastGelu', 'x, w, b', {}, [node('MatMul', 'x, w', 'p'), node('com.microsoft.FastGelu', 'p, b', 'y')]],
    [
      'BiasSplitGelu',
      'x, b',
      {},
      [
        node('Add', 'x, b', 'p'),
        node('Split', 'p', 'left, right', { axis: -1, num_outputs: 2 }),
        node('Gelu', 'right', 'gate'),
        node('Mul', 'left, gate', 'y'),
      ],
    ],
    [
      'NhwcFusedConv',
      'x, filters, b, x',
      { activation: 'Relu', pads: [1, 0, 0, 0] },
      [
        node('Transpose', 'x', 'first', { perm: [0, 3, 1, 2] }),
        node('Conv', 'first, filters, b', 'p', { pads: [1, 0, 0, 0] }),
        node('Transpose', 'p', 'last', channelsLast),
        node('Add', 'last, x', 'sum'),
        node('Relu', 'sum', 'y'),
      ],
    ],
  ])('%s', (name, inputs, attributes, spelt) =>
    expectAsOracle(
      { nodes: [node(`com.microsoft.${name}`, inputs, 'y', attributes)], weights, outputs: ['y'] },
      { x: m.reals([2, 3, 5, 4]) },
      { oracleNodes: spelt },
    ),
  );
});

describe('retired', () => {
  const real = (m: Maker) => ({ f: m.real(0.2, 2) });
  for (const name of ['Affine', 'ParametricSoftplus', 'ScaledTanh']) {
    testRandomly(name, (m) => ({
      inputs: [m.reals(m.dims(2))],
      attributes: { alpha: real(m), beta: real(m) },
      opset: 7,
    }));
  }
  testRandomly('Scale', (m) => ({ inputs: [m.reals(m.dims(2))], attributes: { scale: real(m) }, opset: 7 }));
  testRandomly('ImageScaler', (m) => ({
    inputs: [m.reals([2, 3, ...m.dims(2)])],
    attributes: { scale: real(m), bias: { floats: m.list(3, () => m.real(-1, 1)) } },
    opset: 7,
  }));
  testRandomly('Crop', (m) => ({
    inputs: [m.reals([2, 2, 7, 8])],
    attributes: { border: m.list(4, () => m.between(0, 3)), scale: m.perhaps(m.dims(2)) },
    opset: 7,
  }));
  testRandomly('DynamicSlice', (m) => ({
    inputs: [m.reals([4, 5]), ints(m.between(-4, 1)), ints(m.between(2, 9)), m.perhaps(ints(1))],
    opset: 9,
  }));
  testRandomly('MeanVarianceNormalization', (m) => ({
    inputs: [m.reals([2, 3, 4, 5])],
    attributes: { across_channels: m.flag(), normalize_variance: m.flag() },
    opset: 7,
  }));
  testRandomly('com.microsoft.ExpandDims', (m) => ({ inputs: [m.reals([2, 3]), scalar('int32', m.between(-3, 2))] }));
  testRandomly('com.microsoft.GatherND', (m) => ({ inputs: [m.reals([3, 3, 2]), m.integers('int32', [4, 2], 0, 2)] }));
  testRandomly('com.microsoft.Pad', (m) => ({
    inputs: [m.reals([3, 4]), m.integers('int64', [4], 0, 2), m.perhaps(m.reals([1]))],
    attributes: { mode: m.pick(['constant', 'reflect', 'edge']) },
  }));
  testRandomly('com.microsoft.Range', (m) => ({
    inputs: [scalar('int32', m.between(-3, 3)), scalar('int32', 9), m.perhaps(scalar('int32', 2))],
  }));

  // No runtime has these any more, so the values are those of their definitions.
  test.each([
    ['ConstantFill', '', { shape: [2], value: { f: 3 } }, floats(3, 3)],
    ['ConstantFill', 'x', { extra_shape: [2], dtype: 7 }, tensorOf('int64', [1, 2], [0, 0])],
    ['ConstantFill', 'x', { input_as_shape: 1, value: { f: 1 } }, floats(1, 1, 1)],
    ['GivenTensorFill', '', { shape: [2], values: { floats: [4, 5] } }, floats(4, 5)],
  ])('%s of "%s" with %j', async (name, input, attributes, expected) => {
    const model = makeModel({
      nodes: [node(name, input, 'y', attributes)],
      inputs: [port('x', 'int64')],
      outputs: ['y'],
    });
    expect(difference((await runOnce(model, { x: ints(3) })).y, expected)).toBeUndefined();
  });
});
