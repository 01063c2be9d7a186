// Seeded random forests in the attributes of ONNX's operators.
import type { Tensor } from 'lanewise';

import { encodeTensor, tensorOf } from '../onnx/protos.js';
import type { Attributes, Maker } from '../onnx/random-nodes.js';

const MODES = ['LEQ', 'LT', 'GTE', 'GT', 'EQ', 'NEQ'];
/** Few, so that features often equal thresholds. */
const NUMBERS = [-Infinity, -2, -0.5, -0, 0, 1e-30, 0.5, 1, 3, Infinity];
const FEATURES = 4;

export function randomRows(m: Maker, type: 'float32' | 'float64' = 'float32'): Tensor {
  return m.filled(type, [m.pick([1, 7, 8, 21, 300]), FEATURES], () => (m.oneIn(6) ? NaN : m.pick(NUMBERS)));
}

/** `weigh` gives the targets and weights of one leaf of a tree. Their attributes start with `prefix`. */
export function listedTrees(m: Maker, prefix: string, weigh: (tree: number) => [number, number][]): Attributes {
  const nodes: { tree: number; id: number; children?: number[] }[] = [];
  for (let tree = 0, count = m.pick([6, 8, 11]); tree < count; tree++) {
    const first = nodes.length;
    const grow = (depth: number): number => {
      const made: (typeof nodes)[number] = { tree, id: nodes.length - first };
      nodes.push(made);
      if (depth > 0 && !m.oneIn(5)) made.children = [grow(depth - 1), grow(depth - 1)];
      return made.id;
    };
    grow(m.between(1, 5));
  }
  const weights = nodes.flatMap(({ tree, id, children }) =>
    children ? [] : weigh(tree).map(([target, value]) => ({ tree, id, target, value })),
  );
  return {
    nodes_treeids: nodes.map(({ tree }) => tree),
    nodes_nodeids: nodes.map(({ id }) => id),
    nodes_featureids: nodes.map(() => m.between(0, FEATURES - 1)),
    nodes_modes: nodes.map(({ children }) => (children ? `BRANCH_${m.pick(MODES)}` : 'LEAF')),
    nodes_values: { floats: nodes.map(() => m.pick(NUMBERS)) },
    nodes_truenodeids: nodes.map(({ children }) => children?.[0] ?? 0),
    nodes_falsenodeids: nodes.map(({ children }) => children?.[1] ?? 0),
    nodes_missing_value_tracks_true: m.perhaps(nodes.map(() => m.flag())),
    [`${prefix}_treeids`]: weights.map(({ tree }) => tree),
    [`${prefix}_nodeids`]: weights.map(({ id }) => id),
    [`${prefix}_ids`]: weights.map(({ target }) => target),
    [`${prefix}_weights`]: { floats: weights.map(({ value }) => value) },
  };
}

/** For TreeEnsemble, whose nodes may also test whether the first feature is in a set. */
export function linkedTrees(m: Maker, type: 'float32' | 'float64', targets: number): Attributes {
  const MEMBER = 6;
  const nodes: { mode: number; children: [isLeaf: number, index: number][] }[] = [];
  let leaves = 0;
  const grow = (depth: number): [number, number] => {
    if (depth === 0) return [1, leaves++];
    const index = nodes.push({ mode: m.between(0, MEMBER), children: [] }) - 1;
    nodes[index].children = [grow(m.between(0, depth - 1)), grow(depth - 1)];
    return [0, index];
  };
  const roots = m.list(m.between(1, 9), () => grow(m.between(1, 4))[1]);
  const tensor = (values: number[], element: 'uint8' | typeof type = type) => ({
    t: encodeTensor(tensorOf(element, [values.length], values)),
  });
  const sets = nodes.flatMap(({ mode }) =>
    mode === MEMBER ? [...m.shuffled([-2, 0, 1, 3]).slice(m.between(0, 3)), NaN] : [],
  );
  return {
    n_targets: targets,
    tree_roots: roots,
    nodes_featureids: nodes.map(({ mode }) => (mode === MEMBER ? 0 : m.between(0, FEATURES - 1))),
    nodes_modes: tensor(
      nodes.map(({ mode }) => mode),
      'uint8',
    ),
    nodes_splits: tensor(nodes.map(() => m.pick(NUMBERS))),
    nodes_trueleafs: nodes.map(({ children }) => children[0][0]),
    nodes_truenodeids: nodes.map(({ children }) => children[0][1]),
    nodes_falseleafs: nodes.map(({ children }) => children[1][0]),
    nodes_falsenodeids: nodes.map(({ children }) => children[1][1]),
    nodes_missing_value_tracks_true: m.perhaps(nodes.map(() => m.flag())),
    membership_values: sets.length > 0 ? tensor(sets) : undefined,
    leaf_targetids: m.list(leaves, () => m.between(0, targets - 1)),
    leaf_weights: tensor(m.list(leaves, () => m.real(-1, 1))),
  };
}
