// Random valid ONNX graphs. A seed always gives the same graph and inputs.
import { Tensor } from 'lanewise';

import { makeModel, port } from '../onnx/make-model.js';
import { Dice } from './dice.js';
import { eachRun, isFixed, range } from './dims.js';
import { Draft, type Input, type Pattern, type Value } from './draft.js';
import { attention, rotation, speltAttention } from './patterns/attention.js';
import { branching, loop } from './patterns/control-flow.js';
import { activation, arithmetic, chain, choice, rounding } from './patterns/elementwise.js';
import * as indexing from './patterns/indexing.js';
import { concatenation, MOVES, pixelShuffle, slice, split, transposition, view } from './patterns/movement.js';
import { batchedProduct, blockProduct, dense, doubleProduct, gemm, recurrent } from './patterns/matmuls.js';
import * as quantized from './patterns/quantized.js';
import { normalization, reduction, search, softmax, speltNormalization } from './patterns/reductions.js';
import * as sampling from './patterns/sampling.js';
import * as selection from './patterns/selection.js';
import { averagePool, convolution, maxPool, resize, thinDeconvolution } from './patterns/windows.js';

export type Feeds = Record<string, Tensor>;

export interface RandomGraph {
  model: Uint8Array;
  outputs: Value[];
  /** The same computation with every value as an output, which leaves nothing to fuse. */
  unfused: Uint8Array;
  /** One for each set of sizes. */
  feeds: Feeds[];
  /** With a few elements that are not finite. */
  nonFinite: Feeds;
  hasInfinities: boolean;
  /** For each set of sizes, with every byte of the data set to 0xFF, or to 0x7E, which makes huge floats. */
  junk: Feeds[];
  draft: Draft;
}

const move: Pattern = (g) => g.dice.pick(MOVES)(g);
const ELEMENTWISE = [activation, arithmetic, chain];
const WINDOWS = [convolution, convolution, convolution, convolution, maxPool, averagePool, resize];
const TOKENS = [
  dense,
  dense,
  batchedProduct,
  speltAttention,
  speltAttention,
  speltNormalization,
  normalization,
  softmax,
];
const RARE = [choice, rounding, search, pixelShuffle, gemm, gemm, blockProduct, recurrent, attention, rotation, loop];
const QUANTIZED = Object.values(quantized).concat(quantized.qdqProduct, quantized.qdqProduct, quantized.qdqGroup);
const DEEP = [convolution, quantized.qdqProduct, quantized.linearProduct];
const GENERAL = [...ELEMENTWISE, move, move, move, reduction];

const LONG_TAIL = [indexing, sampling, selection]
  .flatMap((patterns) => Object.values(patterns))
  .concat(thinDeconvolution, doubleProduct);

const ALIASING = [concatenation, concatenation, split, slice, view, activation, arithmetic, arithmetic, softmax, loop];
const LAYOUT = [
  transposition,
  transposition,
  transposition,
  move,
  move,
  move,
  arithmetic,
  choice,
  reduction,
  search,
  softmax,
];

const THEMES: { ranks: number[]; patterns: Pattern[]; mostPatterns?: number }[] = [
  { ranks: [1, 2, 3], patterns: ALIASING, mostPatterns: 12 },
  { ranks: [3, 4], patterns: LAYOUT, mostPatterns: 9 },
  { ranks: [4], patterns: [...WINDOWS, ...GENERAL] },
  { ranks: [4, 4, 3, 5], patterns: [...WINDOWS, move] },
  { ranks: [3, 3, 4, 2], patterns: [...TOKENS, ...GENERAL] },
  { ranks: range(6), patterns: GENERAL },
  { ranks: [4, 3, 2], patterns: [...LONG_TAIL, choice, search, ...GENERAL] },
  { ranks: [4], patterns: [...QUANTIZED, move] },
  { ranks: [4, 3, 2], patterns: [...QUANTIZED, ...ELEMENTWISE, move, move] },
  { ranks: [2, 3, 4], patterns: [...WINDOWS, ...TOKENS, ...QUANTIZED, ...GENERAL, ...RARE] },
];

function spoiled(dice: Dice, tensor: Tensor, numbers: number[]): Tensor {
  if (tensor.type !== 'float32' || tensor.data.length === 0 || dice.oneIn(4)) return tensor;
  const data = (tensor.data as Float32Array).slice();
  for (let count = dice.between(1, 3); count > 0; count--) data[dice.between(0, data.length - 1)] = dice.pick(numbers);
  return new Tensor('float32', data, tensor.dims);
}

function filled({ type, data, dims }: Tensor, byte: number): Tensor {
  const copy = data.slice();
  new Uint8Array(copy.buffer).fill(type === 'bool' ? 1 : byte);
  return new Tensor(type, copy, dims);
}

export function generate(seed: number): RandomGraph {
  const dice = new Dice(seed);
  const { ranks, patterns, mostPatterns = 5 } = dice.pick(THEMES);
  const g = new Draft(dice, dice.pick(ranks));
  const next = (): Pattern =>
    dice.oneIn(20)
      ? (): Value => branching(g, next)
      : dice.pick(dice.oneIn(10) ? RARE : g.isDeep && !dice.oneIn(4) ? DEEP : patterns);
  for (let count = dice.between(1, g.isLarge || g.isDeep ? 2 : mostPatterns); count > 0; count--) next()(g);

  const isOutput = (value: Value): boolean => !g.hidden.has(value) && (!g.read.has(value) || dice.oneIn(14));
  const outputs = g.computed.filter(isOutput);
  if (dice.oneIn(20)) outputs.push(dice.pick([...g.inputs, ...g.constants]));
  const hidesRanks = dice.oneIn(6);
  const inputs = g.inputs.map(({ name, type, dims }) => {
    if (hidesRanks && !dice.oneIn(3)) return port(name, type);
    const isOpen = (axis: number): boolean => !isFixed(dims[axis]) || (g.isDynamic && dice.oneIn(6));
    return port(
      name,
      type,
      dims.map(([size], axis) => (isOpen(axis) ? `${name}_${axis}` : size)),
    );
  });
  const weights = Object.fromEntries(g.constants.map(({ name, tensor }) => [name, tensor!]));
  const declared = (values: Value[]) => values.map(({ name, type }) => port(name, type));
  const feedsOf = (make: (input: Input) => Tensor): Feeds =>
    Object.fromEntries(g.inputs.map((input) => [input.name, make(input)]));
  const numbers = g.takesInfinity ? dice.pick([[Infinity], [Infinity, -Infinity], [NaN, Infinity, -Infinity]]) : [NaN];
  return {
    model: makeModel({ opset: 23, nodes: g.nodes, inputs, weights, outputs: declared(outputs) }),
    outputs,
    unfused: makeModel({ opset: 23, nodes: g.flatNodes, inputs, weights, outputs: declared(g.computed) }),
    feeds: eachRun((run) => feedsOf(({ feeds }) => feeds[run])),
    nonFinite: feedsOf(({ feeds, isData }) => (isData && g.takesNaN ? spoiled(dice, feeds[0], numbers) : feeds[0])),
    hasInfinities: g.takesInfinity,
    junk: eachRun((run) =>
      feedsOf(({ feeds, isData }) => (isData ? filled(feeds[run], run === 1 ? 0x7e : 0xff) : feeds[run])),
    ),
    draft: g,
  };
}
