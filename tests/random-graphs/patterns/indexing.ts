// Gathers, scatters, running sums and triangles, and arithmetic on integers and booleans.
import { ofWeightedSum } from '../bounds.js';
import { broadcast, eachRun, fixed, isFull, mostElements, type Dim, type Dims } from '../dims.js';
import type { Draft, Need, Pattern, Value } from '../draft.js';
import { partner } from './elementwise.js';

const FULL = { ranks: [1, 2, 3, 4], fits: (dims) => dims.every(isFull) } satisfies Need;

/** An input of valid indices for an axis of that size. */
function indices(g: Draft, dims: Dims, size: Dim): Value {
  const sizes = (run: number): number[] => dims.map((dim) => dim[run]);
  return g.fed(eachRun((run) => g.noise('int64', sizes(run), -size[run], size[run] - 1)));
}

export const gathering: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ...FULL, types: ['float32', 'int32', 'uint8'] });
  const count = fixed(dice.between(1, 4));
  if (dice.oneIn(2)) {
    const tuples = indices(g, [count, fixed(1)], x.dims[0]);
    return g.add('GatherND', [x, tuples], {}, { dims: x.dims.with(0, count) });
  }
  const axis = dice.between(0, x.dims.length - 1);
  const dims = x.dims.with(axis, count);
  return g.add('GatherElements', [x, indices(g, dims, x.dims[axis])], { axis }, { dims });
};

export const scattering: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ...FULL, exact: true });
  const isByTuple = dice.oneIn(2);
  const axis = isByTuple ? 0 : dice.between(0, x.dims.length - 1);
  const reduction = dice.pick(['none', 'add', 'max', 'min']);
  // Without a reduction, the result is undefined where an index repeats.
  const count = fixed(reduction === 'none' ? 1 : dice.between(1, 4));
  const dims = x.dims.with(axis, count);
  const inputs = [x, indices(g, isByTuple ? [count, fixed(1)] : dims, x.dims[axis]), g.input('float32', dims)];
  const error = reduction === 'add' ? (): number => 0 : undefined;
  const result = { error, isDetermined: true };
  return isByTuple
    ? g.add('ScatterND', inputs, { reduction }, result)
    : g.add('ScatterElements', inputs, { axis, reduction }, result);
};

export const runningSum: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick(FULL);
  const axis = dice.between(0, x.dims.length - 1);
  const terms = mostElements([x.dims[axis]]);
  const attributes = { exclusive: dice.between(0, 1), reverse: dice.between(0, 1) };
  return g.add('CumSum', [x, g.scalar(axis, 'int64')], attributes, { error: ofWeightedSum(x, terms, terms) });
};

export const triangle: Pattern = (g) => {
  const x = g.pick({ ...FULL, ranks: [2, 3, 4] });
  return g.add('Trilu', [x, g.scalar(g.dice.between(-3, 3), 'int64')], { upper: g.dice.between(0, 1) });
};

/** The arithmetic of masks and positions, which ends as floats. */
export const counting: Pattern = (g) => {
  const { dice } = g;
  const start = g.pick({ ...FULL, exact: true, types: ['int32'] });
  let x = dice.oneIn(2) ? start : g.add('Cast', [start], { to: 7 }, { type: 'int64' });
  const apply = (operator: string, a: Value, b: Value, type = a.type): Value =>
    g.add(operator, [a, b], {}, { type, dims: broadcast(a.dims, b.dims) });
  for (let links = dice.between(1, 3); links > 0; links--) {
    x = dice.oneIn(4)
      ? apply(dice.pick(['Div', 'Mod']), x, g.scalar(dice.between(2, 5), x.type))
      : apply(dice.pick(['Add', 'Sub', 'Mul', 'Min', 'Max']), x, partner(g, x, true));
  }
  if (dice.oneIn(2)) {
    const test = (): Value => apply(dice.pick(['Less', 'Equal']), x, g.scalar(dice.between(-2, 2), x.type), 'bool');
    x = apply(dice.pick(['And', 'Or', 'Xor']), test(), test());
  } else {
    x = apply('Mod', x, g.scalar(5, x.type));
  }
  return g.add('Cast', [x], { to: 1 }, { type: 'float32' });
};
