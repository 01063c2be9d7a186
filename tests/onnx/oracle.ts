// Compares Lanewise with ONNX Runtime on the same model.
import { expect } from '@jest/globals';
import { Session, type Tensor } from 'lanewise';

import { difference } from './compare.js';
import { makeModel, port, type ModelSpec } from './make-model.js';
import { loadOracle } from './oracle-session.js';

export { loadOracle };

export type Feeds = Record<string, Tensor>;

export const BACKEND_ORDERS = [['simd', 'reference'], ['reference']];

export async function runOnce(model: Uint8Array, feeds: Feeds, backends?: string[]): Promise<Feeds> {
  const session = await Session.load(model, { backends, threads: 1 });
  try {
    return await session.run(feeds);
  } finally {
    session.dispose();
  }
}

export interface Leeway {
  /** How far an integer may lie from the oracle's. */
  steps?: number;
  /** How far a float may lie from that of an oracle which rounds on the way. */
  noise?: number;
  /** What the oracle runs in place of nodes that it lacks. */
  oracleNodes?: ModelSpec['nodes'];
}

/** On both backends, with the inputs' dims fixed in the file and with them left open. */
export async function expectAsOracle(
  spec: ModelSpec,
  feeds: Feeds,
  { steps, noise, oracleNodes }: Leeway = {},
): Promise<void> {
  const declared = (isFixed: boolean, nodes = spec.nodes): Uint8Array => {
    const inputs = Object.entries(feeds).map(([name, { type, dims }]) =>
      port(name, type, isFixed ? dims : dims.map((_, axis) => `${name}${String(axis)}`)),
    );
    return makeModel({ ...spec, nodes, inputs });
  };
  const oracle = await loadOracle(declared(true, oracleNodes));
  const expected = await oracle.run(feeds).finally(() => oracle.release());
  for (const isFixed of [true, false]) {
    for (const backends of BACKEND_ORDERS) {
      const outputs = await runOnce(declared(isFixed), feeds, backends);
      expect(Object.keys(outputs)).toEqual(Object.keys(expected));
      for (const [name, tensor] of Object.entries(expected)) {
        const found = difference(outputs[name], tensor, steps, noise);
        expect(found && `${name} (${backends[0]}, ${isFixed ? 'fixed' : 'open'} dims): ${found}`).toBeUndefined();
      }
    }
  }
}
