import { dequantize, topK, type Port, type Tensor } from 'lanewise';
import { float16ToFloat32 } from 'npyjs';

import { alignLabels } from '../files/labels.js';

const FIRST_VALUES = 8;

/** What is worth showing of an output: the best classes of a list of scores, or else its range. */
export interface OutputSummary {
  name: string;
  type: string;
  dims: readonly number[];
  top?: { index: number; label?: string; score: number }[];
  values?: { first: number[]; min: number; mean: number; max: number };
  /** What was taken for granted about the labels. */
  assumed?: string;
}

/** The elements as numbers; with `port`, as the real numbers that quantized ones stand for. */
export function numbersOf(tensor: Tensor, port?: Port): Float64Array {
  const data = (port?.quantization ? dequantize(tensor, port) : tensor).data as ArrayLike<number>;
  return Float64Array.from(data, tensor.type === 'float16' ? float16ToFloat32 : Number);
}

export function summarize(
  ports: readonly Port[],
  outputs: Record<string, Tensor>,
  labels: readonly string[],
  k: number,
): OutputSummary[] {
  return ports.map((port) => {
    const { type, dims } = outputs[port.name];
    const numbers = numbersOf(outputs[port.name], port);
    const isList = dims.filter((size) => size > 1).length === 1 && (type.startsWith('float') || port.quantization);
    const aligned = isList ? alignLabels(labels, numbers.length) : undefined;
    if (aligned || (isList && ports.length === 1)) {
      const top = topK(numbers, k).map(({ index, score }) => ({ index, label: aligned?.labels[index], score }));
      return { name: port.name, type, dims, top, assumed: aligned?.assumed };
    }
    const values = {
      first: [...numbers.subarray(0, FIRST_VALUES)],
      min: numbers.reduce((a, b) => Math.min(a, b), Infinity),
      mean: numbers.reduce((a, b) => a + b, 0) / numbers.length,
      max: numbers.reduce((a, b) => Math.max(a, b), -Infinity),
    };
    return { name: port.name, type, dims, values };
  });
}
