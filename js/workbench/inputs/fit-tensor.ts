import { quantize, Tensor, type Port } from 'lanewise';

import type { TensorParts } from '../files/npy.js';
import { numbersOf } from '../results/summary.js';

/** Gives an array from a file the input's type, quantizing floats where it says how, and a batch axis if it lacks one. */
export function fitTensor({ type, data, dims }: TensorParts, input: Port): Tensor {
  const lacksBatch = dims.length === input.dims.length - 1 && !input.dims.includes('...');
  const tensor = new Tensor(type, data, lacksBatch ? [1, ...dims] : dims);
  if (type === input.type) return tensor;
  const numbers = numbersOf(tensor);
  if (type.startsWith('float') && input.quantization) return quantize(new Tensor(numbers, tensor.dims), input);
  return new Tensor(input.type, [...numbers], tensor.dims);
}
