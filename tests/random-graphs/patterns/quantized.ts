// Scales that are powers of two make integer layers exact, ties included, so those may follow each other at any
// depth. Any other result may be one step off, and is then only moved, compared or averaged.
import type { ElementType } from 'lanewise';

import { tensorOf, typeCode } from '../../onnx/protos.js';
import { EPSILON, ofProducts, type ErrorRule } from '../bounds.js';
import { broadcast, fixed, isFull, mostElements, range, type Dims } from '../dims.js';
import type { Attributes, Draft, Need, Pattern, Value } from '../draft.js';
import { activation, alongAxis, binary, partner, rectify } from './elementwise.js';
import { MOVES } from './movement.js';
import { columnsFor, productDims, ROWS } from './matmuls.js';
import { reduction, search, softmax } from './reductions.js';
import { averagePool, CHANNELS, maxPool, padImage, planConvolution, resize } from './windows.js';

const BYTES = ['uint8', 'int8'] as const;

interface Grid {
  type: ElementType;
  step: number;
  scale: Value;
  zero: Value;
  isDyadic: boolean;
}

const grids = new WeakMap<Value, Grid>();

function newGrid(g: Draft, type: ElementType = g.dice.pick(BYTES)): Grid {
  const { dice } = g;
  const isDyadic = !dice.oneIn(5);
  const step = isDyadic ? 2 ** -dice.between(4, 6) : dice.real(0.015, 0.06);
  const zero = dice.pick([128, 128, 0, dice.between(0, 255), dice.between(100, 150)]) - (type === 'int8' ? 128 : 0);
  const scale = dice.oneIn(25) ? g.fed(range(3).map(() => tensorOf('float32', [], [step]))) : g.scalar(step);
  return { type, step, scale, zero: g.scalar(zero, type), isDyadic };
}

function gridOf(g: Draft, stored: Value): Grid {
  if (!grids.has(stored)) grids.set(stored, newGrid(g, stored.type));
  return grids.get(stored)!;
}

/** `steps` bounds the difference before rounding. A fused bias may be off by a sixteenth of a step. */
function storing(stored: Value, grid: Grid, isExact: boolean, steps: ErrorRule): Value {
  grids.set(stored, grid);
  const error: ErrorRule = (bounds, result) => Math.floor(steps(bounds, result) + 1 / 16) + 1;
  return Object.assign(stored, { isExact, isCoarse: !isExact, error });
}

function quantize(g: Draft, x: Value, grid = newGrid(g), isExact = x.isExact): Value {
  const stored = g.add('QuantizeLinear', [x, grid.scale, grid.zero], {}, { type: grid.type });
  const isAlone = g.inputs.some((input) => input === x);
  return storing(stored, grid, isExact && (grid.isDyadic || isAlone), (bounds) => bounds.error(x) / grid.step);
}

function dequantize(g: Draft, stored: Value): Value {
  const { scale, zero, step, isDyadic } = gridOf(g, stored);
  const error: ErrorRule = (bounds, result) => bounds.error(stored) * step + EPSILON * bounds.peak(result);
  return g.add('DequantizeLinear', [stored, scale, zero], {}, { type: 'float32', error, isDetermined: isDyadic });
}

function pickStored(g: Draft, need: Need = {}): Value {
  const x = g.pick({ ...need, types: [...BYTES, 'float32'], exact: true });
  return x.type === 'float32' ? quantize(g, x) : x;
}

interface Weights {
  stored: Value;
  scale: Value;
  zero: Value;
  steps: number[];
  isDyadic: boolean;
}

/** Small enough that a float sum of `terms` products with bytes is exact. */
function newWeights(g: Draft, dims: number[], channels: number, terms: number, mayVary = true): Weights {
  const { dice } = g;
  const type = dice.pick(['int8', 'int8', 'uint8'] as const);
  const reach = Math.min(dice.pick([127, 127, 63, 5]), Math.floor(2 ** 24 / 256 / terms) - 4);
  const middle = type === 'int8' ? 0 : 128;
  const isDyadic = !dice.oneIn(6);
  const shape = mayVary && dice.oneIn(2) ? [channels] : [];
  const usual = 2 ** Math.round(Math.log2(Math.sqrt(2 / terms) / reach));
  const steps = range(shape[0] ?? 1).map(() => usual * (isDyadic ? dice.pick([1, 0.5]) : dice.real(0.5, 1)));
  const shift = dice.oneIn(3) ? dice.between(-3, 3) : 0;
  const stored = g.weights(type, dims, middle - reach, middle + reach);
  const zero = g.constant(g.noise(type, shape, middle + shift, middle + shift));
  return { stored, scale: g.constant(tensorOf('float32', shape, steps)), zero, steps, isDyadic };
}

function realWeights(g: Draft, { stored, scale, zero, isDyadic }: Weights, axis: number): Value {
  const error: ErrorRule = (bounds, result) => EPSILON * bounds.peak(result);
  const result = { type: 'float32', error, isDetermined: isDyadic, isFinal: true } as const;
  return g.add('DequantizeLinear', [stored, scale, zero], { axis }, result);
}

/** One product, whatever the form that it is written in. */
interface Layer {
  operator: 'Conv' | 'ConvTranspose' | 'MatMul';
  attributes: Attributes;
  weightDims: number[];
  /** Of the weights. */
  channelAxis: number;
  outputs: number;
  terms: number;
  dims: Dims;
  rounding?: number;
}

function planLayer(g: Draft, x: Value, isImage: boolean, mayTranspose = false): Layer {
  if (isImage) {
    const isTransposed = mayTranspose && g.dice.oneIn(6) && mostElements(x.dims) < g.mostElements / 3;
    const operator = isTransposed ? 'ConvTranspose' : 'Conv';
    return { ...planConvolution(g, x, isTransposed), operator, channelAxis: Number(isTransposed) };
  }
  const weightDims = [x.dims.at(-1)![0], columnsFor(g, x)];
  const [terms, outputs] = weightDims;
  const dims = productDims(x.dims, weightDims.map(fixed));
  return { operator: 'MatMul', attributes: {}, weightDims, channelAxis: 1, outputs, terms, dims };
}

const wantsImage = (g: Draft): boolean => g.dice.oneIn(5) !== (g.usualRank === 4);
const layerNeed = (isImage: boolean): Need => (isImage ? CHANNELS : { ...ROWS, ranks: [2, 3, 4] });

/** Under `exactRounding`, a product of the same bytes gives the reference backend's bytes. */
function requantizedAlike(stored: Value): Value {
  const { error } = stored;
  stored.error = (bounds, result) => (bounds.arithmetic.requantizeAlike ? 0 : error(bounds, result));
  return stored;
}

/** Half of the time, a residual connection. */
function maybeResidual(g: Draft, stored: Value): Value {
  if (!stored.isExact || g.dice.oneIn(2)) return stored;
  const skip = g.dice.oneIn(3) ? partner(g, stored, true) : g.input(g.dice.pick(BYTES), stored.dims);
  const sum = binary(g, 'Add', dequantize(g, stored), dequantize(g, skip));
  return quantize(g, g.dice.oneIn(2) ? rectify(g, sum) : sum);
}

export const qdqProduct: Pattern = (g) => {
  const { dice } = g;
  const isImage = wantsImage(g);
  const stored = pickStored(g, layerNeed(isImage));
  const grid = gridOf(g, stored);
  let x = dequantize(g, stored);
  if (isImage && dice.oneIn(6)) x = dequantize(g, quantize(g, padImage(g, x, undefined), grid));
  if (x.isCoarse) return x;
  const { operator, attributes, weightDims, channelAxis, outputs, terms, dims, rounding } = planLayer(
    g,
    x,
    isImage,
    true,
  );
  const weights = newWeights(g, weightDims, outputs, terms, weightDims[channelAxis] === outputs);
  const w = realWeights(g, weights, channelAxis);
  let bias: Value | undefined;
  if (!dice.oneIn(3)) {
    const steps = weights.steps.map((step) => step * grid.step);
    const scale = g.constant(tensorOf('float32', weights.scale.tensor!.dims, steps));
    const zero = g.constant(tensorOf('int32', weights.scale.tensor!.dims, []));
    bias = realWeights(g, { ...weights, stored: g.weights('int32', [outputs], -3000, 3000), scale, zero }, 0);
  }
  const inner = isImage ? bias : undefined;
  let y = g.add(operator, [x, w, inner], attributes, { dims, error: ofProducts(x, w, terms, inner, rounding) });
  if (bias && !isImage) y = binary(g, 'Add', y, bias);
  if (dice.oneIn(2)) y = rectify(g, y);
  if (dice.oneIn(8)) return y;
  // With a scale that only the run knows, a product may stay in floats.
  const isInteger = grid.scale.isConstant === true;
  return maybeResidual(g, quantize(g, y, newGrid(g), isInteger && x.isExact && weights.isDyadic));
};

export const linearProduct: Pattern = (g) => {
  const isImage = wantsImage(g);
  const x = pickStored(g, layerNeed(isImage));
  const { operator, attributes, weightDims, outputs, terms, dims } = planLayer(g, x, isImage);
  let weights = newWeights(g, weightDims, outputs, terms);
  // ONNX Runtime has no kernels for the other mixes of types.
  while (x.type === 'int8' && weights.stored.type !== 'int8') weights = newWeights(g, weightDims, outputs, terms);
  const [from, to] = [gridOf(g, x), newGrid(g, x.type)];
  const bias = isImage && g.dice.oneIn(2) ? g.weights('int32', [outputs], -3000, 3000) : undefined;
  const inputs = [x, from.scale, from.zero, weights.stored, weights.scale, weights.zero, to.scale, to.zero, bias];
  const y = g.add(`QLinear${operator}`, inputs, attributes, { dims });
  const isInteger = from.scale.isConstant === true && to.scale.isConstant === true;
  storing(y, to, isInteger && from.isDyadic && to.isDyadic && weights.isDyadic, () => 0);
  return maybeResidual(g, isInteger ? requantizedAlike(y) : y);
};

export const dynamicProduct: Pattern = (g) => {
  const { dice } = g;
  const isImage = wantsImage(g);
  const need = layerNeed(isImage);
  const x = g.pick({ ...need, exact: true, fits: (dims) => need.fits!(dims) && dims.every(isFull) });
  const results = [{ type: 'uint8' }, { dims: [], isFinal: true }, { type: 'uint8', dims: [], isFinal: true }] as const;
  const [stored, scale, zero] = g.addMany('DynamicQuantizeLinear', [x], {}, [...results]);
  const { operator, attributes, weightDims, outputs, terms, dims } = planLayer(g, x, isImage);
  const weights = newWeights(g, weightDims, outputs, terms, !isImage);
  const inputs = [stored, weights.stored, zero, weights.zero];
  const sums = g.add(`${operator}Integer`, inputs, attributes, { type: 'int32', dims, isFinal: true });
  // Factors that are taken into the product are multiplied in another order.
  const error: ErrorRule = (bounds) => EPSILON * bounds.peak(sums);
  const reals = g.add('Cast', [sums], { to: typeCode('float32') }, { type: 'float32', error, isFinal: true });
  g.takesInfinity = false;
  let y = binary(g, 'Mul', reals, binary(g, 'Mul', scale, weights.scale));
  if (dice.oneIn(2)) y = binary(g, 'Add', y, alongAxis(g, y, dice.oneIn(6) ? 0 : isImage ? 1 : dims.length - 1));
  return dice.oneIn(3) ? rectify(g, y) : y;
};

/** Of two activations. */
export const storedProduct: Pattern = (g) => {
  const a = pickStored(g, { ranks: [2, 3, 4], fits: (dims) => Math.max(...dims.at(-1)!) <= 256 });
  const columns = fixed(Math.min(columnsFor(g, a), 20));
  const b = g.input(g.dice.pick(BYTES), [...a.dims.slice(0, g.dice.oneIn(3) ? 0 : -2), a.dims.at(-1)!, columns]);
  const [x, y] = [a, b].map((stored) => dequantize(g, stored));
  const error = ofProducts(x, y, Math.max(...a.dims.at(-1)!));
  const sums = g.add('MatMul', [x, y], {}, { dims: productDims(a.dims, b.dims), error });
  return quantize(g, sums, newGrid(g), x.isExact && y.isExact);
};

export const storedArithmetic: Pattern = (g) => {
  const { dice } = g;
  const a = pickStored(g);
  const b = partner(g, a, true);
  if (dice.oneIn(4)) {
    const [left, right, to] = [gridOf(g, a), gridOf(g, b), newGrid(g, a.type)];
    const inputs = [a, left.scale, left.zero, b, right.scale, right.zero, to.scale, to.zero];
    const operator = `com.microsoft.${dice.pick(['QLinearAdd', 'QLinearMul'])}`;
    const y = g.add(operator, inputs, {}, { dims: broadcast(a.dims, b.dims) });
    // These round after they have added the zero point, which moves ties.
    return storing(y, to, false, () => 0);
  }
  const y = binary(g, dice.pick(['Add', 'Add', 'Sub', 'Mul']), dequantize(g, a), dequantize(g, b));
  return quantize(g, dice.oneIn(3) ? rectify(g, y) : y);
};

/** Any other operator, between a DequantizeLinear and a QuantizeLinear. */
export const qdqGroup: Pattern = (g) => {
  const { dice } = g;
  const stored = pickStored(g);
  let y: Value | undefined = dequantize(g, stored);
  for (let count = dice.pick([0, 1, 1, 1, 2]); y && count > 0; count--) {
    g.focus = y;
    y = dice.pick([
      dice.pick(MOVES),
      dice.pick(MOVES),
      activation,
      maxPool,
      averagePool,
      resize,
      reduction,
      reduction,
      search,
      softmax,
    ])(g);
  }
  if (y?.type !== 'float32' || !g.pool.includes(y)) return y;
  return quantize(g, y, dice.oneIn(2) ? gridOf(g, stored) : newGrid(g));
};

export const quantization: Pattern = (g) => quantize(g, g.pick());
export const dequantization: Pattern = (g) => dequantize(g, g.pick({ types: BYTES, takesCoarse: true }));
