// Compares a run's outputs with the expected ones.
import type { Tensor } from 'lanewise';

import { numbersOf } from '../../js/workbench/elements.js';
import { parseNpy } from '../../js/workbench/files/npy.js';
import type { Check } from '../results.js';

/** The largest difference over the largest expected magnitude. A NaN or an infinity must be met exactly. */
function relativeError(actual: Float64Array, expected: Float64Array): number {
  if (actual.length !== expected.length) return Infinity;
  let [difference, magnitude] = [0, Number.MIN_VALUE];
  for (let index = 0; index < expected.length; index++) {
    if (Number.isFinite(expected[index])) magnitude = Math.max(magnitude, Math.abs(expected[index]));
    if (!Object.is(actual[index], expected[index]))
      difference = Math.max(difference, Math.abs(actual[index] - expected[index]));
  }
  return Number.isNaN(difference) ? Infinity : difference / magnitude;
}

/** The 1st to the 99th percentile. They survive a reordering of rows, or a shift in a sound's phase. */
function percentiles(numbers: Float64Array): Float64Array {
  const sorted = numbers.toSorted();
  return Float64Array.from({ length: 99 }, (_, index) => sorted[Math.floor(((index + 1) * sorted.length) / 100)]);
}

/**
 * An output passes within `bound`, or within twice the peer's error. Where the peer itself is far off, right runtimes
 * differ element by element, and the percentiles are compared instead.
 */
export async function check(
  expected: Iterable<() => Promise<Uint8Array>>,
  bound: number,
  ours: readonly (Tensor | undefined)[],
  theirs: readonly (Tensor | undefined)[] = [],
): Promise<Check> {
  const FAR_OFF = 0.1;
  const result: Check = { error: 0, passes: true, byPercentiles: false };
  for (const [index, read] of [...expected].entries()) {
    const tensors = [ours[index], theirs[index]];
    // Sequences, maps and strings are left to the tests.
    if (!ArrayBuffer.isView(tensors[0]?.data)) continue;
    const right = numbersOf(parseNpy(await read()) as Tensor);
    const numbers = tensors.flatMap((tensor) => (tensor ? [numbersOf(tensor)] : []));
    let [error, peerError = 0] = numbers.map((actual) => relativeError(actual, right));
    if (peerError > FAR_OFF && error > bound) {
      [error, peerError] = numbers.map((actual) => relativeError(percentiles(actual), percentiles(right)));
      result.byPercentiles = true;
      result.passes &&= error <= Math.max(FAR_OFF, bound);
    } else {
      result.passes &&= error <= Math.max(bound, 2 * peerError);
    }
    // JSON has no infinity.
    result.error = Math.max(result.error, Math.min(error, Number.MAX_VALUE));
  }
  return result;
}
