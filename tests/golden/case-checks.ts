// Runs inside each engine. `base` is the URL of one folder of the shared cases, and `files` lists that folder.
import { Session, type Tensor } from 'lanewise';

import { asStored, tensorOfNpy } from '../support/npy-values.js';
import type { TensorParts } from '../support/npy.js';
import { floatDeviation, type Deviation } from './bounds.js';

const readTensor = async (url: URL): Promise<Tensor> =>
  tensorOfNpy(new Uint8Array(await (await fetch(url)).arrayBuffer()));

function deviation(what: string, actual: TensorParts, expected: TensorParts): Deviation {
  const [got, wanted] = [actual, expected].map(({ type, dims }) => `${type}[${dims.join()}]`);
  if (got !== wanted) return { what: `${what} is ${got}, not ${wanted}`, error: 1, bound: 0 };
  if (expected.type.startsWith('float')) return floatDeviation(what, actual, expected);
  return { what, error: Number(actual.data.join() !== expected.data.join()), bound: 0 };
}

export async function checkCase(base: string, files: string[], threads: number): Promise<Deviation[]> {
  const at = (name: string) => new URL(name, base);
  const options = files.includes('options.json') ? ((await (await fetch(at('options.json'))).json()) as object) : {};
  const session = await Session.load(at(files.filter((name) => name.startsWith('model.'))[0]), { ...options, threads });
  try {
    const feeds: Record<string, Tensor> = {};
    for (const [index, { name }] of session.inputs.entries()) {
      feeds[name] = await readTensor(at(`input_${String(index)}.npy`));
    }
    const outputs = await session.run(feeds);
    return await Promise.all(
      session.outputs.map(async ({ name }, index) =>
        deviation(name, asStored(outputs[name]), await readTensor(at(`output_${String(index)}.npy`))),
      ),
    );
  } finally {
    session.dispose();
  }
}
