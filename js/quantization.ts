import { ARRAY_OF, type ElementType } from './element-types.js';
import { LanewiseError, show, showDims } from './errors.js';
import { countOf, isTensorLike, Tensor, type TensorLike } from './tensor.js';

/** real = scale * (stored - zeroPoint), with one pair for the tensor or one for each index along `axis`. */
export interface Quantization {
  readonly scales: readonly number[];
  readonly zeroPoints: readonly number[];
  readonly axis: number;
}

/** One of a session's inputs or outputs, or an object like it. */
export interface QuantizedType {
  readonly type: ElementType;
  readonly quantization?: Quantization;
}

const RANGES: Partial<Record<ElementType, readonly [number, number]>> = {
  int8: [-128, 127],
  uint8: [0, 255],
  int16: [-32768, 32767],
  uint16: [0, 65535],
  int32: [-2147483648, 2147483647],
};

function refuse(message: string): never {
  throw new LanewiseError('INVALID_ARGUMENT', message);
}

function checkTensor(tensor: unknown): Tensor {
  if (!isTensorLike(tensor)) refuse(`expected a Tensor, but got ${show(tensor)}.`);
  return new Tensor(tensor.type as ElementType, tensor.data, tensor.dims);
}

function rangeOf(type: ElementType): readonly [number, number] {
  return RANGES[type] ?? refuse(`the type ${show(type)} is not a quantized one (${Object.keys(RANGES).join(', ')}).`);
}

/** Calls `visit` for each run of consecutive elements that share a scale. */
function forEachRun(
  dims: readonly number[],
  target: Partial<QuantizedType> | undefined,
  visit: (start: number, end: number, scale: number, zeroPoint: number) => void,
): void {
  const { scales, zeroPoints, axis = 0 }: Partial<Quantization> = target?.quantization ?? {};
  if (!scales?.length || zeroPoints?.length !== scales.length) {
    refuse(
      'the second argument must be a quantized input or output: { type, quantization: { scales, zeroPoints, axis } }.',
    );
  }
  const count = countOf(dims);
  let run = count;
  if (scales.length > 1) {
    if (!Number.isInteger(axis) || dims.at(axis) !== scales.length) {
      refuse(`there are ${scales.length} scales along axis ${axis}, but the tensor has dims ${showDims(dims)}.`);
    }
    run = countOf(dims.slice(axis).slice(1));
  }
  for (let start = 0, channel = 0; start < count; start += run, channel = (channel + 1) % scales.length) {
    const scale = scales[channel] ?? NaN;
    const zeroPoint = zeroPoints[channel] ?? NaN;
    if (!Number.isFinite(scale) || scale < 0 || !Number.isInteger(zeroPoint)) {
      refuse(`the scale ${show(scale)} must be finite and not negative, and the zero point ${show(zeroPoint)} whole.`);
    }
    visit(start, start + run, Math.fround(scale), zeroPoint);
  }
}

function roundHalfToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

/** Turns real numbers into what a quantized input takes. Ties round to even, and NaN becomes the zero point. */
export function quantize(tensor: TensorLike, input: QuantizedType): Tensor {
  const { type, data, dims } = checkTensor(tensor);
  if (type !== 'float32' && type !== 'float64') refuse(`quantize takes a float32 or float64 tensor, but got ${type}.`);
  const [lowest, highest] = rangeOf((input as QuantizedType | undefined)?.type ?? type);
  const reals = data as Float32Array;
  const stored = new ARRAY_OF[input.type](reals.length);
  forEachRun(dims, input, (start, end, scale, zeroPoint) => {
    for (let i = start; i < end; i++) {
      const steps = scale === 0 ? 0 : roundHalfToEven(Math.fround((reals[i] ?? 0) / scale));
      stored[i] = Math.min(Math.max((steps || 0) + zeroPoint, lowest), highest);
    }
  });
  return new Tensor(input.type, stored, dims);
}

/** Turns a quantized output into real numbers. */
export function dequantize(tensor: TensorLike, output: Pick<QuantizedType, 'quantization'>): Tensor<'float32'> {
  const { type, data, dims } = checkTensor(tensor);
  rangeOf(type);
  const stored = data as Int32Array;
  const reals = new Float32Array(stored.length);
  forEachRun(dims, output, (start, end, scale, zeroPoint) => {
    for (let i = start; i < end; i++) reals[i] = ((stored[i] ?? 0) - zeroPoint) * scale;
  });
  return new Tensor('float32', reals, dims);
}
