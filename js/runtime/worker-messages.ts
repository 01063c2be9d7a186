// What passes between a `WorkerLink` and its worker, which is one of the pool's threads or the host of a session.
import type { ErrorCode } from '../errors.js';

export interface Order {
  kind: string;
}

export interface ThreadOrder {
  kind: 'thread';
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  index: number;
  storage: number;
  stackTop: number;
}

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
