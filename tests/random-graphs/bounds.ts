// How far two correct implementations may differ: a forward error analysis, with one number for each tensor. It takes
// the magnitudes from a run in which every value is an output.
import type { Tensor } from 'lanewise';

import type { Value } from './draft.js';

/** The gap between float32 numbers at 1: each of two implementations may be off by half of it. */
export const EPSILON = 2 ** -23;

/** What the two implementations are known to do. */
export interface Arithmetic {
  /** One has `weights: 'int8'`. */
  quantizesWeights?: boolean;
  /** They are the reference backend, and the SIMD one with `exactRounding`. */
  requantizeAlike?: boolean;
}

export type ErrorRule = (bounds: Bounds, result: Value) => number;

/** The least and the largest of the finite magnitudes. */
const extents = new WeakMap<Tensor, [number, number]>();

function extentOf(tensor: Tensor): [number, number] {
  let extent = extents.get(tensor);
  if (extent) return extent;
  const data = tensor.data instanceof Float32Array ? tensor.data : Float32Array.from(tensor.data as never, Number);
  let least = Infinity;
  let peak = 0;
  for (let i = 0; i < data.length; i++) {
    const magnitude = Math.abs(data[i]);
    if (magnitude < least) least = magnitude;
    if (magnitude > peak && magnitude < Infinity) peak = magnitude;
  }
  extents.set(tensor, (extent = [least, peak]));
  return extent;
}

export class Bounds {
  readonly #errors = new Map<Value, number>();

  constructor(
    readonly measured: Readonly<Record<string, Tensor>>,
    readonly arithmetic: Arithmetic = {},
  ) {}

  tensor(value: Value): Tensor {
    return value.tensor ?? this.measured[value.name];
  }

  peak(value: Value | undefined): number {
    return value ? extentOf(this.tensor(value))[1] : 0;
  }

  /** The least magnitude that an implementation may have. */
  least(value: Value): number {
    return Math.max(extentOf(this.tensor(value))[0] - this.error(value), 0);
  }

  /** The largest such. */
  most(value: Value | undefined): number {
    return this.peak(value) + this.error(value);
  }

  error(value: Value | undefined): number {
    if (!value || value.isExact) return 0;
    if (!this.#errors.has(value)) {
      const error = value.error(this, value);
      // Zero times an unbounded error bounds nothing.
      this.#errors.set(value, Number.isNaN(error) ? Infinity : error);
    }
    return this.#errors.get(value)!;
  }
}

/** Relative to the sum of the terms' magnitudes. Roundings are independent, so they grow with the root of their count. */
export const summing = (terms: number): number => (4 + Math.sqrt(terms)) * EPSILON;

/** A fused product starts from its addend, which is then rounded with each of up to a thousand terms. */
export const ofSum =
  (a: Value, b: Value): ErrorRule =>
  (bounds) =>
    bounds.error(a) + bounds.error(b) + summing(1000) * (bounds.peak(a) + bounds.peak(b));

/** Of sums of `terms` products. */
export const ofProducts =
  (a: Value, b: Value, terms = 1, bias?: Value, rounding = summing(terms)): ErrorRule =>
  (bounds) =>
    terms * (bounds.error(a) * bounds.most(b) + bounds.error(b) * bounds.peak(a)) +
    bounds.error(bias) +
    rounding * (terms * bounds.peak(a) * bounds.peak(b) + bounds.peak(bias));

export const ofQuotient =
  (a: Value, b: Value): ErrorRule =>
  (bounds, result) =>
    (bounds.error(a) + bounds.peak(result) * bounds.error(b)) / bounds.least(b) + 4 * EPSILON * bounds.peak(result);

/** Of a function with at most this slope. Libraries approximate each within a few roundings of its largest term. */
export const ofFunction =
  (x: Value, slope: number | ErrorRule): ErrorRule =>
  (bounds, result) =>
    (typeof slope === 'number' ? slope : slope(bounds, result)) * bounds.error(x) +
    8 * EPSILON * Math.max(1, bounds.peak(x), bounds.peak(result));

/** Of sums of `terms` elements, with weights whose magnitudes add up to `gain`. Elements may all be equal, and then
 * round alike, so this is the worst case. */
export const ofWeightedSum =
  (x: Value, terms: number, gain = 1): ErrorRule =>
  (bounds) =>
    gain * (bounds.error(x) + (4 + terms / 2) * EPSILON * bounds.peak(x));

/** A softmax's relative error, where each of its `terms` scores is off by `error`. */
export const softmaxError = (error: number, terms: number): number => Math.expm1(2 * error + 4 * summing(terms));
