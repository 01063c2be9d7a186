import { LanewiseError } from '../errors.js';
import type { ThreadGrant } from '../runtime/thread-pool.js';
import type { Lender } from './lender.js';
import type { PackedValue } from './packed-values.js';
import type { LoadOptions, MemoryUse, ModelDescription, NodeProfile, RunOptions } from './types.js';

/** In the model's order, with null for one that is missing. */
export type Inputs = (PackedValue | null)[];

/** The options that are plain data, and can be posted to a worker. */
export type Settings = Omit<LoadOptions, 'externalData' | 'cache' | 'fetch' | 'signal' | 'onProgress' | 'worker'>;

export interface RunRequest extends RunOptions {
  profile?: boolean | undefined;
  /** Leaves it to `LocalEngine.settle` whether the state moves on. */
  defersState?: boolean;
  /** Both are as in src/runtime/run_options.h. */
  lastLogits?: boolean | undefined;
  checkpoint?: number | undefined;
}

export interface RunResult {
  /** In the model's order, or in that of the request's `outputs`. */
  outputs: PackedValue[];
  nodes?: NodeProfile[] | undefined;
}

/** The rows of a model's tables of tokens and of positions; 0 where it has none. */
export interface TokenLimits {
  vocabulary: number;
  positions: number;
}

export type SessionDescription = ModelDescription & ThreadGrant & { readonly tokenLimits?: TokenLimits | null };

/** What a `Session` hands its work to, on this thread or in a worker. Its arguments have been checked. */
export interface Engine {
  readonly description: SessionDescription;
  readonly lender?: Lender | undefined;
  /** Runs take their turns in the order of the calls. */
  run(inputs: Inputs, request: RunRequest): RunResult | Promise<RunResult>;
  runSync(inputs: Inputs, request: RunRequest): RunResult;
  memory(): MemoryUse;
  reset(): void;
  /** Takes its turn after the runs that have been asked for. */
  fork(): Promise<Engine>;
  dispose(): void;
}

export function disposedError(): LanewiseError {
  return new LanewiseError('DISPOSED', 'the session has been disposed of. Load the model again to use it.');
}

/** Flattens what the packed functions say of a model. */
export function toDescription(packed: unknown): ModelDescription {
  const { file, ...rest } = packed as { file: object };
  return { ...file, ...rest } as ModelDescription;
}
