import { Tensor, type Port, type TensorType, type Value } from 'lanewise';

import { numbersOf } from '../elements.js';
import type { Labels } from '../files/labels.js';

/** One tensor of a run's outputs. */
export interface Output {
  port: Port;
  /** The port's position, and after a dot the tensor's within a sequence. */
  position: string;
  tensor: Tensor<TensorType>;
  dims: readonly number[];
  /** The elements, as the real numbers that they stand for. None for strings. */
  numbers: Float64Array;
  /** Whether they are floats, or quantized ones. */
  isReal: boolean;
  /** The keys, if it was a map. */
  keys?: Labels;
}

type ValueMap = Extract<Value, Map<unknown, unknown>>;

/** A row for each map. */
function tensorOfMaps(maps: readonly ValueMap[]): Tensor<TensorType> {
  const values = maps.flatMap((map) => [...map.values()]);
  const dims = [maps.length, maps[0].size];
  if (typeof values[0] === 'string') return new Tensor('string', values as string[], dims);
  return new Tensor(typeof values[0] === 'bigint' ? 'int64' : 'float32', values as number[], dims);
}

function flatten(port: Port, position: string, value: Value): Output[] {
  const items = [value ?? []].flat();
  const maps = items.filter((item) => item instanceof Map);
  if (Array.isArray(value) && maps.length === 0 && items.length > 0) {
    return value.flatMap((item, at) => flatten({ ...port, name: `${port.name}[${at}]` }, `${position}.${at}`, item));
  }
  const tensor =
    maps.length > 0 ? tensorOfMaps(maps) : ((items.at(0) as Tensor<TensorType>) ?? new Tensor('float32', []));
  const numbers = tensor.type === 'string' ? new Float64Array() : numbersOf(tensor as Tensor, port);
  const isReal = tensor.type.startsWith('float') || port.quantization !== undefined;
  const keys = maps.length > 0 ? [...maps[0].keys()].map(String) : undefined;
  return [{ port, position, tensor, dims: tensor.dims, numbers, isReal, keys }];
}

/** A sequence gives an output for each of its tensors, and maps become one tensor. Ports that `values` lacks are left out. */
export function outputsOf(ports: readonly Port[], values: Record<string, Value>): Output[] {
  return ports.flatMap((port, at) =>
    Object.hasOwn(values, port.name) ? flatten(port, String(at), values[port.name]) : [],
  );
}

/** Without the leading axes of size 1, but with at least `rank` axes. */
export function trimDims(dims: readonly number[], rank: number): readonly number[] {
  const first = dims.findIndex((size, axis) => size !== 1 || axis >= dims.length - rank);
  return dims.slice(Math.max(first, 0));
}

export const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

export const sumOf = (numbers: Float64Array): number => numbers.reduce((sum, value) => sum + value, 0);

/** The position of the largest. */
export const argMax = (numbers: Float64Array): number =>
  numbers.reduce((best, value, at) => (value > numbers[best] ? at : best), 0);
