import { ofWeightedSum, softmaxError, summing, type Bounds, type ErrorRule } from '../bounds.js';
import { fixed, isFixed, isFull, mostElements, ONE, range, type Dims } from '../dims.js';
import type { Draft, Pattern, Value } from '../draft.js';
import { alongAxis, binary, partner, power, reciprocal, squareRoot, withNumber } from './elementwise.js';
import { CHANNELS } from './windows.js';

const RANKS = [1, 2, 3, 4, 5];

function reducedDims(dims: Dims, axes: number[], keepdims: number): Dims {
  return dims.flatMap((dim, axis) => (!axes.includes(axis) ? [dim] : keepdims ? [ONE] : []));
}

function reduce(g: Draft, operator: string, x: Value, axes: number[], keepdims = 1): Value {
  const reduced = axes.map((axis) => x.dims[axis]);
  const terms = mostElements(reduced);
  const gain = { ReduceSum: terms, ReduceMean: 1 }[operator];
  const spelt = axes.map((axis) => g.spelt(axis, x.dims.length));
  const listed = g.ints(spelt);
  const y = g.add(
    operator,
    [x, axes.length === x.dims.length && g.dice.oneIn(2) ? undefined : listed],
    { keepdims },
    {
      dims: reducedDims(x.dims, axes, keepdims),
      error: gain === undefined ? undefined : ofWeightedSum(x, terms, gain),
      // The extreme of nothing is infinite.
      isFinal: operator !== 'ReduceSum' && !reduced.every(isFull),
    },
  );
  if (!x.dims.every(isFull) && spelt.some((axis) => axis < 0)) {
    g.oracleFaults.set(y, 'it ignores negative axes when it reduces an empty tensor');
  }
  return y;
}

export const reduction: Pattern = (g) => {
  const { dice } = g;
  if (dice.oneIn(30)) {
    // Columns this long are reduced in pieces.
    const tall = g.input('float32', [fixed(dice.between(300, 900)), fixed(dice.between(8, 40))]);
    return reduce(g, dice.pick(['ReduceMean', 'ReduceSum', 'ReduceMax']), tall, [0]);
  }
  const x = g.pick({ ranks: RANKS });
  const axes = dice.shuffled(range(x.dims.length)).slice(0, dice.pick([1, 1, 2, 2, 5]));
  // ONNX leaves the mean of nothing undefined.
  const mean = axes.every((axis) => isFull(x.dims[axis])) ? 'ReduceMean' : 'ReduceSum';
  return reduce(g, dice.pick([mean, mean, 'ReduceSum', 'ReduceMax', 'ReduceMin']), x, axes, dice.between(0, 1));
};

export const search: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ranks: RANKS, exact: true, fits: (dims) => dims.every(isFull) });
  const [axis, keepdims] = [dice.between(0, x.dims.length - 1), dice.between(0, 1)];
  if (dice.oneIn(3)) {
    const count = dice.between(1, Math.min(...x.dims[axis]));
    const dims = x.dims.with(axis, fixed(count));
    return g.addMany('TopK', [x, g.ints([count])], { axis }, [{ dims }, { dims, type: 'int64' }])[0];
  }
  const attributes = { axis: g.spelt(axis, x.dims.length), keepdims, select_last_index: dice.between(0, 1) };
  const dims = reducedDims(x.dims, [axis], keepdims);
  return g.add(dice.pick(['ArgMax', 'ArgMin']), [x], attributes, { type: 'int64', dims });
};

export function softmaxOf(g: Draft, x: Value, axis: number): Value {
  const error: ErrorRule = (bounds, y) => bounds.peak(y) * softmaxError(bounds.error(x), Math.max(...x.dims[axis]));
  return g.add('Softmax', [x], { axis: g.spelt(axis, x.dims.length) }, { error });
}

export const softmax: Pattern = (g) => {
  const x = g.pick({ ranks: RANKS });
  const axis = g.dice.oneIn(2) ? x.dims.length - 1 : g.dice.between(0, x.dims.length - 1);
  if (!g.dice.oneIn(4)) return softmaxOf(g, x, axis);
  const error: ErrorRule = (bounds, y) =>
    2 * bounds.error(x) + 4 * summing(Math.max(...x.dims[axis])) * (1 + bounds.peak(x) + bounds.peak(y));
  return g.add('LogSoftmax', [x], { axis }, { error });
};

/** The least standard deviation, or root mean square, over the axes from `axis` on. */
function leastSpread(bounds: Bounds, x: Value, axis: number, isCentred: boolean): number {
  const { data, dims } = bounds.tensor(x);
  const length = dims.slice(axis).reduce((count, size) => count * size, 1);
  let least = Infinity;
  for (let start = 0; start < data.length; start += length) {
    const row = (data as Float32Array).subarray(start, start + length);
    const mean = isCentred ? row.reduce((sum, number) => sum + number, 0) / length : 0;
    const variance = row.reduce((sum, number) => sum + (number - mean) ** 2, 0) / length;
    if (variance < least) least = variance;
  }
  return Math.sqrt(least);
}

/** For scales within 1 and biases within 2 of zero. The variance may be formed as mean(x^2) - mean(x)^2. */
function normError(x: Value, axis: number, epsilon: number, isCentred = true): ErrorRule {
  const terms = mostElements(x.dims.slice(axis));
  return (bounds) => {
    const spread = Math.hypot(Math.max(leastSpread(bounds, x, axis, isCentred) - bounds.error(x), 0), epsilon ** 0.5);
    const ratio = (2 * bounds.most(x)) / spread;
    const largest = Math.min(Math.sqrt(terms), ratio);
    return (
      ((2 + 2 * largest) * bounds.error(x)) / spread + summing(terms) * (ratio + largest * (1 + ratio ** 2 / 4) + 2)
    );
  };
}

export const normalization: Pattern = (g) => {
  const { dice } = g;
  const epsilon = dice.pick([1e-5, 0.01, 0.5]);
  if (dice.oneIn(4)) {
    const x = g.pick(CHANNELS);
    const factors = range(2).map(() => g.weights('float32', [x.dims[1][0]], -1, 1));
    return g.add(
      'InstanceNormalization',
      [x, ...factors],
      { epsilon: { f: epsilon } },
      { error: normError(x, 2, epsilon) },
    );
  }
  const isWhole = (dims: Dims): boolean => dims.every((dim) => isFixed(dim) && isFull(dim));
  const x = g.pick({ ranks: RANKS, fits: (dims) => isWhole(dims.slice(-1)) });
  const axis = x.dims.length - (x.dims.length > 1 && isWhole(x.dims.slice(-2)) && dice.oneIn(4) ? 2 : 1);
  const isCentred = !dice.oneIn(3);
  const sizes = x.dims.slice(axis).map(([size]) => size);
  const factors = range(isCentred ? dice.between(1, 2) : 1).map(() => g.weights('float32', sizes, -1, 1));
  const attributes = { axis: g.spelt(axis, x.dims.length), epsilon: { f: epsilon } };
  const error = normError(x, axis, epsilon, isCentred);
  return g.add(isCentred ? 'LayerNormalization' : 'RMSNormalization', [x, ...factors], attributes, { error });
};

/** Layer and RMS normalisation as exporters spell them, and what merely looks like them. */
export const speltNormalization: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ranks: RANKS, fits: (dims) => dims.every(isFull) });
  const mean = (of: Value): Value => {
    const last = of.dims.length - 1;
    return reduce(g, 'ReduceMean', of, [dice.oneIn(10) ? dice.between(0, last) : last]);
  };
  const centred = dice.oneIn(3) ? x : binary(g, 'Sub', x, mean(dice.oneIn(12) ? g.add('Abs', [x]) : x));
  const squares = dice.oneIn(2) ? power(g, centred, dice.oneIn(12) ? 4 : 2) : binary(g, 'Mul', centred, centred);
  const spread = squareRoot(g, withNumber(g, 'Add', mean(squares), dice.pick([0.01, 0.5])));
  const top = dice.oneIn(12) ? x : centred;
  let y = dice.pick([
    () => binary(g, 'Div', top, spread),
    () => binary(g, 'Mul', top, reciprocal(g, spread)),
    () => binary(g, 'Mul', top, binary(g, 'Div', g.scalar(dice.oneIn(8) ? 2 : 1), spread)),
  ])();
  for (const operator of dice.pick([[], ['Mul'], ['Mul', 'Add'], ['Add', 'Mul'], ['Mul', 'Mul', 'Add', 'Add']])) {
    y = binary(g, operator, y, dice.oneIn(5) ? partner(g, y) : alongAxis(g, y, y.dims.length - 1));
  }
  return y;
};
