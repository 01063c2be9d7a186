import { quantize, Tensor, type Port, type TensorType } from 'lanewise';

import { countOf, numbersOf, tensorOfNumbers } from '../elements.js';
import type { TensorParts } from '../files/npy.js';
import { formatDims, plural } from '../format.js';

const leastDims = ({ dims }: Port): number[] => dims.map((size) => (typeof size === 'number' ? size : 1));

export const takesText = ({ type }: Port<TensorType>): boolean => type === 'string';

/** Typed as the usual feeds are, which are numbers. */
export const tensorOfTexts = (texts: string[], dims: readonly number[]): Tensor =>
  new Tensor('string', texts, dims) as Tensor<TensorType> as Tensor;

/** One text fills the input. */
export function fitText(text: string, input: Port): Tensor {
  const dims = leastDims(input);
  return tensorOfTexts(new Array<string>(countOf(dims)).fill(text), dims);
}

/** Gives an array from a file the input's type, quantizing floats where it says how, and a batch axis if it lacks one. */
export function fitTensor({ type, data, dims }: TensorParts, input: Port): Tensor {
  const lacksBatch = dims.length === input.dims.length - 1 && !input.dims.includes('...');
  const tensor = new Tensor(type, data, lacksBatch ? [1, ...dims] : dims);
  if (type === input.type) return tensor;
  const numbers = numbersOf(tensor);
  if (type.startsWith('float') && input.quantization) return quantize(new Tensor(numbers, tensor.dims), input);
  return tensorOfNumbers(input.type, numbers, tensor.dims);
}

/** Numbers as they are typed, with commas or spaces between; undefined if the text is anything else. */
export function parseNumbers(text: string): number[] | undefined {
  const numbers = text.match(/[^\s,[\]]+/g)?.map(Number);
  return numbers?.every(Number.isFinite) ? numbers : undefined;
}

/** One number fills the input. Several lie along its last dynamic axis, or are all of its elements. */
export function fitNumbers(numbers: readonly number[], input: Port): Tensor {
  const dims = leastDims(input);
  if (numbers.length === 1) return tensorOfNumbers(input.type, new Float64Array(countOf(dims)).fill(numbers[0]), dims);
  const growing = input.dims.findLastIndex((size) => typeof size === 'string');
  if (growing >= 0) dims[growing] = Math.ceil(numbers.length / countOf(dims));
  if (countOf(dims) !== numbers.length) {
    throw new Error(
      `${plural(numbers.length, 'number')} do not fill "${input.name}", of dims ${formatDims(input.dims)}.`,
    );
  }
  return tensorOfNumbers(input.type, numbers, dims);
}

/** Pairs an archive's arrays with inputs: by name, or in order where NumPy chose the names or there is only one. */
export function matchArrays(arrays: Map<string, () => TensorParts>, inputs: readonly Port[]): Map<Port, Tensor> {
  const names = [...arrays.keys()];
  const isNamed = inputs.some(({ name }) => arrays.has(name));
  const isOrdered = !isNamed && (names.length === 1 || names.every((name) => /^arr_\d+$/.test(name)));
  const matched = new Map<Port, Tensor>();
  inputs.forEach((input, position) => {
    const read = arrays.get(isOrdered ? names[position] : input.name);
    if (read) matched.set(input, fitTensor(read(), input));
  });
  if (matched.size > 0) return matched;
  const wanted = inputs.map(({ name }) => name).join(', ');
  throw new Error(`its arrays are named ${names.join(', ') || 'nothing'}, and the model's inputs ${wanted}.`);
}
