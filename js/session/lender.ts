// A session with the state `LENT` hands its caches to its caller after each run, as src/api/cache_loans.h describes.
import type { ElementType } from '../element-types.js';
import type { PackedObject } from '../ffi/references.js';
import type { Tensor } from '../tensor.js';
import type { PackedValue } from './packed-values.js';
import type { Port } from './types.js';

/** For the load option `state`. It has no effect on a model without a cache. Not for a session in a worker. */
export const LENT = Symbol('lent');

/** An output that is still in the wasm heap. */
export interface Loan {
  handle: PackedObject;
  type: ElementType;
  dims: number[];
  /** The axis along which it begins with the run's input, or -1 if it does not. */
  extendedAxis: number;
}

export interface LentPorts {
  /** With those of the pairs, which the session does not list. */
  inputs: readonly Port[];
  outputs: readonly Port[];
  pairs: readonly { input: string; output: string }[];
}

/** Its lists are in the order of the pairs. */
export interface Lender extends LentPorts {
  /** Before each run. */
  borrow(caches: (PackedObject | PackedValue | null)[]): void;
  /** After each run. */
  lend(): Loan[];
  /** Works after the session's end too. */
  read(loan: Loan): Tensor;
}

export const lenders = new WeakMap<object, Lender>();
