// Compares Lanewise with ONNX Runtime on the same model.
import { expect } from '@jest/globals';
import { Session, type Tensor } from 'lanewise';
import * as ort from 'onnxruntime-web';

import type { TensorParts } from '../support/npy.js';
import { difference } from './compare.js';
import { makeModel, port, type ModelSpec } from './make-model.js';

export type Feeds = Record<string, Tensor>;

export const BACKEND_ORDERS = [['simd', 'reference'], ['reference']];

export interface Oracle {
  run(feeds: Feeds): Promise<Record<string, TensorParts>>;
  release(): Promise<void>;
}

export async function loadOracle(model: Uint8Array): Promise<Oracle> {
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(model, { graphOptimizationLevel: 'disabled', logSeverityLevel: 3 });
  return {
    async run(feeds) {
      const tensors = Object.entries(feeds).map(([name, { type, data, dims }]) => [
        name,
        new ort.Tensor(type as never, data as never, dims),
      ]);
      return (await session.run(Object.fromEntries(tensors) as never)) as never;
    },
    release: () => session.release(),
  };
}

export async function runOnce(model: Uint8Array, feeds: Feeds, backends?: string[]): Promise<Feeds> {
  const session = await Session.load(model, { backends, threads: 1 });
  try {
    return await session.run(feeds);
  } finally {
    session.dispose();
  }
}

/** On both backends, with the inputs' dims fixed in the file and with them left open. */
export async function expectAsOracle(spec: ModelSpec, feeds: Feeds): Promise<void> {
  const declared = (isFixed: boolean): Uint8Array => {
    const inputs = Object.entries(feeds).map(([name, { type, dims }]) =>
      port(name, type, isFixed ? dims : dims.map((_, axis) => `${name}${String(axis)}`)),
    );
    return makeModel({ ...spec, inputs });
  };
  const oracle = await loadOracle(declared(true));
  const expected = await oracle.run(feeds).finally(() => oracle.release());
  for (const isFixed of [true, false]) {
    for (const backends of BACKEND_ORDERS) {
      const outputs = await runOnce(declared(isFixed), feeds, backends);
      expect(Object.keys(outputs)).toEqual(Object.keys(expected));
      for (const [name, tensor] of Object.entries(expected)) {
        const found = difference(outputs[name], tensor);
        expect(found && `${name} (${backends[0]}, ${isFixed ? 'fixed' : 'open'} dims): ${found}`).toBeUndefined();
      }
    }
  }
}
