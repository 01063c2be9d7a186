import { ofProducts, summing, type ErrorRule } from '../bounds.js';
import { broadcast, fixed, isFixed, isFull, mostElements, ONE, range, type Dim, type Dims } from '../dims.js';
import type { Draft, Need, Pattern, Value } from '../draft.js';
import { noteProduct, partnerDims } from './elementwise.js';
import { transposed } from './movement.js';
import { epilogue } from './windows.js';

export const ROWS = {
  ranks: [1, 2, 3, 4],
  fits: (dims) => isFixed(dims.at(-1)!) && isFull(dims.at(-1)!),
} satisfies Need;

/** With `weights: 'int8'`, each factor is off by up to one of its 255 steps. */
function productError(a: Value, b: Value, depth: Dim, bias?: Value): ErrorRule {
  const terms = Math.max(...depth);
  return (bounds, result) => {
    const isQuantized = bounds.arithmetic.quantizesWeights && (a.isConstant || b.isConstant) && terms >= 32;
    return ofProducts(a, b, terms, bias, summing(terms) + (isQuantized ? 3 / 255 : 0))(bounds, result);
  };
}

export function productDims(a: Dims, b: Dims): Dims {
  const batch = broadcast(a.slice(0, -2), b.slice(0, -2))!;
  return [...batch, ...a.slice(-2, -1), ...(b.length > 1 ? b.slice(-1) : [])];
}

export function multiply(g: Draft, a: Value, b: Value): Value {
  noteProduct(g, a, b);
  const depth = a.dims.at(-1)!;
  const y = g.add('MatMul', [a, b], {}, { dims: productDims(a.dims, b.dims), error: productError(a, b, depth) });
  if (![...a.dims, ...b.dims].every(isFull)) g.oracleFaults.set(y, 'it does not broadcast an empty MatMul');
  return y;
}

/** A number of columns that keeps the product with `x` affordable. */
export function columnsFor(g: Draft, x: Value): number {
  const most = Math.min((2 * g.mostElements) / mostElements(x.dims.slice(0, -1)), 3e6 / mostElements(x.dims), 200);
  const wanted = g.dice.pick([x.dims.at(-1)![0] || 1, g.size(), g.size() + 29]);
  return Math.max(Math.min(wanted, Math.floor(most)), 1);
}

function matrix(g: Draft, dims: number[], depth: number): Value {
  return g.weights('float32', dims, -Math.sqrt(2 / depth), Math.sqrt(2 / depth));
}

export const dense: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick(ROWS);
  const [[depth], columns] = [x.dims.at(-1)!, columnsFor(g, x)];
  const weights = dice.pick([
    () => matrix(g, [depth, columns], depth),
    () => matrix(g, [depth, columns], depth),
    () => transposed(g, matrix(g, [columns, depth], depth), [1, 0]),
    () => matrix(g, dice.pick([[depth], [1, depth, columns], [1, 1, depth, columns]]), depth),
  ])();
  const y = multiply(g, x, weights);
  return epilogue(g, y, Math.max(y.dims.length - 1, 0));
};

export const gemm: Pattern = (g) => {
  const { dice } = g;
  const a = g.pick({ ranks: [2] });
  const [transA, transB] = [Number(dice.oneIn(4)), dice.between(0, 1)];
  const [rows, depth] = transA ? a.dims.toReversed() : a.dims;
  const columns = fixed(columnsFor(g, { ...a, dims: [rows, depth] }));
  const b = g.operand('float32', transB ? [columns, depth] : [depth, columns]);
  const biasDims = dice.pick([[columns], [columns], [], [ONE, columns], [rows, ONE], [rows, columns], undefined]);
  const bias = biasDims && g.operand('float32', biasDims);
  const attributes = { transA, transB, alpha: { f: dice.pick([1, 0.25, -0.3]) }, beta: { f: dice.pick([1, 1, 0.7]) } };
  noteProduct(g, a, b);
  const y = g.add('Gemm', [a, b, bias], attributes, { dims: [rows, columns], error: productError(a, b, depth, bias) });
  if (!isFull(depth)) g.oracleFaults.set(y, 'it ignores beta in a Gemm of no terms');
  return epilogue(g, y, 1);
};

export const batchedProduct: Pattern = (g) => {
  const { dice } = g;
  const a = g.pick({ ranks: [2, 3, 4, 5] });
  const rank = a.dims.length;
  const swap = (count: number): number[] => [...range(count - 2), count - 1, count - 2];
  if (dice.oneIn(4) && mostElements([...a.dims.slice(0, -1), a.dims[rank - 2]]) < g.mostElements) {
    return multiply(g, a, transposed(g, a, swap(rank)));
  }
  const columns = g.dim().map((size) => Math.min(size, columnsFor(g, a)));
  let batch = partnerDims(g, a.dims.slice(0, -2));
  if (mostElements([...broadcast(batch, a.dims.slice(0, -2))!, ...a.dims.slice(-2)]) > 2 * g.mostElements) batch = [];
  const b = dice.oneIn(3)
    ? transposed(g, g.operand('float32', [...batch, columns, a.dims[rank - 1]]), swap(batch.length + 2))
    : g.operand('float32', [...batch, a.dims[rank - 1], columns]);
  const y = multiply(g, a, b);
  return epilogue(g, y, y.dims.length - 1);
};

export const blockProduct: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ...ROWS, ranks: [2, 3] });
  const [[K], N] = [x.dims.at(-1)!, columnsFor(g, x)];
  const [bits, size] = [dice.pick([4, 4, 8]), dice.pick([16, 32, 64])];
  const blocks = Math.ceil(K / size);
  const reach = 2 / Math.sqrt(K);
  const inputs = [
    x,
    g.weights('uint8', [N, blocks, (size * bits) / 8]),
    g.weights('float32', [N, blocks], reach / 2 ** (bits + 1), reach / 2 ** bits),
    dice.oneIn(2) ? g.weights('uint8', [N, Math.ceil((blocks * bits) / 8)]) : undefined,
  ];
  // The SIMD backend rounds `x` to 16 bits.
  const error: ErrorRule = (bounds) => K * reach * (bounds.error(x) + (2 ** -16 + summing(K)) * bounds.most(x));
  const dims = [...x.dims.slice(0, -1), fixed(N)];
  return g.add('com.microsoft.MatMulNBits', inputs, { K, N, bits, block_size: size }, { dims, error });
};

export const recurrent: Pattern = (g) => {
  const { dice } = g;
  const fits = (dims: Dims): boolean => dims.every(isFull) && isFixed(dims[2]) && Math.max(...dims[0]) < 6;
  const x = g.pick({ ranks: [3], fits });
  const [operator, gates] = dice.pick([
    ['RNN', 1],
    ['GRU', 3],
    ['LSTM', 4],
  ] as const);
  const [units, [depth], steps] = [Math.min(g.size(), 40), x.dims[2], Math.max(...x.dims[0])];
  const direction = dice.pick(['forward', 'reverse', 'bidirectional']);
  const sides = direction === 'bidirectional' ? 2 : 1;
  const w = matrix(g, [sides, gates * units, depth], depth);
  const r = g.weights('float32', [sides, gates * units, units], -0.5 / units, 0.5 / units);
  const bias = dice.oneIn(3) ? undefined : g.weights('float32', [sides, 2 * gates * units], -1, 1);
  // With these weights no step more than doubles the error that it is handed.
  const error: ErrorRule = (bounds, result) =>
    2 ** (steps + 1) * (ofProducts(x, w, depth, bias)(bounds, result) + 4 * summing(units));
  const attributes = { hidden_size: units, direction, ...(gates === 3 && { linear_before_reset: dice.between(0, 1) }) };
  const last = [fixed(sides), x.dims[1], fixed(units)];
  const results = [[x.dims[0], ...last], last].map((dims) => ({ dims, error }));
  return g.addMany(operator, [x, w, r, bias], attributes, results)[1];
};

/** Small whole numbers, whose sums are exact in any order. */
export const doubleProduct: Pattern = (g) => {
  const [rows, depth, columns] = [g.dim(), fixed(g.size()), fixed(g.size())];
  const widened = (x: Value): Value => g.add('Cast', [x], { to: 11 }, { type: 'float64' });
  const operands = [widened(g.input('int8', [rows, depth])), widened(g.operand('int8', [depth, columns]))];
  const product = g.add('MatMul', operands, {}, { dims: [rows, columns] });
  return g.add('Div', [g.add('Cast', [product], { to: 1 }, { type: 'float32' }), g.scalar(2 ** 14)]);
};
