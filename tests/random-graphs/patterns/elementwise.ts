import { EPSILON, ofFunction, ofProducts, ofQuotient, ofSum, type ErrorRule } from '../bounds.js';
import { broadcast, isFixed, mostElements, ONE, range, type Dims } from '../dims.js';
import type { Attributes, Draft, Pattern, Value } from '../draft.js';

const joined = (a: Value, b: Value): Dims => broadcast(a.dims, b.dims)!;

/** Notes that `a` and `b` are multiplied. */
export function noteProduct(g: Draft, a: Value, b: Value): void {
  if ((!a.isExact && !b.isConstant) || (!b.isExact && !a.isConstant)) g.takesInfinity = false;
}

export function binary(g: Draft, operator: string, a: Value, b: Value): Value {
  const rule = { Add: ofSum, Sub: ofSum, Mul: ofProducts, Div: ofQuotient }[operator];
  if (operator === 'Mul' && a !== b) noteProduct(g, a, b);
  const commutes = operator !== 'Sub' && operator !== 'Div';
  const inputs = commutes && g.dice.oneIn(2) ? [b, a] : [a, b];
  return g.add(operator, inputs, {}, { dims: joined(a, b), error: rule?.(a, b), isDetermined: true });
}

/** With a number, which now and then has axes that may add to those of `x`. */
export function withNumber(g: Draft, operator: string, x: Value, number: number): Value {
  const dims = g.dice.oneIn(8) ? range(g.dice.between(1, Math.min(x.dims.length + 1, 5))).map(() => 1) : [];
  return binary(g, operator, x, g.constant(g.noise('float32', dims, number, number)));
}

export function curve(g: Draft, operator: string, x: Value, slope: number | ErrorRule, attributes?: Attributes): Value {
  return g.add(operator, [x], attributes, { error: ofFunction(x, slope) });
}

export const squareRoot = (g: Draft, x: Value): Value => curve(g, 'Sqrt', x, (b) => 0.5 / Math.sqrt(b.least(x)));
export const reciprocal = (g: Draft, x: Value): Value => curve(g, 'Reciprocal', x, (b) => b.least(x) ** -2);

export function power(g: Draft, x: Value, exponent: number): Value {
  const error = ofFunction(x, (bounds) => exponent * bounds.most(x) ** (exponent - 1));
  return g.add('Pow', [x, g.scalar(exponent)], {}, { error });
}

export function clip(g: Draft, x: Value, low?: number, high?: number): Value {
  // An infinity becomes the largest float, and whether sums of that overflow depends on their order.
  if (low === undefined || high === undefined) g.takesInfinity = false;
  return g.add('Clip', [x, ...[low, high].map((bound) => (bound === undefined ? bound : g.scalar(bound)))]);
}

export function rectify(g: Draft, x: Value): Value {
  const { dice } = g;
  if (dice.oneIn(2)) return g.add('Relu', [x]);
  return clip(g, x, dice.pick([0, 0, -0.5, 0.75, undefined]), dice.pick([6, 1, 0.5, undefined]));
}

/** Dims that broadcast against these, and now and then enlarge them. */
export function partnerDims(g: Draft, dims: Dims): Dims {
  const { dice } = g;
  if (dice.oneIn(3)) return dims;
  const partner = dims.slice(dice.oneIn(2) ? 0 : dice.between(0, dims.length)).map((dim) => {
    if (dim.every((size) => size === 1) && dice.oneIn(3)) return g.dim();
    if (g.isDynamic && dice.oneIn(8)) return dim.map((size) => (size === 1 ? g.size() : dice.pick([1, size])));
    return dice.oneIn(2) ? ONE : dim;
  });
  if (partner.length === dims.length && dims.length < 5 && dice.oneIn(8)) partner.unshift(g.dim());
  return mostElements(broadcast(dims, partner)!) <= 2 * g.mostElements ? partner : dims;
}

/** An earlier value that broadcasts against `x`, or a new one. */
export function partner(g: Draft, x: Value, exact = false): Value {
  const fits = (dims: Dims): boolean => {
    const both = broadcast(dims, x.dims);
    return both !== undefined && mostElements(both) <= 2 * g.mostElements;
  };
  const earlier = g.candidates({ types: [x.type], fits, exact });
  return earlier.length > 0 && g.dice.oneIn(2) ? g.dice.pick(earlier) : g.operand(x.type, partnerDims(g, x.dims));
}

/** Constant numbers along one axis of `x`. */
export function alongAxis(g: Draft, x: Value, axis: number, low?: number, high?: number): Value {
  const dims = x.dims.slice(axis).map((dim, index) => (index === 0 && isFixed(dim) ? dim[0] : 1));
  return g.weights('float32', dims, low, high);
}

/** The spelt-out activations. Each part is now and then a little off, so that it is another function. */
function gated(g: Draft, x: Value): Value {
  const { dice } = g;
  const near = (number: number): number => (dice.oneIn(12) ? number * dice.pick([1.02, -1, 0.5]) : number);
  const scaled = (value: Value, factor: number): Value =>
    dice.oneIn(2) ? withNumber(g, 'Mul', value, near(factor)) : withNumber(g, 'Div', value, near(1 / factor));
  const y = dice.oneIn(10) ? partner(g, x) : x;
  const times = (gate: Value, factor: number): Value =>
    dice.pick([
      () => scaled(binary(g, 'Mul', y, gate), factor),
      () => binary(g, 'Mul', scaled(y, factor), gate),
      () => binary(g, 'Mul', y, scaled(gate, factor)),
    ])();
  return dice.pick([
    () => binary(g, 'Mul', y, curve(g, 'Sigmoid', x, 0.25)),
    () => binary(g, 'Mul', y, curve(g, 'HardSigmoid', x, 0.2, { alpha: { f: near(1 / 6) }, beta: { f: near(0.5) } })),
    () => {
      // As one function, it rounds in another order.
      const shifted = Object.assign(withNumber(g, 'Add', x, near(3)), { isExact: false });
      return times(clip(g, shifted, dice.oneIn(12) ? -1 : 0, Math.abs(near(6))), 1 / 6);
    },
    () => times(withNumber(g, 'Add', curve(g, 'Erf', scaled(x, Math.SQRT1_2), 1.13), near(1)), 0.5),
    () => {
      const cube = dice.oneIn(2) ? power(g, x, dice.oneIn(12) ? 2 : 3) : binary(g, 'Mul', binary(g, 'Mul', x, x), x);
      const inner = scaled(binary(g, 'Add', x, scaled(cube, 0.044715)), Math.sqrt(2 / Math.PI));
      return times(withNumber(g, 'Add', curve(g, 'Tanh', inner, 1), near(1)), 0.5);
    },
  ])();
}

export function activate(g: Draft, x: Value): Value {
  const { dice } = g;
  const positive = (): Value => withNumber(g, 'Add', g.add('Abs', [x]), 0.5);
  const sloped: ErrorRule = (bounds) => bounds.error(x) + EPSILON * bounds.peak(x);
  return dice.pick([
    () => rectify(g, x),
    () => rectify(g, x),
    () => gated(g, x),
    () => gated(g, x),
    () => g.add(dice.pick(['Abs', 'Neg', 'Identity']), [x]),
    () => g.add('LeakyRelu', [x], { alpha: { f: dice.real(-1, 1) } }, { error: sloped, isDetermined: true }),
    () => g.add('PRelu', [x, alongAxis(g, x, dice.between(0, x.dims.length), -1, 1)], {}, { error: sloped }),
    () => curve(g, dice.pick(['Sigmoid', 'Tanh', 'Erf', 'HardSwish', 'HardSigmoid']), x, 1.5),
    () => curve(g, dice.pick(['Softplus', 'Softsign', 'Mish', 'Selu']), x, 1.8),
    () => curve(g, 'Gelu', x, 1.13, { approximate: dice.pick(['none', 'tanh']) }),
    () => curve(g, 'Elu', x, 2, { alpha: { f: dice.real(0.1, 2) } }),
    () => curve(g, 'Exp', clip(g, x, undefined, 1), Math.E),
    () => dice.pick([squareRoot, reciprocal])(g, positive()),
    () => curve(g, 'Log', positive(), 2),
    () => power(g, x, dice.pick([2, 3, 4])),
    () => power(g, positive(), 1.5),
    () => curve(g, dice.pick(['Sin', 'Cos', 'Atan', 'Asinh']), x, 1),
    () => curve(g, dice.pick(['Tan', 'Asin', 'Acos', 'Atanh', 'Sinh', 'Cosh']), clip(g, x, -0.8, 0.8), 3),
  ])();
}

export function combine(g: Draft, x: Value): Value {
  const operator = g.dice.pick(['Add', 'Add', 'Add', 'Sub', 'Mul', 'Mul', 'Div', 'Min', 'Max']);
  const other = partner(g, x);
  if (operator === 'Div') return binary(g, 'Div', x, withNumber(g, 'Add', g.add('Abs', [other]), 0.5));
  return g.dice.oneIn(2) ? binary(g, operator, x, other) : binary(g, operator, other, x);
}

export const activation: Pattern = (g) => activate(g, g.pick());
export const arithmetic: Pattern = (g) => combine(g, g.pick());

/** Now and then longer, or with more operands, than one fused chain may be. */
export const chain: Pattern = (g) => {
  const { dice } = g;
  let x = g.pick();
  const isLong = !g.isLarge && dice.oneIn(6);
  for (let links = isLong ? dice.between(8, 24) : dice.between(2, 4); links > 0; links--) {
    if (isLong) x = binary(g, dice.pick(['Add', 'Sub', 'Max', 'Min']), x, partner(g, x));
    else x = dice.pick([activate, combine])(g, x);
  }
  return x;
};

export const choice: Pattern = (g) => {
  const { dice } = g;
  const a = g.pick({ exact: true, types: ['float32', 'int32'] });
  const b = partner(g, a, true);
  const relation = dice.pick(['Equal', 'Less', 'LessOrEqual', 'Greater', 'GreaterOrEqual']);
  let flags = g.add(relation, [a, b], {}, { type: 'bool', dims: joined(a, b) });
  if (dice.oneIn(4)) flags = g.add('Not', [flags]);
  if (dice.oneIn(3)) return g.add('Cast', [flags], { to: 1 }, { type: 'float32' });
  const other = partner(g, { ...a, dims: flags.dims });
  return g.add('Where', [flags, ...dice.shuffled([a, other])], {}, { type: a.type, dims: joined(flags, other) });
};

export const rounding: Pattern = (g) => {
  const x = g.pick({ exact: true, types: ['float32', 'int32', 'uint8', 'int8'] });
  if (x.type !== 'float32') {
    return withNumber(
      g,
      'Mul',
      g.add('Cast', [x], { to: 1 }, { type: 'float32' }),
      x.type === 'int32' ? 1 / 4 : 1 / 64,
    );
  }
  if (g.dice.oneIn(4)) return g.add('Cast', [clip(g, x, -9, 9)], { to: 6 }, { type: 'int32' });
  return g.add(g.dice.pick(['Floor', 'Ceil', 'Round', 'Sign']), [x]);
};
