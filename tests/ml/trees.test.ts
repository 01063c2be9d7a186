import { describe, expect, test } from '@jest/globals';
import { Session, Tensor } from 'lanewise';

import { makeModel, node, port } from '../onnx/make-model.js';
import { BACKEND_ORDERS, expectAsOracle, runOnce } from '../onnx/oracle.js';
import { encodeTensor } from '../onnx/protos.js';
import { keepRuntime, Maker, specOf, testRandomly, type Attributes } from '../onnx/random-nodes.js';
import { linkedTrees, listedTrees, randomRows } from './random-trees.js';

keepRuntime();

const TRANSFORMS = ['NONE', 'SOFTMAX', 'LOGISTIC', 'SOFTMAX_ZERO'];

/** Each tree weighs one target, as boosted trees do, or each leaf weighs them all. */
function leafWeights(m: Maker, targets: number, low = -1, high = 1): (tree: number) => [number, number][] {
  const isBoosted = m.oneIn(2);
  return (tree) =>
    isBoosted ? [[tree % targets, m.real(low, high)]] : m.list(targets, (target) => [target, m.real(low, high)]);
}

testRandomly(
  'ai.onnx.ml.TreeEnsembleRegressor',
  (m) => {
    const [targets, isProbit] = [m.pick([1, 2, 5]), m.oneIn(5)];
    const [low, high] = isProbit ? [0.01, 0.04] : [-1, 1];
    return {
      inputs: [randomRows(m, m.pick(['float32', 'float32', 'float64']))],
      attributes: {
        ...listedTrees(m, 'target', leafWeights(m, targets, low, high)),
        n_targets: targets,
        aggregate_function: m.perhaps(m.pick(['SUM', 'AVERAGE', 'MIN', 'MAX'])),
        base_values: isProbit || m.oneIn(2) ? { floats: m.list(targets, () => m.real(low, high)) } : undefined,
        post_transform: isProbit ? 'PROBIT' : targets > 1 ? m.pick(TRANSFORMS) : undefined,
      },
    };
  },
  6,
);

testRandomly(
  'ai.onnx.ml.TreeEnsembleClassifier',
  (m) => {
    const classes = m.pick([2, 3, 6]);
    const columns = classes === 2 ? 1 : classes;
    const labels = m.list(classes, (index) => 10 - index);
    return {
      inputs: [randomRows(m)],
      attributes: {
        ...listedTrees(m, 'class', leafWeights(m, columns)),
        ...(m.oneIn(2) ? { classlabels_int64s: labels } : { classlabels_strings: labels.map(String) }),
        base_values: { floats: m.list(columns, () => m.real(-1, 1)) },
        post_transform: m.pick(classes === 2 ? ['NONE', 'LOGISTIC'] : TRANSFORMS),
      },
      outputs: 'label,scores',
    };
  },
  4,
);

testRandomly(
  'ai.onnx.ml.TreeEnsemble',
  (m) => {
    const [type, targets] = [m.pick(['float32', 'float32', 'float64'] as const), m.between(1, 3)];
    return {
      // ONNX Runtime looks only integers up in a set, and sets are for the first feature.
      inputs: [
        m.filled(type, [m.pick([1, 21]), 4], (i) => (i % 4 === 0 ? m.between(-2, 3) : m.pick([NaN, -2, 0, 0.5, 3]))),
      ],
      attributes: {
        ...linkedTrees(m, type, targets),
        aggregate_function: m.perhaps(m.between(0, 3)),
      },
      mlOpset: 5,
    };
  },
  4,
);

// ONNX Runtime has these two numbers the other way round, so it runs the transform as a node of its own.
test.each([
  [1, 'Softmax'],
  [2, 'Sigmoid'],
])("TreeEnsemble's post_transform %i is %s", (transform, operator) => {
  const m = new Maker(3);
  const trees = linkedTrees(m, 'float32', 3);
  const made = (post_transform: number, outputs: string) =>
    specOf('ai.onnx.ml.TreeEnsemble', { inputs: [x], attributes: { ...trees, post_transform }, outputs, mlOpset: 5 });
  const x = m.integers('float32', [9, 4], 0, 3);
  return expectAsOracle(...made(transform, 'y'), {
    oracleNodes: [...made(0, 'sums')[0].nodes, node(operator, 'sums', 'y')],
  });
});

function modelOf(operator: string, attributes: Attributes): Uint8Array {
  const [spec] = specOf(`ai.onnx.ml.${operator}`, { inputs: [new Tensor('float32', [0])], attributes });
  return makeModel({ ...spec, inputs: [port('input0_', 'float32', ['rows', 'features'])] });
}

test.each([0, 1])('a set holds no fraction, and NaN only if missing values track true: %i', async (missing) => {
  const numbers = (type: 'float32' | 'uint8', ...values: number[]) => ({ t: encodeTensor(new Tensor(type, values)) });
  const model = modelOf('TreeEnsemble', {
    ...{ n_targets: 1, tree_roots: [0], nodes_featureids: [0], nodes_missing_value_tracks_true: [missing] },
    ...{ nodes_modes: numbers('uint8', 6), nodes_splits: numbers('float32', 0) },
    ...{ nodes_trueleafs: [1], nodes_truenodeids: [1], nodes_falseleafs: [1], nodes_falsenodeids: [0] },
    ...{ leaf_targetids: [0, 0], leaf_weights: numbers('float32', 0, 1) },
    membership_values: numbers('float32', 0, 7, NaN),
  });
  for (const backends of BACKEND_ORDERS) {
    const { y } = await runOnce(model, { input0_: new Tensor('float32', [7, 0, 0.5, 1, NaN], [5, 1]) }, backends);
    expect([...y.data]).toEqual([1, 1, 0, 0, missing]);
  }
});

test('the tuned kernel runs, and a row gets the same sums alone, in a batch and on two threads', async () => {
  const m = new Maker(2);
  const model = modelOf('TreeEnsembleRegressor', { ...listedTrees(m, 'target', leafWeights(m, 3)), n_targets: 3 });
  const input0_ = m.reals([5003, 4], -2, 2);
  const session = await Session.load(model, { threads: 2 });
  const { y } = await session.run({ input0_ });
  expect((await session.profile({ input0_ })).map(({ kernel }) => kernel)).toEqual(['forest_f32']);
  const alone = await session.run({ input0_: new Tensor('float32', input0_.data.slice(0, 4), [1, 4]) });
  session.dispose();
  expect(alone.y.data).toEqual(y.data.slice(0, 3));
  expect((await runOnce(model, { input0_ }, ['reference'])).y.data).toEqual(y.data);
});

test('a forest too large for the cache gives the reference sums, on one thread and on two', async () => {
  const m = new Maker(4);
  // Full trees, in which node i has the children 2i + 1 and 2i + 2.
  const [TREES, NODES] = [18, 4095];
  const all = m.list(TREES * NODES, (i) => ({
    tree: Math.floor(i / NODES),
    id: i % NODES,
    isLeaf: i % NODES >= NODES >> 1,
  }));
  const leaves = all.filter(({ isLeaf }) => isLeaf);
  const model = modelOf('TreeEnsembleRegressor', {
    n_targets: 1,
    nodes_treeids: all.map(({ tree }) => tree),
    nodes_nodeids: all.map(({ id }) => id),
    nodes_featureids: all.map(() => m.between(0, 11)),
    nodes_modes: all.map(({ isLeaf }) => (isLeaf ? 'LEAF' : 'BRANCH_LEQ')),
    nodes_values: { floats: all.map(() => m.real(-1, 1)) },
    nodes_truenodeids: all.map(({ id, isLeaf }) => (isLeaf ? 0 : 2 * id + 1)),
    nodes_falsenodeids: all.map(({ id, isLeaf }) => (isLeaf ? 0 : 2 * id + 2)),
    target_treeids: leaves.map(({ tree }) => tree),
    target_nodeids: leaves.map(({ id }) => id),
    target_ids: leaves.map(() => 0),
    target_weights: { floats: leaves.map(() => m.real(-1, 1)) },
  });
  const input0_ = m.reals([2503, 12], -2, 2);
  const expected = await runOnce(model, { input0_ }, ['reference']);
  for (const threads of [1, 2]) {
    using session = await Session.load(model, { threads });
    expect((await session.run({ input0_ })).y.data).toEqual(expected.y.data);
  }
});

describe('a broken tree', () => {
  const stump = {
    nodes_treeids: [0, 0, 0],
    nodes_nodeids: [0, 1, 2],
    nodes_featureids: [2, 0, 0],
    nodes_modes: ['BRANCH_LEQ', 'LEAF', 'LEAF'],
    nodes_values: { floats: [0, 0, 0] },
    nodes_truenodeids: [1, 0, 0],
    nodes_falsenodeids: [2, 0, 0],
    target_treeids: [0, 0],
    target_nodeids: [1, 2],
    target_ids: [0, 0],
    target_weights: { floats: [1, 2] },
    n_targets: 1,
  };
  const refusal = (model: Uint8Array, code: string, message: RegExp, backends?: string[]) =>
    expect(runOnce(model, { input0_: new Tensor('float32', [1, 2], [1, 2]) }, backends)).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });

  test.each<[string, Attributes, RegExp]>([
    ['a node that is its own child', { nodes_truenodeids: [0, 0, 0] }, /cycle/],
    ['a longer cycle', { nodes_modes: ['BRANCH_LEQ', 'BRANCH_LT', 'LEAF'], nodes_falsenodeids: [2, 2, 0] }, /cycle/],
    ['a child out of range', { nodes_falsenodeids: [3, 0, 0] }, /tree 0 refers to its node 3/],
    ['two nodes with one number', { nodes_nodeids: [0, 1, 1] }, /two nodes with the number 1/],
    ['a short list', { nodes_featureids: [0] }, /nodes_featureids has 1 entries, but needs 3/],
    ['a negative feature', { nodes_featureids: [-1, 0, 0] }, /reads the feature -1/],
    ['a target out of range', { target_ids: [0, 1] }, /target 1, but there are only 1/],
    ['an unknown mode', { nodes_modes: ['BRANCH', 'LEAF', 'LEAF'] }, /unknown mode "BRANCH"/],
  ])('with %s is refused', (_, changes, message) =>
    refusal(modelOf('TreeEnsembleRegressor', { ...stump, ...changes }), 'MODEL_INVALID', message),
  );

  test("of TreeEnsemble's form is refused too", async () => {
    const whole = linkedTrees(new Maker(1), 'float32', 1);
    const all = (value: number) => (whole.nodes_trueleafs as number[]).map(() => value);
    const broken = (changes: Attributes) => modelOf('TreeEnsemble', { ...whole, ...changes });
    await refusal(broken({ nodes_trueleafs: all(0), nodes_truenodeids: all(0) }), 'MODEL_INVALID', /cycle/);
    await refusal(broken({ nodes_truenodeids: all(999) }), 'MODEL_INVALID', /has the child 999/);
    await refusal(broken({ tree_roots: [-1] }), 'MODEL_INVALID', /root -1/);
  });

  test.each(BACKEND_ORDERS.map((order) => [order]))('that reads past a row is refused on %s', (backends) =>
    refusal(modelOf('TreeEnsembleRegressor', stump), 'SHAPE_MISMATCH', /\[1, 2\], but the trees read 3/, backends),
  );
});
