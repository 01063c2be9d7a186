// Between tensors of any type and plain numbers.
import { dequantize, Tensor, type ElementType, type Port } from 'lanewise';
import { float16ToFloat32 } from 'npyjs';

export const countOf = (dims: readonly number[]): number => dims.reduce((product, size) => product * size, 1);

/** The elements as numbers; with `port`, as the real numbers that quantized ones stand for. */
export function numbersOf(tensor: Tensor, port?: Port): Float64Array {
  const data = (port?.quantization ? dequantize(tensor, port) : tensor).data as ArrayLike<number>;
  if (tensor.type === 'float16') return Float64Array.from(data, float16ToFloat32);
  return tensor.type.endsWith('int64') ? Float64Array.from(data, Number) : new Float64Array(data);
}

/** An integer type refuses a number that it cannot hold. */
export function tensorOfNumbers(type: ElementType, numbers: ArrayLike<number>, dims: readonly number[]): Tensor {
  return new Tensor(type, type === 'float32' ? new Float32Array(numbers) : Array.from(numbers), dims);
}

export interface Range {
  min: number;
  mean: number;
  max: number;
}

export function rangeOf(numbers: ArrayLike<number>): Range {
  let [min, sum, max] = [Infinity, 0, -Infinity];
  for (let index = 0; index < numbers.length; index++) {
    min = Math.min(min, numbers[index]);
    max = Math.max(max, numbers[index]);
    sum += numbers[index];
  }
  return { min, mean: sum / numbers.length, max };
}

/** From 0 to 1, give or take rounding. */
export const isShare = (value: number): boolean => value >= -1e-3 && value <= 1 + 1e-3;
