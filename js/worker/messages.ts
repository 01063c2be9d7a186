// What passes between the library and its workers: the pool's threads, and the hosts of sessions.
import type { ErrorCode } from '../errors.js';
import type { Inputs, RunResult, SessionDescription, Settings } from '../session/engine.js';
import type { MemoryUse } from '../session/types.js';
import type { ModelFiles } from '../sources/resolve.js';
import type { Tensor } from '../tensor.js';

export interface ThreadOrder {
  kind: 'thread';
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  index: number;
  storage: number;
  stackTop: number;
}

/** Its events are `Progress` reports. */
export interface LoadOrder {
  kind: 'load';
  module: WebAssembly.Module;
  threadsObstacle: string | undefined;
  threadUrl: string;
  files: ModelFiles;
  settings: Settings;
  operatorNames: string[];
}

export interface LoadReply {
  description: SessionDescription;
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
  run: number;
  inputs: Inputs;
  timeout: number | undefined;
  profile: boolean | undefined;
  observe: boolean;
  mayAbort: boolean;
}

export interface Observation {
  name: string;
  tensor: Tensor;
}

export interface RunReply extends RunResult {
  memory: MemoryUse;
}

export type Order = ThreadOrder | LoadOrder | RunOrder | { kind: 'abort'; run: number } | { kind: 'reset' };

/** An order that needs no answer has the id 0. */
export interface ToWorker {
  id: number;
  order: Order;
}

export type FromWorker =
  | { buildId: string; lock?: string | undefined }
  | { id: number; event: unknown }
  | { id: number; reply: unknown }
  | { id: number; code: ErrorCode; message: string };

/** How a worker answers one order. */
export interface Answer {
  event(event: unknown): void;
  reply(reply: unknown, transfer?: ArrayBufferLike[]): void;
}
