// Convolutions, pools and resizing, with what is folded or fused into them.
import { EPSILON, ofProducts, ofWeightedSum, summing, type ErrorRule } from '../bounds.js';
import { fixed, isFixed, isFull, mostElements, ONE, product, range, type Dims } from '../dims.js';
import type { Attributes, Draft, Need, Pattern, Value } from '../draft.js';
import { activate, alongAxis, binary, combine, noteProduct, partner, rectify } from './elementwise.js';

/** Only the batch may be empty. */
export const IMAGE = { ranks: [3, 4, 4, 4, 5], fits: (dims) => dims.slice(1).every(isFull) } satisfies Need;
export const CHANNELS = { ...IMAGE, fits: (dims) => IMAGE.fits(dims) && isFixed(dims[1]) } satisfies Need;

/** Winograd's transforms lose about one decimal digit. */
const WINOGRAD_LOSS = 10;

interface Window {
  kernel: number[];
  attributes: Attributes;
  /** The spatial dims of the result. */
  output: Dims;
  /** Whether it has neither strides nor dilations. */
  isDense: boolean;
}

function slidingWindow(g: Draft, x: Value, isPool: boolean): Window {
  const { dice } = g;
  const image = x.dims.slice(2);
  const isUsual = !dice.oneIn(g.isDeep ? 4 : 2);
  const usualSize = dice.pick(isPool ? [2, 3] : [1, 3, 3, 3, 5]);
  const usualStride = g.isDeep ? 1 : dice.pick([1, 1, 2]);
  const isSame = dice.oneIn(6);
  const roundsUp = isPool && !isSame && dice.oneIn(4);
  const axes = image.map((dim) => {
    const least = Math.min(...dim);
    let size = isUsual ? usualSize : dice.pick([1, 2, 3, 3, 4, 5, 7]);
    if (g.isDeep && !isPool && dice.oneIn(6)) size = dice.pick([1, 3, 5]);
    if (image.length > 2) size = Math.min(size, 3);
    const stride = Math.min(isUsual ? usualStride : dice.pick([1, 1, 2, 3]), isSame ? size : 3);
    const dilation = isUsual || isSame || (isPool && least < 3) ? 1 : dice.pick([1, 1, 2, 3]);
    const span = (size - 1) * dilation + 1;
    const most = isPool ? size - 1 : span;
    const pads = range(2).map(() => (isUsual && !dice.oneIn(8) ? size >> 1 : dice.pick([0, dice.between(0, most)])));
    if (!isSame && least + pads[0] + pads[1] < span) return { size: 1, stride, dilation, pads: [0, 0], span: 1 };
    return { size, stride, dilation, pads, span };
  });
  const output = axes.map(({ stride, pads, span }, axis) =>
    image[axis].map((size) => {
      if (isSame) return Math.ceil(size / stride);
      const count = (roundsUp ? Math.ceil : Math.floor)((size + pads[0] + pads[1] - span) / stride) + 1;
      return roundsUp && (count - 1) * stride >= size + pads[0] ? count - 1 : count;
    }),
  );
  const kernel = axes.map(({ size }) => size);
  const attributes: Attributes = {
    kernel_shape: kernel,
    strides: axes.map(({ stride }) => stride),
    dilations: axes.map(({ dilation }) => dilation),
  };
  if (isSame) attributes.auto_pad = dice.pick(['SAME_UPPER', 'SAME_LOWER']);
  else attributes.pads = [0, 1].flatMap((end) => axes.map(({ pads }) => pads[end]));
  if (roundsUp) attributes.ceil_mode = 1;
  return { kernel, attributes, output, isDense: axes.every(({ stride, dilation }) => stride * dilation === 1) };
}

function transposedWindow(g: Draft, x: Value): Window {
  const { dice } = g;
  const tiles = dice.oneIn(3);
  const axes = x.dims.slice(2).map((dim) => {
    const stride = dice.between(1, x.dims.length > 4 ? 2 : 3);
    if (tiles) return { dim, size: stride, stride, dilation: 1, pads: [0, 0], extra: 0 };
    const [size, dilation] = [dice.between(1, 4), dice.pick([1, 1, 2])];
    const pads = range(2).map(() => dice.between(0, ((size - 1) * dilation) >> 1));
    return { dim, size, stride, dilation, pads, extra: dice.between(0, stride - 1) };
  });
  return {
    kernel: axes.map(({ size }) => size),
    attributes: {
      strides: axes.map(({ stride }) => stride),
      dilations: axes.map(({ dilation }) => dilation),
      pads: [0, 1].flatMap((end) => axes.map(({ pads }) => pads[end])),
      output_padding: axes.map(({ extra }) => extra),
    },
    output: axes.map(({ dim, size, stride, dilation, pads, extra }) =>
      dim.map((count) => (count - 1) * stride + (size - 1) * dilation + 1 + extra - pads[0] - pads[1]),
    ),
    isDense: false,
  };
}

export interface Convolution {
  attributes: Attributes;
  weightDims: number[];
  outputs: number;
  /** The products in each sum. */
  terms: number;
  dims: Dims;
  rounding: number;
}

export function planConvolution(g: Draft, x: Value, isTransposed = false): Convolution {
  const { dice } = g;
  const { kernel, attributes, output, isDense } = isTransposed ? transposedWindow(g, x) : slidingWindow(g, x, false);
  const [channels] = x.dims[1];
  const divisors = range(channels + 1).filter((count) => channels % count === 0);
  const group = g.isDeep && !dice.oneIn(4) ? 1 : dice.pick([1, 1, 1, 1, channels, channels, dice.pick(divisors)]);
  const terms = kernel.reduce((count, size) => count * size, channels / group);
  const pixels = Math.max(mostElements([x.dims[0], ...output]), 1);
  const affordable = Math.max(Math.floor(Math.min(2 * g.mostElements, 2e6 / terms) / pixels / group), 1);
  const wanted = group > 1 ? dice.pick([1, 1, 1, 2, 5]) : dice.pick([channels, g.size(), g.size() + 16]);
  const outputs = group * Math.min(wanted, affordable);
  return {
    attributes: { ...attributes, group },
    weightDims: isTransposed ? [channels, outputs / group, ...kernel] : [outputs, channels / group, ...kernel],
    outputs,
    terms,
    dims: [x.dims[0], fixed(outputs), ...output],
    rounding: summing(terms) * (isDense && group === 1 && terms > channels ? WINOGRAD_LOSS : 1),
  };
}

/** Mostly of the kind that a window can take over. */
export function padImage(g: Draft, x: Value, value: Value | undefined): Value {
  const { dice } = g;
  const rank = x.dims.length;
  const amount = (axis: number): number => (axis >= 2 ? dice.between(0, 2) : Number(dice.oneIn(20)));
  const pads = range(2 * rank).map((index) => amount(index % rank));
  const dims = x.dims.map((dim, axis) => dim.map((size) => size + pads[axis] + pads[axis + rank]));
  const mode = x.dims.every(isFull) && dice.oneIn(10) ? 'edge' : 'constant';
  return g.add('Pad', [x, g.ints(pads), value], { mode }, { dims });
}

function normalizeBatch(g: Draft, x: Value): Value {
  const [scale, bias, mean] = range(3).map(() => g.weights('float32', [x.dims[1][0]], -1, 1));
  const variance = g.weights('float32', [x.dims[1][0]], 0.5, 2);
  const error: ErrorRule = (bounds) => Math.SQRT2 * (bounds.error(x) + summing(1000) * (bounds.peak(x) + 2));
  return g.add('BatchNormalization', [x, scale, bias, mean, variance], {}, { error });
}

/** What may follow a product whose channels lie along `axis`. */
export function epilogue(g: Draft, product: Value, axis: number): Value {
  const { dice } = g;
  let x = product;
  const rank = x.dims.length;
  if (axis === 1 && rank > 2 && isFixed(x.dims[1]) && isFull(x.dims[1]) && dice.oneIn(3)) x = normalizeBatch(g, x);
  while (dice.oneIn(3)) {
    const operator = dice.pick(['Add', 'Sub', 'Mul', 'Div']);
    const along = dice.oneIn(5) ? dice.between(0, rank) : axis;
    const amounts = operator === 'Div' ? alongAxis(g, x, along, 0.5, 2) : alongAxis(g, x, along);
    x = operator === 'Sub' && dice.oneIn(3) ? binary(g, 'Sub', amounts, x) : binary(g, operator, x, amounts);
  }
  if (dice.oneIn(3)) x = binary(g, 'Add', x, dice.oneIn(3) ? g.input('float32', x.dims) : partner(g, x));
  if (dice.oneIn(2)) x = dice.pick([rectify, activate])(g, x);
  return dice.oneIn(6) ? combine(g, x) : x;
}

/** The last layer of a vocoder or a decoder of pictures. */
export const thinDeconvolution: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ranks: [3], fits: (dims) => CHANNELS.fits(dims) && mostElements(dims) < g.mostElements / 3 });
  const [outputs, size, stride, [channels]] = [dice.between(1, 4), dice.between(5, 16), dice.between(1, 4), x.dims[1]];
  const terms = channels * size;
  const weights = g.weights('float32', [channels, outputs, size], -1 / Math.sqrt(terms), 1 / Math.sqrt(terms));
  const dims = [x.dims[0], fixed(outputs), x.dims[2].map((count) => (count - 1) * stride + size)];
  const error = ofProducts(x, weights, terms);
  return epilogue(g, g.add('ConvTranspose', [x, weights], { strides: [stride] }, { dims, error }), 1);
};

export const convolution: Pattern = (g) => {
  const { dice } = g;
  let x = g.pick(CHANNELS);
  if (dice.oneIn(5)) x = padImage(g, x, dice.pick([undefined, undefined, g.scalar(0), g.scalar(0.5)]));
  const isTransposed = dice.oneIn(6) && mostElements(x.dims) < g.mostElements / 3;
  const { attributes, weightDims, outputs, terms, dims, rounding } = planConvolution(g, x, isTransposed);
  const reach = Math.sqrt(2 / terms);
  let weights = g.weights('float32', weightDims, -reach, reach);
  if (terms < 30 && dice.oneIn(6)) weights = g.operand('float32', weightDims.map(fixed));
  const bias = dice.oneIn(3)
    ? undefined
    : dice.oneIn(12)
      ? g.input('float32', [dims[1]])
      : g.weights('float32', [outputs]);
  noteProduct(g, x, weights);
  const error = ofProducts(x, weights, terms, bias, rounding);
  return epilogue(
    g,
    g.add(isTransposed ? 'ConvTranspose' : 'Conv', [x, weights, bias], attributes, { dims, error }),
    1,
  );
};

export const maxPool: Pattern = (g) => {
  const { dice } = g;
  let x = g.pick({ ...IMAGE, types: ['float32', 'uint8', 'int8'], takesCoarse: true });
  if (x.type === 'float32' && dice.oneIn(4)) {
    // No format defines the maximum of nothing but NaN, and the padding may or may not count then.
    g.takesNaN = false;
    x = padImage(g, dice.oneIn(4) ? x : rectify(g, x), dice.pick([undefined, g.scalar(-1), g.scalar(0.25)]));
  }
  const { attributes, output } = slidingWindow(g, x, true);
  const dims = [...x.dims.slice(0, 2), ...output];
  if (x.type !== 'float32' || !x.isExact || !dice.oneIn(4)) return g.add('MaxPool', [x], attributes, { dims });
  g.takesNaN = g.takesInfinity = false;
  return g.addMany('MaxPool', [x], attributes, [{ dims }, { dims, type: 'int64', isFinal: true }])[0];
};

export const averagePool: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ...IMAGE, takesCoarse: true });
  const [kept, image] = [x.dims.slice(0, 2), x.dims.slice(2)];
  const error = ofWeightedSum(x, mostElements(image) + 343);
  if (dice.oneIn(3)) {
    const dims = [...kept, ...image.map(() => ONE)];
    if (dice.oneIn(4)) return g.add('GlobalMaxPool', [x], {}, { dims });
    if (!isFixed(product(image)) || !image.every(isFixed) || dice.oneIn(2)) {
      return g.add('GlobalAveragePool', [x], {}, { dims, error });
    }
    return g.add('AveragePool', [x], { kernel_shape: image.map(([size]) => size) }, { dims, error });
  }
  const { attributes, output } = slidingWindow(g, x, true);
  attributes.count_include_pad = dice.between(0, 1);
  return g.add('AveragePool', [x], attributes, { dims: [...kept, ...output], error });
};

export const resize: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ranks: [4], fits: (dims) => dims.every(isFull), types: ['float32', 'uint8'] });
  const mode = x.type === 'float32' ? dice.pick(['nearest', 'linear', 'linear', 'cubic']) : 'nearest';
  // Powers of two keep the coordinates exact, and with them the choice of the nearest pixel.
  const factors = x.dims.map((dim, axis) => {
    if (axis < 2) return 1;
    const mayGrow = mostElements(x.dims) < g.mostElements / 2;
    return dice.pick([dim.every((size) => size % 2 === 0) ? 0.5 : 1, mayGrow ? 2 : 1, mayGrow ? dice.pick([2, 4]) : 1]);
  });
  const dims = x.dims.map((dim, axis) => dim.map((size) => size * factors[axis]));
  const transforms = [
    'half_pixel',
    'asymmetric',
    'pytorch_half_pixel',
    ...(mode === 'linear' ? ['align_corners'] : []),
  ];
  const transform = dice.pick(transforms);
  if (transform === 'align_corners') g.takesInfinity = false;
  const attributes = {
    mode,
    coordinate_transformation_mode: transform,
    nearest_mode: dice.pick(['round_prefer_floor', 'round_prefer_ceil', 'floor', 'ceil']),
  };
  const coordinates = transform === 'align_corners' ? 4 * EPSILON * Math.max(...x.dims.slice(2).flat()) : 0;
  const error: ErrorRule = (bounds, result) => ofWeightedSum(x, 16, 2)(bounds, result) + coordinates * bounds.peak(x);
  const scales = g.noise('float32', [4]);
  (scales.data as Float32Array).set(factors);
  const target =
    dims.every(isFixed) && dice.oneIn(2) ? [undefined, g.ints(dims.map(([size]) => size))] : [g.constant(scales)];
  return g.add('Resize', [x, undefined, ...target], attributes, mode === 'nearest' ? { dims } : { dims, error });
};
