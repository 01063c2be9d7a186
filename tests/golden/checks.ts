// Runs inside each engine. `base` is the URL of the shared models' folder.
import { cpuInfo, memoryInfo, Session, Tensor } from 'lanewise';

import { parseNpy, type TensorParts } from '../support/npy.js';
import { deviations, floatDeviation, type Deviation, type Mode } from './bounds.js';
import type { GoldenModel } from './manifest.js';

type LoadOptions = NonNullable<Parameters<typeof Session.load>[1]>;
type Profile = Awaited<ReturnType<Session['profile']>>;

export interface Report {
  deviations: Deviation[];
  profile: Profile;
  memory: ReturnType<Session['memory']>;
}

/** A tensor as it crosses into an engine. */
export interface PlainTensor {
  type: 'uint8' | 'int8' | 'int64';
  values: number[];
  dims: number[];
}

const OPTIONS: Record<Mode, LoadOptions> = {
  simd: {},
  exact: { backendOptions: { simd: { exactRounding: true } } },
  reference: { backends: ['reference'] },
};

function load(base: string, model: GoldenModel, options: LoadOptions): Promise<Session> {
  const url = new URL(model.file, base);
  return Session.load(model.params ? { symbol: url, params: new URL(model.params.file, base) } : url, options);
}

async function readGolden(base: string, model: GoldenModel, name: string): Promise<TensorParts> {
  const response = await fetch(new URL(`${model.golden}/${name}.npy`, base));
  return parseNpy(new Uint8Array(await response.arrayBuffer()));
}

async function readFeeds(base: string, model: GoldenModel): Promise<Record<string, Tensor>> {
  const feeds: Record<string, Tensor> = {};
  for (const [index, { name }] of model.inputs.entries()) {
    const { type, data, dims } = await readGolden(base, model, `input_${String(index)}`);
    feeds[name] = new Tensor(type, data, dims);
  }
  return feeds;
}

export async function hasRelaxedSimd(): Promise<boolean> {
  return (await cpuInfo()).relaxedSimd;
}

export async function checkModel(base: string, model: GoldenModel, mode: Mode, threads: number): Promise<Report> {
  const session = await load(base, model, { ...OPTIONS[mode], threads });
  try {
    const [names, wanted] = [session, model].map((ports) =>
      [...ports.inputs, ...ports.outputs].map(({ name }) => name),
    );
    if (names.join() !== wanted.join()) throw new Error(`The ports are ${names.join()}, not ${wanted.join()}.`);

    const feeds = await readFeeds(base, model);
    const outputs = await session.run(feeds);
    const actual = model.outputs.map(({ name }) => outputs[name]);
    const expected = await Promise.all(actual.map((_, index) => readGolden(base, model, `output_${String(index)}`)));
    const profile = mode === 'reference' ? [] : await session.profile(feeds);
    return { deviations: deviations(model, mode, actual, expected), profile, memory: session.memory() };
  } finally {
    session.dispose();
  }
}

/** Runs a [1, 3, height, width] model on corners of its golden input in one session, against the reference backend. */
export async function checkSizes(base: string, model: GoldenModel, sizes: [number, number][]): Promise<Deviation[]> {
  const [tuned, reference] = [await load(base, model, OPTIONS.simd), await load(base, model, OPTIONS.reference)];
  const picture = await readGolden(base, model, 'input_0');
  const [, channels, fullHeight, fullWidth] = picture.dims;
  const found: Deviation[] = [];
  for (const [height, width] of sizes) {
    const data = Float32Array.from({ length: channels * height * width }, (_, index) => {
      const [channel, y, x] = [Math.floor(index / width / height), Math.floor(index / width) % height, index % width];
      return Number(picture.data[(channel * fullHeight + (y % fullHeight)) * fullWidth + (x % fullWidth)]);
    });
    const feeds = { [model.inputs[0].name]: new Tensor('float32', data, [1, channels, height, width]) };
    const [actual, expected] = [await tuned.run(feeds), await reference.run(feeds)];
    for (const { name } of model.outputs)
      found.push(floatDeviation(String([height, width]), actual[name], expected[name]));
  }
  tuned.dispose();
  reference.dispose();
  return found;
}

const tensorsOf = (feeds: Record<string, PlainTensor>): Record<string, Tensor> =>
  Object.fromEntries(
    Object.entries(feeds).map(([name, { type, values, dims }]) => [name, new Tensor(type, values, dims)]),
  );

/** The different outputs of a one-operator model over enough runs for its kernel to change tiers, and that kernel. */
export async function runRepeatedly(
  url: string,
  plainFeeds: Record<string, PlainTensor>,
): Promise<{ runs: number[][]; kernel: string }> {
  const session = await Session.load(new URL(url), { threads: 1 });
  const feeds = tensorsOf(plainFeeds);
  const seen = new Set<string>();
  for (let run = 0; run < 30; run++) seen.add((await session.run(feeds)).y.data.join());
  const [{ kernel }] = await session.profile(feeds);
  session.dispose();
  return { runs: [...seen].map((joined) => joined.split(',').map(Number)), kernel };
}

/** A hash of each named tensor that a run computes, and the kernels of its integer products. */
export async function digestLayers(
  url: string,
  plainFeeds: Record<string, PlainTensor>,
  cpuModel: string,
): Promise<{ digests: Record<string, number>; kernels: string[] }> {
  const session = await Session.load(new URL(url), { threads: 1, backendOptions: { simd: { cpuModel } } });
  const feeds = tensorsOf(plainFeeds);
  const digests: Record<string, number> = {};
  await session.run(feeds, {
    observe(name, { data }) {
      const { buffer, byteOffset, byteLength } = data as Uint8Array;
      digests[name] = new Uint8Array(buffer, byteOffset, byteLength).reduce(
        (hash, byte) => Math.imul(hash ^ byte, 16777619),
        1,
      );
    },
  });
  const kernels = (await session.profile(feeds))
    .map(({ kernel }) => kernel)
    .filter((kernel) => /^gem[mv]_i8/.test(kernel));
  session.dispose();
  return { digests, kernels };
}

/** The runtime's memory after a few runs, and after `runs` more. */
export async function heapAround(base: string, model: GoldenModel, runs: number): Promise<number[][]> {
  const session = await load(base, model, { threads: 1 });
  const feeds = await readFeeds(base, model);
  const readings: number[][] = [];
  for (const count of [3, runs]) {
    for (let run = 0; run < count; run++) await session.run(feeds);
    const { inUse, reserved } = await memoryInfo();
    readings.push([inUse, reserved]);
  }
  session.dispose();
  return readings;
}
