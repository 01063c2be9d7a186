// The form in which inputs and outputs cross to C++ and to workers. `PortKind` in src/graph/model.h describes it.
import type { TensorType } from '../element-types.js';
import { copyOf, Tensor } from '../tensor.js';
import type { Port, Value } from './types.js';

export type AnyTensor = Tensor<TensorType>;

/** Sequences, maps and optionals are all arrays. */
export type PackedValue = AnyTensor | PackedValue[];

export function mapTensors(value: PackedValue, change: (tensor: AnyTensor) => AnyTensor): PackedValue {
  return Array.isArray(value) ? value.map((item) => mapTensors(item, change)) : change(value);
}

export function copyValue(value: PackedValue): PackedValue {
  return mapTensors(value, copyOf);
}

/** A message keeps a tensor's properties, but not its class. */
export function reviveValue(value: PackedValue): PackedValue {
  return mapTensors(value, ({ type, data, dims }) => new Tensor(type, data, dims));
}

/** The buffers of the typed arrays, to be moved with a message. */
export function buffersOf(value: PackedValue | null | readonly (PackedValue | null)[]): ArrayBufferLike[] {
  if (Array.isArray(value)) return value.flatMap(buffersOf);
  const data = (value as AnyTensor | null)?.data;
  return ArrayBuffer.isView(data) ? [data.buffer] : [];
}

function toMap(keys: AnyTensor, values: AnyTensor, row: number): Value {
  const map = new Map<bigint | string, number | bigint | string>();
  const { length } = keys.data;
  for (let i = 0; i < length; i++) map.set(keys.data[i] as bigint | string, values.data[row * length + i]);
  return map;
}

/** An output as users get it. */
export function unpack({ kind, optional }: Port, packed: PackedValue): Value {
  const value = optional ? (packed as PackedValue[]).at(0) : packed;
  if (!value || !kind || kind === 'sequence') return value ?? null;
  const [keys, values] = value as AnyTensor[];
  if (kind === 'map') return toMap(keys, values, 0);
  return Array.from({ length: values.dims.length > 1 ? values.dims[0] : 1 }, (_, row) => toMap(keys, values, row));
}
