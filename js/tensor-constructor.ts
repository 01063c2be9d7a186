// `Tensor` as users get it. A class's own constructor cannot take a type argument from its data's class.
import type { DataOf, ElementType, TensorType } from './element-types.js';
import { Tensor as TensorClass, type TensorInput } from './tensor.js';

/** The type that each kind of data has by nature. */
export type TypeOfData<Data> = Data extends readonly string[]
  ? 'string'
  : Data extends readonly boolean[]
    ? 'bool'
    : Data extends Uint8ClampedArray
      ? 'uint8'
      : Data extends DataOf[ElementType]
        ? { [T in NaturalType]: Data extends DataOf[T] ? T : never }[NaturalType]
        : ElementType;

type NaturalType = Exclude<ElementType, 'bool' | 'float16' | 'complex64'>;

export interface TensorConstructor extends Omit<typeof TensorClass, 'prototype'> {
  /** Shares a typed array of the right class, and converts plain elements. Without `dims` it is a vector. */
  new <T extends TensorType = ElementType>(type: T, data: TensorInput, dims?: readonly number[]): Tensor<T>;
  /** Takes the type from a typed array's class, or from the strings or booleans in an array. */
  new <Data extends ArrayBufferView | readonly string[] | readonly boolean[]>(
    data: Data,
    dims?: readonly number[],
  ): Tensor<TypeOfData<Data>>;
  readonly prototype: Tensor;
}

/** Dense, row-major elements. The garbage collector owns them: there is nothing to free. */
export type Tensor<T extends TensorType = ElementType> = TensorClass<T>;
export const Tensor = TensorClass as TensorConstructor;

/** onnxruntime's names for a tensor's types. */
export declare namespace Tensor {
  type Type = TensorType;
  type DataTypeMap = DataOf;
  type DataType = DataOf[Type];
}
