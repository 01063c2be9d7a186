// The other runtimes, behind one interface. The demo's race uses them too.
import type { Tensor } from 'lanewise';
import type * as OnnxRuntime from 'onnxruntime-web';

export type Peer = 'onnxruntime-web' | 'LiteRT.js';

/** A model's inputs, in its order. */
export type Feeds = [name: string, tensor: Pick<Tensor, 'type' | 'data' | 'dims'>][];

/** A loaded model. `run` is the whole public call, from typed arrays to typed arrays. */
export interface Contestant {
  run(feeds: Feeds): Promise<unknown>;
  dispose(): Promise<void> | void;
}

export const PEER_OF_FORMAT: Partial<Record<string, Peer>> = { onnx: 'onnxruntime-web', tflite: 'LiteRT.js' };

/** Files of external weights, by the names that the model gives them. */
export type WeightFiles = { path: string; data: Uint8Array }[];

/** `ort` is onnxruntime-web, or another package with its interface. */
export async function loadOnnxRuntime(
  ort: typeof OnnxRuntime,
  model: Promise<Uint8Array>,
  threads: number,
  externalData: WeightFiles,
): Promise<Contestant> {
  ort.env.wasm.numThreads = threads;
  const session = await ort.InferenceSession.create(await model, {
    logSeverityLevel: 3,
    intraOpNumThreads: threads,
    externalData,
  });
  return {
    run(feeds) {
      const tensors = feeds.map(([name, { type, data, dims }]) => [
        name,
        new ort.Tensor(type as never, data as never, dims),
      ]);
      return session.run(Object.fromEntries(tensors) as never);
    },
    dispose: () => session.release(),
  };
}

let liteRtLoaded: Promise<unknown> | undefined;

async function loadLiteRt(model: Promise<Uint8Array>, threads: number): Promise<Contestant> {
  const liteRt = await import('@litertjs/core');
  // Its workers ask for their script beside the page, so that is where its wasm folder is served.
  await (liteRtLoaded ??= liteRt.loadLiteRt('./', { threads: threads > 1 }));
  const compiled = await liteRt.loadAndCompile(await model, {
    accelerator: 'wasm',
    cpuOptions: { numThreads: threads },
  });
  return {
    async run(feeds) {
      const inputs = feeds.map(([, { data, dims }]) => new liteRt.Tensor(data as never, [...dims]));
      const outputs = await compiled.run(inputs);
      const copies = outputs.map((output) => output.toTypedArray());
      for (const tensor of [...inputs, ...outputs]) tensor.delete();
      return copies;
    },
    dispose() {
      compiled.delete();
    },
  };
}

/** The model may still be on its way. Each peer fixes its thread count the first time that a page loads it. */
export async function loadPeer(
  peer: Peer,
  model: Promise<Uint8Array>,
  threads: number,
  weights: WeightFiles = [],
): Promise<Contestant> {
  return peer === 'LiteRT.js'
    ? loadLiteRt(model, threads)
    : loadOnnxRuntime(await import('onnxruntime-web'), model, threads, weights);
}
