import { tensorOf } from '../../onnx/protos.js';
import { softmaxError, summing, type ErrorRule } from '../bounds.js';
import { broadcast, eachRun, fixed, isFixed, isFull, mostElements, ONE, product, range, type Dims } from '../dims.js';
import type { Draft, Need, Pattern, Value } from '../draft.js';
import { binary, withNumber } from './elementwise.js';
import { reshaped, sizesOf, transposed } from './movement.js';
import { multiply } from './matmuls.js';
import { softmaxOf } from './reductions.js';

const LOWEST = -3.4028234663852886e38;

const isAffordable = (dims: Dims): boolean => mostElements(dims.slice(0, -1)) < 700;

/** Now and then a single token, as in decoding, for which the kernel does not pack the keys. */
function pickQuery(g: Draft, need: Need): Value {
  const { dice } = g;
  if (!dice.oneIn(4)) return g.pick(need);
  return g.input('float32', [dice.between(1, 2), dice.pick([1, 2, 6]), 1, dice.pick([4, 20, 52])].map(fixed));
}

/** Some of its elements are `hidden`; the others lie within 1 of zero. */
function addedMask(g: Draft, dims: Dims, hidden: number): Value {
  const { dice } = g;
  const make = (run: number) => {
    const numbers = range(product(dims)[run]).map(() => (dice.oneIn(4) ? hidden : dice.real(-1, 1)));
    return tensorOf(
      'float32',
      dims.map((dim) => dim[run]),
      numbers,
    );
  };
  return dims.every(isFixed) && dice.oneIn(2) ? g.constant(make(0)) : g.fed(eachRun(make));
}

/** Dims for a mask of these scores. Now and then they enlarge the scores, at least in one run. */
function maskDims(g: Draft, scores: Dims): Dims {
  const { dice } = g;
  return scores.slice(dice.pick([0, 0, scores.length - 2, scores.length - 1])).map((dim, axis, all) => {
    if (axis < all.length - 1 && dice.oneIn(10)) return dim.map((size) => (size === 1 ? 2 : size));
    return dice.oneIn(axis === all.length - 1 ? 8 : 2) ? ONE : dim;
  });
}

function mask(g: Draft, scores: Value, hidden: number): Value {
  const { dice } = g;
  const shape = maskDims(g, scores.dims);
  const dims = broadcast(scores.dims, shape)!;
  if (dice.oneIn(2)) {
    const inputs = [g.operand('bool', shape), ...dice.shuffled([scores, g.scalar(hidden)])];
    return g.add('Where', inputs, {}, { type: 'float32', dims, isFinal: true });
  }
  // A huge term absorbs the score, so only the small sums round.
  const error: ErrorRule = (bounds) => bounds.error(scores) + summing(1) * (Math.min(bounds.peak(scores), 1e3) + 4);
  return g.add('Add', dice.shuffled([scores, addedMask(g, shape, hidden)]), {}, { dims, error, isFinal: true });
}

/** Keys or values, in one of the forms that exporters leave them in. */
function heads(g: Draft, dims: Dims, repeats: number): Value {
  if (repeats > 1) {
    const few = g.input(
      'float32',
      dims.with(
        1,
        dims[1].map((count) => count / repeats),
      ),
    );
    const spaced = g.add('Unsqueeze', [few, g.ints([2])], {}, { dims: few.dims.toSpliced(2, 0, ONE) });
    const copies = few.dims.toSpliced(2, 0, fixed(repeats));
    const expanded = g.add('Expand', [spaced, sizesOf(g, copies, few)], {}, { dims: copies });
    return g.add('Reshape', [expanded, sizesOf(g, dims, few)], { allowzero: 1 }, { dims });
  }
  if (dims.length !== 4 || g.dice.oneIn(2))
    return g.dice.oneIn(8) ? g.operand('float32', dims) : g.input('float32', dims);
  return transposed(g, g.input('float32', [dims[0], dims[2], dims[1], dims[3]]), [0, 2, 1, 3]);
}

export const speltAttention: Pattern = (g) => {
  const { dice } = g;
  let query = pickQuery(g, { ranks: [3, 4], fits: isAffordable });
  if (query.dims.length === 3 && query.dims[2].every((size) => size % 2 === 0) && dice.oneIn(2)) {
    const parted = [...query.dims.slice(0, 2), fixed(2), query.dims[2].map((size) => size / 2)];
    query = transposed(g, reshaped(g, query, parted), [0, 2, 1, 3]);
  }
  const rank = query.dims.length;
  const size = query.dims[rank - 1];
  const batch = query.dims.slice(0, -2);
  // MatMul broadcasts any of its operands' leading axes.
  const widest = batch.map((dim) => (dice.oneIn(8) ? dim.map((count) => (count === 1 ? 2 : count)) : dim));
  const leading = (): Dims => widest.map((dim) => (dice.oneIn(10) ? dim.map((count) => dice.pick([1, count])) : dim));
  const affordable = Math.ceil((4 * g.mostElements) / Math.max(mostElements([...widest, size]), 8));
  const keys = g.dim().map((count) => Math.min(count, affordable));
  const isGrouped = rank === 4 && batch[1].every((count) => count % 2 === 0) && dice.oneIn(3);
  const operand = (last: typeof size): Value =>
    heads(g, [...(isGrouped ? batch : leading()), keys, last], isGrouped ? 2 : 1);
  const scaled = (x: Value): Value =>
    dice.oneIn(8)
      ? binary(g, dice.pick(['Mul', 'Div']), x, g.fed(eachRun(() => g.noise('float32', [], 0.5, 2))))
      : withNumber(g, dice.pick(['Mul', 'Div']), x, dice.pick([0.5, 0.7, 1.5, -1]));
  const maybeScaled = (x: Value): Value => (dice.oneIn(3) ? scaled(x) : x);

  const key = transposed(g, operand(size), [...range(rank - 2), rank - 1, rank - 2]);
  let scores = maybeScaled(multiply(g, maybeScaled(query), maybeScaled(key)));
  const hidden = dice.pick([-Infinity, LOWEST, -1e30, -3]);
  const masks = dice.pick([0, 1, 1, 2]);
  for (let count = 0; count < masks; count++) scores = mask(g, scores, count === 0 ? hidden : dice.pick([hidden, -3]));
  const poolSize = g.pool.length;
  let weights = softmaxOf(g, scores, scores.dims.length - (dice.oneIn(12) ? 2 : 1));
  if (dice.oneIn(4)) {
    const isNaN = Object.assign(g.add('IsNaN', [weights], {}, { type: 'bool' }), { isExact: true });
    weights = g.add('Where', [isNaN, g.scalar(dice.oneIn(8) ? 0.5 : 0), weights], {}, { type: 'float32' });
  }
  const value = operand(dice.oneIn(2) ? size : fixed(Math.min(g.size(), 40)));
  if (!broadcast(weights.dims.slice(0, -2), value.dims.slice(0, -2))) return void (g.pool.length = poolSize);
  let mixed = multiply(g, weights, value);
  if (mixed.dims.length === 4 && dice.oneIn(2)) mixed = transposed(g, mixed, [0, 2, 1, 3]);
  if (masks === 0 || hidden > LOWEST) return mixed;
  // A query that sees no key gives NaN.
  g.pool = g.pool.filter((entry) => !g.computed.includes(entry, g.computed.indexOf(scores)));
  return undefined;
};

export const attention: Pattern = (g) => {
  const { dice } = g;
  const query = pickQuery(g, { ranks: [4], fits: (dims) => dims.every(isFull) && isAffordable(dims) });
  const [batch, queryHeads, queries, size] = query.dims;
  const keyHeads = dice.pick([queryHeads, ONE, queryHeads.map((count) => (count % 2 === 0 ? count / 2 : count))]);
  const isCausal = dice.oneIn(3);
  const keys = isCausal ? queries : g.dim().map((count) => Math.min(Math.max(count, 1), 67));
  const valueSize = dice.oneIn(2) ? size : fixed(Math.min(g.size(), 40));
  const [key, value] = [size, valueSize].map((last) => g.input('float32', [batch, keyHeads, keys, last]));
  const added = dice.oneIn(2)
    ? undefined
    : addedMask(
        g,
        dice.pick([
          [queries, keys],
          [batch, ONE, queries, keys],
        ]),
        -3,
      );
  const [depth, terms] = [Math.max(...size), Math.max(...keys)];
  const scale = dice.real(0.5, 1) / Math.sqrt(depth);
  const softcap = added || isCausal ? 0 : dice.pick([0, 2]);
  const error: ErrorRule = (bounds) => {
    const largest = scale * depth * bounds.peak(key);
    const scores = largest * (bounds.error(query) + summing(depth) * bounds.peak(query)) + 4 * summing(1);
    return bounds.peak(value) * (softmaxError(scores, terms) + summing(terms));
  };
  g.takesInfinity = false;
  const attributes = { is_causal: Number(isCausal), scale: { f: scale }, softcap: { f: softcap } };
  return g.add('Attention', [query, key, value, added], attributes, { dims: query.dims.with(3, valueSize), error });
};

export const rotation: Pattern = (g) => {
  const fits = (dims: Dims): boolean => dims.every(isFull) && isFixed(dims[3]) && dims[3][0] % 2 === 0;
  const x = g.pick({ ranks: [4], fits });
  const [batch, , tokens, [size]] = x.dims;
  const [cos, sin] = range(2).map(() => g.weights('float32', [Math.max(...tokens) + 3, size / 2], -1, 1));
  const positions = g.fed(eachRun((run) => g.noise('int64', [batch[run], tokens[run]], 0, tokens[run] + 2)));
  const error: ErrorRule = (bounds) => 2 * (bounds.error(x) + summing(2) * bounds.peak(x));
  return g.add('RotaryEmbedding', [x, cos, sin, positions], { interleaved: g.dice.between(0, 1) }, { error });
};
