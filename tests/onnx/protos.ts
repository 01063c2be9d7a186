// Between ONNX's messages and tensors.
import { Tensor, type ElementType } from 'lanewise';
import schema from 'onnx-proto';
import type { onnx } from 'onnx-proto';

import type { TensorParts } from '../support/npy.js';

export const messages = schema.onnx;

const TYPES = [
  [1, 'float32', Float32Array],
  [2, 'uint8', Uint8Array],
  [3, 'int8', Int8Array],
  [4, 'uint16', Uint16Array],
  [5, 'int16', Int16Array],
  [6, 'int32', Int32Array],
  [7, 'int64', BigInt64Array],
  [9, 'bool', Uint8Array],
  [10, 'float16', Uint16Array],
  [11, 'float64', Float64Array],
  [12, 'uint32', Uint32Array],
  [13, 'uint64', BigUint64Array],
] as const;

export const isSupportedType = (code: number | null | undefined): boolean => TYPES.some(([known]) => known === code);

export function typeCode(type: ElementType): number {
  const entry = TYPES.find(([, name]) => name === type);
  if (!entry) throw new Error(`ONNX has no type ${type}.`);
  return entry[0];
}

export function tensorOf(type: ElementType, dims: readonly number[], values: Iterable<number | bigint>): Tensor {
  const [, , Elements] = TYPES.filter(([, name]) => name === type)[0];
  const data = new Elements(dims.reduce((count, size) => count * size, 1));
  let index = 0;
  for (const value of values) data[index++] = type.endsWith('int64') ? BigInt(value) : Number(value);
  return new Tensor(type, data, [...dims]);
}

export function decodeTensor(bytes: Uint8Array): Tensor {
  const proto = messages.TensorProto.decode(bytes);
  const [, type, Elements] = TYPES.filter(([code]) => code === proto.dataType)[0];
  const dims = proto.dims.map(Number);
  if (proto.rawData.length > 0) return new Tensor(type, new Elements(new Uint8Array(proto.rawData).buffer), dims);
  const wide = [...proto.int64Data, ...proto.uint64Data].map((value) => BigInt(String(value as unknown)));
  return tensorOf(type, dims, [...proto.floatData, ...proto.doubleData, ...proto.int32Data, ...wide]);
}

export function encodeTensor({ type, data, dims }: TensorParts, name = ''): onnx.ITensorProto {
  const rawData = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return { name, dataType: typeCode(type), dims: [...dims], rawData };
}
