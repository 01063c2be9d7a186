// Operators that read images between their pixels or fold windows back, and the Fourier transforms.
import { EPSILON, ofWeightedSum, type ErrorRule } from '../bounds.js';
import { eachRun, fixed, isFixed, isFull, mostElements, ONE, range, type Dims } from '../dims.js';
import type { Draft, Need, Pattern, Value } from '../draft.js';

const PICTURE = { ranks: [4], fits: (dims) => dims.every(isFull) } satisfies Need;

/** An input of numbers that are never spoiled. */
function coordinates(g: Draft, dims: Dims, low: number, high: number): Value {
  const sizes = (run: number): number[] => dims.map((dim) => dim[run]);
  return g.fed(eachRun((run) => g.noise('float32', sizes(run), low, high)));
}

/** A coordinate's rounding moves a point, which may then take a weight of 0 or not. */
function ofSampling(g: Draft, x: Value): ErrorRule {
  g.takesInfinity = g.takesNaN = false;
  const moved = 32 * EPSILON * Math.max(...x.dims.slice(2).flat());
  return (bounds, result) => ofWeightedSum(x, 64, 2)(bounds, result) + moved * bounds.peak(x);
}

export const gridSample: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick(PICTURE);
  const points = range(2).map(() => fixed(dice.between(1, 5)));
  const grid = coordinates(g, [x.dims[0], ...points, fixed(2)], -1.5, 1.5);
  const attributes = { padding_mode: dice.pick(['zeros', 'border']), align_corners: dice.between(0, 1) };
  return g.add('GridSample', [x, grid], attributes, {
    dims: [...x.dims.slice(0, 2), ...points],
    error: ofSampling(g, x),
  });
};

export const regions: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick(PICTURE);
  const [count, height, width] = range(3).map(() => dice.between(1, 3));
  const corners = coordinates(g, [fixed(count), fixed(4)], 0, Math.min(...x.dims.slice(2).flat()));
  const attributes = { output_height: height, output_width: width, sampling_ratio: dice.between(1, 2) };
  return g.add('RoiAlign', [x, corners, g.ints(range(count).map(() => 0))], attributes, {
    dims: [fixed(count), x.dims[1], fixed(height), fixed(width)],
    error: ofSampling(g, x),
  });
};

export const deformable: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ranks: [4], fits: (dims) => PICTURE.fits(dims) && isFixed(dims[1]) && dims[1][0] < 20 });
  const [size, outputs, [channels]] = [dice.pick([1, 3]), dice.between(1, 9), x.dims[1]];
  const offsets = coordinates(g, x.dims.with(1, fixed(2 * size * size)), -2, 2);
  const mask = dice.oneIn(2) ? coordinates(g, x.dims.with(1, fixed(size * size)), 0, 1) : undefined;
  const terms = channels * size * size;
  const weights = g.weights('float32', [outputs, channels, size, size], -1 / terms, 1 / terms);
  const sampled = ofSampling(g, x);
  const summed = ofWeightedSum(x, terms);
  return g.add(
    'DeformConv',
    [x, weights, offsets, undefined, mask],
    { pads: range(4).map(() => size >> 1) },
    { dims: x.dims.with(1, fixed(outputs)), error: (bounds, y) => sampled(bounds, y) + summed(bounds, y) },
  );
};

/** Whole factors, at which every weight is exact. */
export const enlargedBytes: Pattern = (g) => {
  const { dice } = g;
  const x = g.input('uint8', [ONE, ...range(3).map(() => fixed(dice.between(1, 7)))]);
  const dims = x.dims.map((dim, axis) => (axis < 2 ? dim : fixed(dim[0] * dice.pick([2, 4]))));
  const sizes = g.ints(dims.map(([size]) => size));
  return g.add('Resize', [x, undefined, undefined, sizes], { mode: 'linear' }, { dims, error: () => 1, isFinal: true });
};

export const folding: Pattern = (g) => {
  const { dice } = g;
  const [size, channels, stride] = [dice.between(1, 3), dice.between(1, 3), dice.between(1, 2)];
  const windows = range(2).map(() => dice.between(1, 6));
  const image = windows.map((count) => (count - 1) * stride + size);
  const x = g.input('float32', [ONE, fixed(channels * size * size), fixed(windows[0] * windows[1])]);
  return g.add(
    'Col2Im',
    [x, g.ints(image), g.ints([size, size])],
    { strides: [stride, stride] },
    {
      dims: [ONE, fixed(channels), ...image.map(fixed)],
      error: ofWeightedSum(x, 9, 9),
    },
  );
};

export const spectrum: Pattern = (g) => {
  const { dice } = g;
  g.takesInfinity = g.takesNaN = false;
  const length = fixed(dice.pick([2, 8, 12, 15, 32]));
  const x = g.input('float32', [fixed(dice.between(1, 6)), length, fixed(dice.between(1, 2))]);
  const terms = 2 * mostElements([length]);
  return g.add('DFT', [x], {}, { dims: x.dims.with(2, fixed(2)), error: ofWeightedSum(x, 4 * terms, terms) });
};
