// Operators that only move elements, which the planner and the layout pass try to make free.
import { tensorOf } from '../../onnx/protos.js';
import {
  broadcast,
  eachRun,
  fixed,
  isFixed,
  isFull,
  mostElements,
  ONE,
  product,
  range,
  sameDims,
  total,
} from '../dims.js';
import type { Dim, Dims } from '../dims.js';
import type { Draft, Need, Pattern, Value } from '../draft.js';
import { partnerDims } from './elementwise.js';

const ANY: Need = { types: ['float32', 'uint8', 'int8', 'int32', 'int64', 'bool'], takesCoarse: true };
const AXES: Need = { ...ANY, ranks: [1, 2, 3, 4, 5, 6] };

const anyAxis = (g: Draft, x: Value): number =>
  g.dice.pick([0, x.dims.length - 1, g.dice.between(0, x.dims.length - 1)]);

export function transposed(g: Draft, x: Value, perm: number[]): Value {
  return g.add('Transpose', [x], { perm }, { dims: perm.map((axis) => x.dims[axis]) });
}

/** A list of sizes: a constant, or made from the shape of `x`, or an input. */
export function sizesOf(g: Draft, dims: Dims, x: Value): Value {
  if (dims.every(isFixed) && !g.dice.oneIn(4)) return g.ints(dims.map(([size]) => size));
  const axes = dims.map((dim) => x.dims.indexOf(dim));
  if (dims.length === 0 || dims.some((dim, index) => axes[index] < 0 && !isFixed(dim))) {
    return g.fed(
      eachRun((run) =>
        tensorOf(
          'int64',
          [dims.length],
          dims.map((dim) => dim[run]),
        ),
      ),
    );
  }
  const list = (count: number) => ({ type: 'int64', dims: [fixed(count)], isFinal: true }) as const;
  const shape = Object.assign(g.add('Shape', [x], {}, list(x.dims.length)), { isExact: true, isCoarse: false });
  const parts = axes.map((axis, index) =>
    axis < 0 ? g.ints([dims[index][0]]) : g.add('Gather', [shape, g.ints([axis])], {}, list(1)),
  );
  return g.add('Concat', parts, { axis: 0 }, list(dims.length));
}

export function reshaped(g: Draft, x: Value, dims: Dims): Value {
  const isKept = (axis: number): boolean => dims[axis] === x.dims[axis];
  const open = range(dims.length).filter((axis) => !isKept(axis) && !isFixed(dims[axis]));
  if (dims.every(isFull) && open.length < 2 && g.dice.oneIn(2)) {
    const sizes = dims.map(([size], axis) => (isKept(axis) ? 0 : open.includes(axis) ? -1 : size));
    return g.add('Reshape', [x, g.ints(sizes)], {}, { dims });
  }
  return g.add('Reshape', [x, sizesOf(g, dims, x)], { allowzero: Number(!dims.every(isFull)) }, { dims });
}

export const transposition: Pattern = (g) => {
  const x = g.pick(AXES);
  const [first, ...rest] = range(x.dims.length);
  const channelsLast = [first, ...rest.slice(1), ...rest.slice(0, 1)];
  const channelsFirst = [first, ...rest.slice(-1), ...rest.slice(0, -1)];
  return transposed(g, x, g.dice.pick([channelsLast, channelsFirst, g.dice.shuffled([first, ...rest])]));
};

function factorOf(g: Draft, dim: Dim): number {
  return g.dice.pick([4, 3, 2, 1].filter((factor) => dim.every((size) => size % factor === 0)).slice(0, 2));
}

export const view: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ...ANY, ranks: [1, 2, 3, 4, 5] });
  const { dims } = x;
  const axis = dice.between(0, dims.length - 1);
  const factor = factorOf(g, dims[axis]);
  const parted = dims.toSpliced(axis, 1, ...dice.shuffled([fixed(factor), dims[axis].map((size) => size / factor)]));
  return dice.pick([
    () => reshaped(g, x, parted),
    () => reshaped(g, x, dims.toSpliced(axis, 2, product(dims.slice(axis, axis + 2)))),
    () => g.add('Flatten', [x], { axis }, { dims: [product(dims.slice(0, axis)), product(dims.slice(axis))] }),
    () => g.add('Unsqueeze', [x, g.ints([g.spelt(axis, dims.length + 1)])], {}, { dims: dims.toSpliced(axis, 0, ONE) }),
    () => {
      const single = dims.findLastIndex((dim) => dim.every((size) => size === 1));
      if (single < 0) return reshaped(g, x, dims);
      return g.add('Squeeze', [x, g.ints([g.spelt(single, dims.length)])], {}, { dims: dims.toSpliced(single, 1) });
    },
    // A channel shuffle.
    () =>
      reshaped(g, transposed(g, reshaped(g, x, parted), range(parted.length).toSpliced(axis, 2, axis + 1, axis)), dims),
  ])();
};

export const concatenation: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick(AXES);
  const axis = dice.oneIn(3) && x.dims.length > 1 ? 1 : anyAxis(g, x);
  const fits = (dims: Dims): boolean =>
    dims.length === x.dims.length && sameDims(dims.toSpliced(axis, 1), x.dims.toSpliced(axis, 1));
  const earlier = g.candidates({ types: [x.type], fits, takesCoarse: true });
  const fresh = (): Value =>
    g.operand(
      x.type,
      x.dims.with(
        axis,
        g.dim().map((size) => Math.min(size, 5)),
      ),
    );
  const others = range(dice.between(0, 3)).map(() => (dice.oneIn(3) ? fresh() : dice.pick(earlier)));
  const parts = dice.shuffled([x, ...others]);
  const dims = x.dims.with(axis, total(parts.map((part) => part.dims[axis])));
  return g.add('Concat', parts, { axis: g.spelt(axis, dims.length) }, { dims });
};

export const split: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick(AXES);
  const axis = anyAxis(g, x);
  const cuts = range(dice.between(1, 2))
    .map(() => dice.fraction())
    .sort();
  const edges = [0, ...cuts, 1].map((share) => x.dims[axis].map((size) => Math.round(size * share)));
  const sizes = edges.slice(1).map((edge, part) => edge.map((end, run) => end - edges[part][run]));
  const results = sizes.map((size) => ({ dims: x.dims.with(axis, size) }));
  return g.addMany('Split', [x, sizesOf(g, sizes, x)], { axis: g.spelt(axis, x.dims.length) }, results).at(-1);
};

function sliceLength(size: number, start: number, end: number, step: number): number {
  const within = (index: number, low: number, high: number): number =>
    Math.min(Math.max(index < 0 ? index + size : index, low), high);
  const span =
    step > 0 ? within(end, 0, size) - within(start, 0, size) : within(end, -1, size - 1) - within(start, 0, size - 1);
  return Math.max(Math.ceil(span / step), 0);
}

export const slice: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick(AXES);
  const axes = [...new Set([anyAxis(g, x), anyAxis(g, x)])];
  const dims = [...x.dims];
  const bounds = axes.map((axis) => {
    const [size] = dims[axis];
    const [start, end, step] = dice.pick([
      [0, 2 ** 40, 1],
      [0, dice.between(1, size + 1), 1],
      [dice.between(0, size >> 1), dice.pick([size, 999, -1]), dice.pick([1, 1, 2, 3])],
      [-dice.between(1, size + 1), 999, 1],
      [-1, -9999, -dice.between(1, 2)],
    ]);
    dims[axis] = dims[axis].map((length) => sliceLength(length, start, end, step));
    return [start, end, g.spelt(axis, dims.length), step];
  });
  return g.add('Slice', [x, ...range(4).map((list) => g.ints(bounds.map((bound) => bound[list])))], {}, { dims });
};

export const padding: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ...AXES, types: ['float32', 'uint8', 'int8', 'int32'] });
  const mode = x.dims.every(isFull) ? dice.pick(['constant', 'constant', 'edge', 'reflect', 'wrap']) : 'constant';
  const axes = [...new Set([anyAxis(g, x), anyAxis(g, x)])];
  const dims = [...x.dims];
  const amounts = axes.map((axis) => {
    const least = Math.min(...dims[axis]);
    const [low, high] = mode === 'constant' ? [least > 2 ? -1 : 0, 3] : [0, Math.min(least - 1, 3)];
    const ends = range(2).map(() => dice.between(low, high));
    dims[axis] = dims[axis].map((size) => size + ends[0] + ends[1]);
    return ends;
  });
  const pads = g.ints([0, 1].flatMap((end) => amounts.map((ends) => ends[end])));
  const value = dice.oneIn(2) ? undefined : g.operand(x.type, []);
  return g.add('Pad', [x, pads, value, g.ints(axes.map((axis) => g.spelt(axis, dims.length)))], { mode }, { dims });
};

export const gathering: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ...ANY, ranks: [1, 2, 3, 4], fits: (dims) => dims.every(isFull) });
  const axis = anyAxis(g, x);
  const least = Math.min(...x.dims[axis]);
  const sizes = range(dice.between(0, 2)).map(() => dice.between(1, 3));
  const type = dice.pick(['int64', 'int32'] as const);
  const make = () => g.noise(type, sizes, -least, least - 1);
  const indices = dice.oneIn(2) ? g.constant(make()) : g.fed(eachRun(make));
  const dims = x.dims.toSpliced(axis, 1, ...indices.dims);
  return g.add('Gather', [x, indices], { axis: g.spelt(axis, x.dims.length) }, { dims });
};

export const repetition: Pattern = (g) => {
  const x = g.pick({ ...ANY, ranks: [1, 2, 3, 4] });
  if (g.dice.oneIn(2)) {
    const shape = partnerDims(g, x.dims);
    return g.add('Expand', [x, sizesOf(g, shape, x)], {}, { dims: broadcast(x.dims, shape) });
  }
  const counts = x.dims.map(() => (mostElements(x.dims) < g.mostElements / 2 ? g.dice.pick([1, 1, 2, 3]) : 1));
  const dims = x.dims.map((dim, axis) => dim.map((size) => size * counts[axis]));
  return g.add('Tile', [x, g.ints(counts)], {}, { dims });
};

export const pixelShuffle: Pattern = (g) => {
  const x = g.pick({ ranks: [4], takesCoarse: true, fits: (dims) => dims[1].every((size) => size % 4 === 0) });
  const dims = x.dims.map((dim, axis) => dim.map((size) => size * [1, 1 / 4, 2, 2][axis]));
  return g.add('DepthToSpace', [x], { blocksize: 2, mode: g.dice.pick(['DCR', 'CRD']) }, { dims });
};

export const MOVES = [
  transposition,
  transposition,
  view,
  view,
  concatenation,
  concatenation,
  split,
  slice,
  padding,
  gathering,
  repetition,
];
