import type { DataOf, TensorType } from '../element-types.js';
import type { TensorConstructor as OwnConstructor } from '../tensor-constructor.js';
import { countOf, Tensor as OwnTensor, type TensorInput } from '../tensor.js';

/** Has `size` and `cpuData` as its own properties, as onnxruntime's does: clients copy tensors property by property. */
class SelfContainedTensor extends OwnTensor<TensorType> {
  constructor(type: TensorType, data: TensorInput, dims?: readonly number[]) {
    super(type, data, dims);
    const own = (value: unknown): PropertyDescriptor => ({
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    });
    Object.defineProperties(this, { size: own(countOf(this.dims)), cpuData: own(this.data) });
  }

  /** A `Session`'s tensors serve as well. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof OwnTensor;
  }
}

export type TypedTensor<T extends Tensor.Type> = OwnTensor<T>;
export type TensorConstructor = OwnConstructor;

/** Of any type, strings included. */
export type Tensor = TypedTensor<Tensor.Type>;
export const Tensor = SelfContainedTensor as unknown as TensorConstructor;

export declare namespace Tensor {
  type Type = TensorType;
  type DataTypeMap = DataOf;
  type DataType = DataOf[Type];
  type ElementTypeMap = { [T in Type]: T extends 'bool' ? boolean : DataOf[T][number] };
  type ElementType = ElementTypeMap[Type];
  type DataLocation = OwnTensor['location'];
  type CpuPinnedDataTypes = Exclude<Type, 'string'>;
  // No tensor is ever on a device.
  type TextureType = unknown;
  type TextureDataTypes = 'float32';
  type GpuBufferType = unknown;
  type GpuBufferDataTypes = CpuPinnedDataTypes;
  type MLTensorType = unknown;
  type MLTensorDataTypes = CpuPinnedDataTypes;
}
