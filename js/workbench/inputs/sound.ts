import { Tensor, type ModelDescription, type Port } from 'lanewise';

import { formatDims } from '../format.js';
import { fitTensor } from './fit-tensor.js';

export const DEFAULT_RATE = 16_000;

/** An axis that is fixed at less holds features, not samples. */
const SHORTEST_WINDOW = 64;

/** The axis along which an input takes samples; undefined if it takes no waveform. */
export function soundAxis({ dims, type, quantization }: Port): number | undefined {
  const long = dims.flatMap((size, axis) => (size !== 1 && (axis > 0 || typeof size === 'number') ? [axis] : []));
  const axis = long.at(0) ?? 0;
  const isReal = type.startsWith('float') || type === 'int16' || quantization;
  const isShort = typeof dims[axis] === 'number' && dims[axis] < SHORTEST_WINDOW;
  return isReal && dims.length > 0 && long.length <= 1 && !isShort ? axis : undefined;
}

/** How many samples an input takes; undefined if it takes any number. */
export function windowLength(input: Port): number | undefined {
  const axis = soundAxis(input);
  if (axis === undefined) {
    const declared = `${input.type} ${formatDims(input.dims)}`;
    throw new Error(`"${input.name}" is ${declared}, which is no waveform. Pass its features as a .npy file.`);
  }
  return typeof input.dims[axis] === 'number' ? input.dims[axis] : undefined;
}

/** Cuts the samples to the input's length, or pads them with silence. */
export function fitSound(samples: Float32Array, input: Port): Tensor {
  const data = new Float32Array(windowLength(input) ?? samples.length);
  data.set(samples.subarray(0, data.length));
  const dims = input.dims.map((_, axis) => (axis === soundAxis(input) ? data.length : 1));
  if (input.type !== 'int16' || input.quantization) return fitTensor({ type: 'float32', data, dims }, input);
  return new Tensor(
    Int16Array.from(data, (sample) => Math.round(32767 * Math.min(Math.max(sample, -1), 1))),
    dims,
  );
}

/** Whether an input is the one number that tells a model the rate of its sound. */
export function isRateInput({ name, dims }: Port): boolean {
  return dims.every((size) => size === 1) && /^(sr|fs|rate|sampl(e|ing)_?rate)$/i.test(name);
}

/** The rate that a model's metadata states. */
export function rateOfModel({ metadata }: ModelDescription): number | undefined {
  const rate = Number(metadata.sample_rate ?? metadata.sampling_rate);
  return Number.isInteger(rate) && rate > 0 ? rate : undefined;
}

/** The output that is an input's next value, by the usual names: state and stateN, h and hn, c_in and c_out, x and new_x. */
export function nextValueOf(input: Port, outputs: readonly Port[]): Port | undefined {
  const stem = input.name.replace(/^in(put)?_|_in(put)?$|0$/, '');
  const names = ['N', 'n', '_n', '_out', '_output', '_new', '_next'].map((suffix) => stem + suffix);
  names.push(...['new_', 'next_', 'out_', 'output_'].map((prefix) => prefix + stem));
  return outputs.find(({ name, type }) => names.includes(name) && type === input.type);
}
