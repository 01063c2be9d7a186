import { DISPOSE } from '../dispose.js';
import { makeCollector } from '../host.js';

/** An address in the wasm heap, which JavaScript only passes on. */
export class Handle {
  readonly address: number;

  constructor(address: number) {
    this.address = address;
  }
}

/** JavaScript's share in the ownership of an object in one wasm instance. */
export class Reference {
  readonly address: number;
  readonly instance: object;
  /** Null once it is released. */
  release: (() => void) | null;

  constructor(address: number, instance: object, release: () => void) {
    this.address = address;
    this.instance = instance;
    this.release = release;
  }
}

const references = new WeakMap<object, Reference>();
const collector = makeCollector(releaseOnce);

function releaseOnce(reference: Reference): void {
  const { release } = reference;
  reference.release = null;
  collector?.unregister(reference);
  release?.();
}

/** Has `wrapper` stand for an object until it is disposed of or collected. */
export function attachReference(wrapper: object, reference: Reference): void {
  references.set(wrapper, reference);
  collector?.register(wrapper, reference, reference);
}

export function referenceOf(wrapper: object): Reference | undefined {
  return references.get(wrapper);
}

export function disposeOf(wrapper: object): void {
  const reference = references.get(wrapper);
  if (reference) releaseOnce(reference);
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
