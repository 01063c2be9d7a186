// ONNX Runtime with its graph optimisations off. Scripts use it too, so this imports nothing of Jest's.
import type { Tensor } from 'lanewise';
import * as ort from 'onnxruntime-web';

import type { TensorParts } from '../support/npy.js';

export interface Oracle {
  run(feeds: Record<string, Tensor>): Promise<Record<string, TensorParts>>;
  release(): Promise<void>;
}

export async function loadOracle(model: Uint8Array, logSeverityLevel: 3 | 4 = 3): Promise<Oracle> {
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(model, { graphOptimizationLevel: 'disabled', logSeverityLevel });
  return {
    async run(feeds) {
      const tensors = Object.entries(feeds).map(([name, { type, data, dims }]) => [
        name,
        new ort.Tensor(type as never, data as never, dims),
      ]);
      return (await session.run(Object.fromEntries(tensors) as never, { logSeverityLevel })) as never;
    },
    release: () => session.release(),
  };
}
