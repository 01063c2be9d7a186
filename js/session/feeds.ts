import { ARRAY_OF, arrayClassOf, isElementType, type TensorType } from '../element-types.js';
import { classOf, codeOf, LanewiseError, quote, readingError, show, showDims } from '../errors.js';
import { countOf, isTensorLike, Tensor, TensorError, type TensorInput } from '../tensor.js';
import type { Inputs } from './engine.js';
import { type AnyTensor, type PackedValue, unpack } from './packed-values.js';
import type { Outputs, Port, Value } from './types.js';

function listNames(ports: readonly Port[]): string {
  return ports.map(({ name }) => quote(name)).join(', ') || 'none';
}

/** Bare elements fill the last dynamic axis, and the others get the size 1. */
function dimsForElements({ dims }: Port<TensorType>, length: number): number[] {
  const sizes = dims.map((dim) => (typeof dim === 'number' ? dim : 1));
  const growing = dims.findLastIndex((dim) => typeof dim === 'string');
  if (growing >= 0) sizes[growing] = Math.floor(length / countOf(sizes)) || 0;
  return sizes;
}

/** Is told the bytes that an input will take in the session, before anything is copied or converted. */
type Charge = (bytes: number) => void;

function bytesIn(type: string, data: unknown): number {
  const length = Number((data as Partial<unknown[]> | undefined)?.length) || 0;
  return length * (isElementType(type) ? ARRAY_OF[type].BYTES_PER_ELEMENT : 1);
}

function toTensor(port: Port<TensorType>, given: unknown, charge: Charge): AnyTensor {
  if (isTensorLike(given)) {
    const { type, data, dims } = given;
    charge(bytesIn(port.type, data));
    const tensor = new Tensor(type as TensorType, data, dims);
    return port.type === 'int64' && tensor.type === 'int32' ? new Tensor('int64', tensor.data, tensor.dims) : tensor;
  }
  const isBare = Array.isArray(given) || /^(Int32|BigInt64)Array$/.test(arrayClassOf(given) ?? '');
  if (isBare && (port.type === 'int64' || port.type === 'string')) {
    charge(bytesIn(port.type, given));
    return new Tensor(port.type, given as TensorInput, dimsForElements(port, (given as unknown[]).length));
  }
  const cure = `Pass new Tensor('${port.type}', data, ${showDims(port.dims)}).`;
  throw new TensorError('INPUT_TYPE', `expected a Tensor, but got ${show(given)}. ${cure}`);
}

function toInput(port: Port, given: unknown, charge: Charge): PackedValue {
  if (!port.kind) return toTensor(port, given, charge);
  if (port.kind === 'sequence') {
    if (Array.isArray(given)) return Array.from(given, (item) => toTensor(port, item, charge));
    throw new TensorError(
      'INPUT_TYPE',
      `expected an array of tensors, but got ${isTensorLike(given) ? 'a bare Tensor' : show(given)}.`,
    );
  }
  if (classOf(given) !== 'Map') throw new TensorError('INPUT_TYPE', `expected a Map, but got ${show(given)}.`);
  const map = given as Map<number, number>;
  return [new Tensor(port.keyType ?? 'int64', [...map.keys()]), new Tensor(port.type, [...map.values()])];
}

/** Puts users' feeds in the model's order. C++ then checks them against the model. */
export class FeedReader {
  readonly #ports: readonly Port[];
  readonly #positions: ReadonlyMap<string, number>;
  readonly #memoryLimit: number;

  constructor(ports: readonly Port[], memoryLimit = Infinity) {
    this.#memoryLimit = memoryLimit;
    this.#ports = ports;
    this.#positions = new Map(ports.map(({ name }, position) => [name, position]));
  }

  read(feeds: unknown): Inputs {
    try {
      return this.#read(feeds);
    } catch (cause) {
      throw readingError('the inputs', cause);
    }
  }

  #read(feeds: unknown): Inputs {
    if (
      typeof feeds !== 'object' ||
      feeds === null ||
      Array.isArray(feeds) ||
      ArrayBuffer.isView(feeds) ||
      isTensorLike(feeds)
    ) {
      const message = `the inputs must be an object of tensors by name (${listNames(this.#ports)}), but got ${isTensorLike(feeds) ? 'a bare Tensor' : show(feeds)}.`;
      throw new LanewiseError('INVALID_ARGUMENT', message);
    }
    const inputs: Inputs = this.#ports.map(({ optional }) => (optional ? [] : null));
    let total = 0;
    for (const name of Object.keys(feeds)) {
      const position = this.#positions.get(name) ?? -1;
      const port = this.#ports[position];
      if (!port) {
        throw new LanewiseError(
          'INPUT_UNKNOWN',
          `the model has no input ${quote(name)}. Its inputs: ${listNames(this.#ports)}.`,
        );
      }
      const given = (feeds as Record<string, unknown>)[name];
      const charge = (bytes: number): void => {
        if ((total += bytes) <= this.#memoryLimit) return;
        throw new LanewiseError(
          'OUT_OF_MEMORY',
          `input ${quote(name)} brings the inputs to ${total} bytes, but the session's memoryLimit is ` +
            `${this.#memoryLimit}. Raise the limit, or use smaller inputs.`,
        );
      };
      try {
        if (given === undefined || given === null) continue;
        inputs[position] = port.optional ? [toInput(port, given, charge)] : toInput(port, given, charge);
      } catch (error) {
        if (!codeOf(error) || !(error instanceof TensorError)) throw error;
        throw new LanewiseError(error.inputCode, `input ${quote(name)}: ${error.message}`);
      }
    }
    return inputs;
  }
}

export function nameOutputs(ports: readonly Port[], values: readonly PackedValue[]): Outputs {
  const outputs: Record<string, Value> = {};
  ports.forEach((port, i) => {
    const value = unpack(port, values[i]);
    // Assigning to this one name would set the prototype.
    if (port.name === '__proto__') Object.defineProperty(outputs, port.name, { value, enumerable: true });
    else outputs[port.name] = value;
  });
  return outputs as Outputs;
}
