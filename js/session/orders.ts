// What a session's worker is asked, and what it answers.
import type { Inputs, RunRequest, RunResult, SessionDescription, Settings } from './engine.js';
import type { MemoryUse } from './types.js';
import type { ModelFile, ModelFiles } from '../sources/model-file.js';
import type { Tensor } from '../tensor.js';

/** Its events are lists of the weights files that it needs, which a `WeightsOrder` brings, and 'module', which a `ModuleOrder` answers. */
export interface LoadOrder {
  kind: 'load';
  module: WebAssembly.Module;
  threadsObstacle: string | undefined;
  threadUrl: string;
  files: ModelFiles;
  settings: Settings;
  operatorNames: string[];
}

export interface WeightsOrder {
  kind: 'weights';
  files: ModelFile[];
}

export interface ModuleOrder {
  kind: 'module';
  /** The full module, or the message of the error that fetching it gave. */
  module: WebAssembly.Module | string;
}

export interface LoadReply {
  description: SessionDescription;
  hasState: boolean;
  memory: MemoryUse;
}

/** Where the worker's kernels look between tiles for the number of a run to stop. */
export interface CancelWord {
  memory: WebAssembly.Memory;
  address: number;
}

/** Its events are `Observation`s and, for the first that may be aborted, the `CancelWord` if there is one. */
export interface RunOrder {
  kind: 'run';
  session: number;
  run: number;
  inputs: Inputs;
  request: Omit<RunRequest, 'signal' | 'observe' | 'transfer'>;
  observe: boolean;
  /** If so, the state waits after the reply, until the run is accepted or aborted. */
  mayAbort: boolean;
}

/** Its reply is the new session's `MemoryUse`. */
export interface ForkOrder {
  kind: 'fork';
  session: number;
  fork: number;
}

export interface Observation {
  name: string;
  tensor: Tensor;
}

export interface RunReply extends RunResult {
  memory: MemoryUse;
}

export type SessionOrder =
  | LoadOrder
  | WeightsOrder
  | ModuleOrder
  | RunOrder
  | { kind: 'abort' | 'accept'; run: number }
  | { kind: 'reset' | 'dispose'; session: number }
  | ForkOrder;
