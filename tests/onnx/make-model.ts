// Writes small ONNX models for tests.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import type { ElementType, Tensor, TensorType } from 'lanewise';
import type { onnx } from 'onnx-proto';

import { encodeTensor, messages, tensorOf, typeCode } from './protos.js';

/** A number is an integer attribute; `{ f }` is a float. */
export type AttributeValue = number | string | number[] | string[] | onnx.IAttributeProto;

export interface GraphSpec {
  nodes: onnx.INodeProto[];
  /** A name alone leaves the type open. */
  inputs?: (string | onnx.IValueInfoProto)[];
  outputs: (string | onnx.IValueInfoProto)[];
  weights?: Record<string, Tensor<TensorType> | onnx.ITensorProto>;
}

export interface ModelSpec extends GraphSpec {
  opset?: number;
  /** Of the domain ai.onnx.ml. */
  mlOpset?: number;
  functions?: onnx.IFunctionProto[];
}

const ATTRIBUTE_TYPES = { f: 1, i: 2, s: 3, t: 4, g: 5, floats: 6, ints: 7, strings: 8 };
const DOMAINS = ['com.microsoft', 'local'];

const words = (text: string): string[] => (text === '' ? [] : text.split(',').map((word) => word.trim()));
const utf8 = (text: string): Uint8Array => Buffer.from(text);

function attribute(name: string, value: AttributeValue): onnx.IAttributeProto {
  let fields: onnx.IAttributeProto;
  if (typeof value === 'number') fields = { i: value };
  else if (typeof value === 'string') fields = { s: utf8(value) };
  else if (!Array.isArray(value)) fields = value;
  else if (typeof value[0] === 'string') fields = { strings: (value as string[]).map(utf8) };
  else fields = { ints: value as number[] };
  const type = Object.entries(ATTRIBUTE_TYPES).find(([field]) => field in fields)?.[1];
  return { name, type, ...fields };
}

/** Such as node('com.microsoft.BiasGelu', 'x, bias', 'y'). It is named after its first output. */
export function node(
  operator: string,
  inputs: string,
  outputs: string,
  attributes: Record<string, AttributeValue> = {},
): onnx.INodeProto {
  const dot = operator.lastIndexOf('.');
  return {
    name: `make ${words(outputs)[0]}`,
    domain: operator.slice(0, Math.max(dot, 0)),
    opType: operator.slice(dot + 1),
    input: words(inputs),
    output: words(outputs),
    attribute: Object.entries(attributes).map(([name, value]) => attribute(name, value)),
  };
}

export function port(name: string, type: TensorType, dims?: readonly (number | string)[]): onnx.IValueInfoProto {
  const dim = dims?.map((size) => (typeof size === 'number' ? { dimValue: size } : { dimParam: size }));
  return { name, type: { tensorType: { elemType: typeCode(type), shape: dim && { dim } } } };
}

export function sequenceOf({ name, type }: onnx.IValueInfoProto): onnx.IValueInfoProto {
  return { name, type: { sequenceType: { elemType: type } } };
}

export function optionalOf({ name, type }: onnx.IValueInfoProto): onnx.IValueInfoProto {
  return { name, type: { optionalType: { elemType: type } } };
}

export function mapOf(keyType: 'int64' | 'string', { name, type }: onnx.IValueInfoProto): onnx.IValueInfoProto {
  return { name, type: { mapType: { keyType: typeCode(keyType), valueType: type } } };
}

export function graph({ nodes, inputs = [], outputs, weights = {} }: GraphSpec): onnx.IGraphProto {
  const declared = (entry: string | onnx.IValueInfoProto): onnx.IValueInfoProto =>
    typeof entry === 'string' ? { name: entry } : entry;
  const initializer = Object.entries(weights).map(([name, value]) =>
    'data' in value ? encodeTensor(value, name) : { ...value, name },
  );
  return { name: 'graph', node: nodes, input: inputs.map(declared), output: outputs.map(declared), initializer };
}

export function opsets(version: number, mlVersion = 3): onnx.IOperatorSetIdProto[] {
  return [
    { domain: '', version },
    { domain: 'ai.onnx.ml', version: mlVersion },
    ...DOMAINS.map((domain) => ({ domain, version: 1 })),
  ];
}

export function makeModel(spec: ModelSpec): Uint8Array {
  const model = {
    irVersion: 10,
    opsetImport: opsets(spec.opset ?? 21, spec.mlOpset),
    graph: graph(spec),
    functions: spec.functions,
  };
  const bytes = new Uint8Array(messages.ModelProto.encode(model).finish());
  // This is how the fuzzer gets its seeds.
  if (process.env.LANEWISE_SAVE_MODELS) writeFileSync(join(process.env.LANEWISE_SAVE_MODELS, randomUUID()), bytes);
  return bytes;
}

export const ints = (...values: number[]): Tensor => tensorOf('int64', [values.length], values);
export const floats = (...values: number[]): Tensor => tensorOf('float32', [values.length], values);
export const scalar = (type: ElementType, value: number): Tensor => tensorOf(type, [], [value]);

let state = 1;

/** Numbers in [low, high), from a fixed sequence. */
export function noise(dims: readonly number[], type: ElementType = 'float32', low = -1, high = 1): Tensor {
  const values = Array.from({ length: dims.reduce((count, size) => count * size, 1) }, () => {
    state = (state * 48271) % 0x7fffffff;
    const value = low + (state / 0x7fffffff) * (high - low);
    return type.startsWith('float') ? value : Math.floor(value);
  });
  return tensorOf(type, dims, values);
}
