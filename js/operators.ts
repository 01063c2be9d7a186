import { type ElementType, isElementType } from './element-types.js';
import { LanewiseError, messageOf, show } from './errors.js';
import { readOptions } from './options.js';
import { isTensorLike, Tensor, type TensorInput, type TensorLike } from './tensor.js';

/** A node's attributes, as its file gives them. */
export type OperatorAttributes = Record<string, unknown>;

export interface TensorSpec {
  readonly type: ElementType;
  readonly dims: readonly number[];
}

/** Returns the dims of each output. An optional input that is left out is null. */
export type ShapeRule = (inputs: TensorSpec[], attributes: OperatorAttributes) => readonly (readonly number[])[];

/** Returns each output: a tensor, or only its data. The inputs are copies. */
export type OperatorFunction = (
  inputs: Tensor[],
  attributes: OperatorAttributes,
) => readonly (TensorLike | TensorInput)[];

export interface OperatorOptions {
  /** By default each output has the type of the first input. */
  outputTypes?: readonly ElementType[];
}

/** In the form that src/api/user_operators.h takes. */
const operators = new Map<string, object>();

function refuseResult(part: string, expected: string, result: unknown): never {
  const hint = result instanceof Promise ? ' It cannot be async.' : '';
  throw new LanewiseError(
    'CALLBACK',
    `the operator's ${part} must return ${expected}, but gave ${show(result)}.${hint}`,
  );
}

function isDims(value: unknown): boolean {
  return Array.isArray(value) && value.every((dim) => Number.isSafeInteger(dim) && dim >= 0);
}

function toOutput(result: unknown, { type, dims }: TensorSpec): Tensor {
  try {
    if (isTensorLike(result)) return new Tensor(result.type as ElementType, result.data, result.dims);
    return new Tensor(type, result as TensorInput, dims);
  } catch (cause) {
    throw new LanewiseError('CALLBACK', `the operator's result is unusable: ${messageOf(cause)}`, { cause });
  }
}

/** Supplies an operator that Lanewise lacks, to sessions loaded from now on. `name` is as the load error spells it. */
export function registerOperator(
  name: string,
  shapeRule: ShapeRule,
  compute: OperatorFunction,
  options?: OperatorOptions,
): void {
  if (typeof name !== 'string' || typeof shapeRule !== 'function' || typeof compute !== 'function') {
    const given = [name, shapeRule, compute].map(show).join(', ');
    throw new LanewiseError('INVALID_ARGUMENT', `registerOperator takes a name and two functions, but got ${given}.`);
  }
  const { outputTypes } = readOptions('registerOperator', options, {
    outputTypes: ['an array of element types', (value) => Array.isArray(value) && value.every(isElementType)],
  });
  operators.set(name, {
    outputTypes,
    shapeRule(inputs: TensorSpec[], attributes: string): unknown {
      const shapes: unknown = shapeRule(inputs, JSON.parse(attributes) as OperatorAttributes);
      if (Array.isArray(shapes) && shapes.every(isDims)) return shapes;
      return refuseResult('shape rule', 'an array with the dims of each output, such as [[1, 10]]', shapes);
    },
    compute(inputs: Tensor[], attributes: string, outputs: TensorSpec[]): unknown {
      const results: unknown = compute(inputs, JSON.parse(attributes) as OperatorAttributes);
      if (!Array.isArray(results)) refuseResult('function', 'an array with a tensor for each output', results);
      return outputs.slice(0, results.length).map((output, i) => toOutput(results[i], output));
    },
  });
}

export function findOperator(name: string): object | undefined {
  return operators.get(name);
}

export function registeredOperatorNames(): string[] {
  return [...operators.keys()];
}
