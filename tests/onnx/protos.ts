// Between ONNX's messages and tensors.
import { createRequire } from 'node:module';

import { Tensor, type ElementType, type Port, type TensorType, type Value } from 'lanewise';
import schema from 'onnx-proto';
import type { onnx } from 'onnx-proto';

import type { TensorParts } from '../support/npy.js';
import { decodeNarrow, isNarrow } from './narrow-types.js';

export const messages = schema.onnx;
/** The library that the schema's package is built on. */
const protobuf = createRequire(createRequire(import.meta.url).resolve('onnx-proto'))('protobufjs/minimal');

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

const STRING = 8;

export const isSupportedType = (code: number | null | undefined): boolean =>
  code === STRING || isNarrow(code) || TYPES.some(([known]) => known === code);

export function typeCode(type: TensorType): number {
  if (type === 'string') return STRING;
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
  const dims = proto.dims.map(Number);
  if (isNarrow(proto.dataType)) {
    const [wideType, values] = decodeNarrow(
      proto,
      dims.reduce((count, size) => count * size, 1),
    );
    return tensorOf(wideType, dims, values);
  }
  const [, type, Elements] = TYPES.filter(([code]) => code === proto.dataType)[0];
  if (proto.rawData.length > 0) return new Tensor(type, new Elements(new Uint8Array(proto.rawData).buffer), dims);
  const wide = [...proto.int64Data, ...proto.uint64Data].map((value) => BigInt(String(value as unknown)));
  return tensorOf(type, dims, [...proto.floatData, ...proto.doubleData, ...proto.int32Data, ...wide]);
}

function fieldsOf(bytes: Uint8Array, field: number): Uint8Array[] {
  const found: Uint8Array[] = [];
  for (const reader = protobuf.Reader.create(bytes); reader.pos < reader.len;) {
    const tag = reader.uint32();
    if (tag >>> 3 === field) found.push(reader.bytes());
    else reader.skipType(tag & 7);
  }
  return found;
}

/** A TensorProto, SequenceProto or OptionalProto, as `port` says. The schema's package lacks the last two. */
export function decodeValue(bytes: Uint8Array, { kind, optional }: Pick<Port, 'kind' | 'optional'>): Value {
  const [TENSORS, SEQUENCES] = [3, 5];
  if (optional) {
    const content = fieldsOf(bytes, kind ? SEQUENCES : TENSORS).at(0);
    return content ? decodeValue(content, { kind }) : null;
  }
  if (kind) return fieldsOf(bytes, TENSORS).map((item) => decodeValue(item, {}));
  const { dataType, stringData, dims } = messages.TensorProto.decode(bytes);
  if (dataType !== STRING) return decodeTensor(bytes);
  return new Tensor(
    'string',
    stringData.map((text) => Buffer.from(text).toString()),
    dims.map(Number),
  );
}

export function encodeTensor(tensor: TensorParts | Tensor<TensorType>, name = ''): onnx.ITensorProto {
  if (Array.isArray(tensor.data)) {
    return { name, dataType: STRING, dims: [...tensor.dims], stringData: tensor.data.map((text) => Buffer.from(text)) };
  }
  const { type, data, dims } = tensor as TensorParts;
  const rawData = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return { name, dataType: typeCode(type), dims: [...dims], rawData };
}
