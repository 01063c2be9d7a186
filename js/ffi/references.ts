import { DISPOSE } from '../dispose.js';

/** An address in the wasm heap, which JavaScript only passes on. */
export class Handle {
  readonly address: number;

  constructor(address: number) {
    this.address = address;
  }
}

/** JavaScript's share in an object of one wasm instance. */
export interface Share {
  readonly address: number;
  readonly instance: object;
  /** Null once it is released. */
  release: (() => void) | null;
}

const shares = new WeakMap<object, Share>();
const collector = new FinalizationRegistry(releaseShare);

function releaseShare(share: Share): void {
  const { release } = share;
  share.release = null;
  collector.unregister(share);
  release?.();
}

/** Has `wrapper` stand for an object until it is disposed of or collected. */
export function attachShare(wrapper: object, share: Share): void {
  shares.set(wrapper, share);
  collector.register(wrapper, share, share);
}

export function shareOf(wrapper: object): Share | undefined {
  return shares.get(wrapper);
}

export function disposeOf(wrapper: object): void {
  const share = shares.get(wrapper);
  if (share) releaseShare(share);
}

/** A C++ object, such as a session. It keeps the wasm instance alive until it is disposed of or collected. */
export class PackedObject {
  readonly typeName: string;

  constructor(typeName: string) {
    this.typeName = typeName;
  }

  dispose(): void {
    disposeOf(this);
  }

  [DISPOSE](): void {
    disposeOf(this);
  }
}

/** A C++ function. It keeps the wasm instance alive until it is disposed of or collected. */
export interface PackedFunction extends Disposable {
  (...args: unknown[]): unknown;
  dispose(): void;
}
