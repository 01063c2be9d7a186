// What counts as a match with a golden output.
import type { TensorParts } from '../support/npy.js';
import type { GoldenModel } from './manifest.js';

/** `exact` is the SIMD backend with `exactRounding`. */
export type Mode = 'simd' | 'exact' | 'reference';

/** An output matches if `error <= bound`. */
export interface Deviation {
  what: string;
  error: number;
  bound: number;
}

const FLOAT_TOLERANCE = 1e-3;
const RMS_STEPS = 1.5;
const DETECTION_TOLERANCE = 0.1;

export const isQuantized = (model: Pick<GoldenModel, 'precision'>): boolean => !model.precision.startsWith('float');

// NaN counts as the largest error, and JSON has no Infinity.
const finite = (error: number): number => (Number.isFinite(error) ? error : Number.MAX_VALUE);
const numbers = (tensor: TensorParts): number[] => Array.from(tensor.data as ArrayLike<number | bigint>, Number);
const largest = (values: number[]): number => finite(values.reduce((most, x) => Math.max(most, Math.abs(x)), 0));
const rms = (values: number[]): number => finite(Math.sqrt(values.reduce((sum, x) => sum + x * x, 0) / values.length));

function differences(actual: TensorParts, expected: TensorParts): number[] {
  const wanted = numbers(expected);
  return numbers(actual).map((value, index) => value - wanted[index]);
}

export function floatDeviation(what: string, actual: TensorParts, expected: TensorParts): Deviation {
  return { what, error: largest(differences(actual, expected)), bound: FLOAT_TOLERANCE * largest(numbers(expected)) };
}

export function deviations(
  model: GoldenModel,
  mode: Mode,
  actual: TensorParts[],
  expected: TensorParts[],
): Deviation[] {
  const bitExact = model.format === 'tflite' && model.reference_kernels === true && mode !== 'simd';
  const detects = model.ops.includes('custom:TFLite_Detection_PostProcess');

  return expected.map((golden, index): Deviation => {
    // A golden file may store integers in a narrower type than the model's.
    const { name: what, dtype } = model.outputs[index];
    const [got, wanted] = [actual[index], { ...golden, type: dtype }].map(
      ({ type, dims }) => `${type}[${dims.join()}]`,
    );
    if (got !== wanted) return { what: `${what} is ${got}, not ${wanted}`, error: 1, bound: 0 };
    if (!isQuantized(model)) return floatDeviation(what, actual[index], golden);

    const errors = differences(actual[index], golden);
    const isFloat = golden.type.startsWith('float');
    const step = isFloat ? Math.max(1, largest(numbers(golden))) / 128 : 1;
    if (bitExact) return { what, error: largest(errors), bound: isFloat ? step : 0 };
    if (detects) {
      // Boxes are [1, n, 4], classes and scores [1, n], the count [1]; the best detection comes first.
      const best = errors.slice(0, golden.dims[2] ?? 1);
      return { what: `${what} (best detection)`, error: largest(best), bound: DETECTION_TOLERANCE };
    }
    const oracleSpread = model.cross_check?.rms_diff?.[index] ?? 0;
    return { what: `${what} (rms)`, error: rms(errors), bound: Math.max(RMS_STEPS * step, 2 * oracleSpread) };
  });
}

export const exceeded = (all: Deviation[]): Deviation[] => all.filter(({ error, bound }) => error > bound);
