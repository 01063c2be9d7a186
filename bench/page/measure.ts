// The benchmark's page. Node runs the same code, and gets the models from the same server.
import * as lanewise from 'lanewise';
import type { LoadOptions, NodeProfile, Session, Tensor } from 'lanewise';

import { parseNpy } from '../../js/workbench/files/npy.js';
import { randomInput } from '../../js/workbench/inputs/random-input.js';
import {
  loadOnnxRuntime,
  loadPeer,
  PEER_OF_FORMAT,
  type Contestant,
  type Feeds,
  type WeightFiles,
} from '../../js/workbench/race/peers.js';
import { race, type Method, type Timing } from '../../js/workbench/race/timing.js';
import { typicalProfile } from '../../js/workbench/typical-profile.js';
import type { BenchModel } from '../models.js';
import type { ModelResult } from '../results.js';
import { check } from './check.js';
import { fetchBytes } from './cold-start.js';
import { cacheNames, generating, tokenInput } from './text.js';

export interface Setup {
  /** The server's URL. */
  site: string;
  threads: number;
  options: LoadOptions;
  /** Other options to time Lanewise with, by their label. */
  versus: Record<string, LoadOptions>;
  /** The URLs of the entry points of another build of Lanewise, and of onnxruntime-node. */
  otherBuild?: string;
  native?: string;
  /** The formats whose peer takes part. */
  peerFormats: string[];
  checks: boolean;
  method: Method;
}

interface ModelFiles {
  model: Uint8Array;
  params?: Uint8Array;
  weights: WeightFiles;
}

const download = (path: string, { site }: Setup): Promise<Uint8Array> => fetchBytes(new URL(path, site).href);

async function downloadModel({ url, params, weights }: BenchModel, setup: Setup): Promise<ModelFiles> {
  return {
    model: await download(url, setup),
    params: params ? await download(params, setup) : undefined,
    weights: weights ? [{ path: weights, data: await download(url.replace(/[^/]*$/, weights), setup) }] : [],
  };
}

async function timed<Result>({ method }: Setup, work: () => Promise<Result>): Promise<[Result, number]> {
  const clock = method.clock ?? (() => performance.now());
  const begin = clock();
  return [await work(), clock() - begin];
}

/** Starts the engines with a `tiny` model, so that no later load pays for that. Returns the kernels' CPU model. */
export async function start(wasm: string, tiny: BenchModel, setup: Setup): Promise<string> {
  if (wasm) lanewise.configure({ wasm: await download(wasm, setup) });
  const files = await downloadModel(tiny, setup);
  await (await loadLanewise(tiny, files, setup)).dispose();
  if (setup.peerFormats.includes('onnx')) await (await loadRival(tiny, files, setup)).dispose();
  return (await lanewise.cpuInfo()).model;
}

async function loadLanewise(
  model: BenchModel,
  files: ModelFiles,
  setup: Setup,
  changes: LoadOptions = {},
  { Session, Tensor } = lanewise,
): Promise<Contestant & { session: Session }> {
  const session = await Session.load(files.params ? { symbol: files.model, params: files.params } : files.model, {
    threads: setup.threads,
    ...setup.options,
    ...changes,
    externalData: Object.fromEntries(files.weights.map(({ path, data }) => [path, data])),
    state: model.cache && cacheNames(model.cache),
  });
  const contestant: Contestant = {
    run(feeds) {
      const tensors: Record<string, Tensor> = {};
      for (const [name, { type, data, dims }] of feeds) tensors[name] = new Tensor(type, data, dims);
      return session.run(tensors);
    },
    dispose() {
      session.dispose();
    },
  };
  const reset = (): void => {
    session.reset();
  };
  return { ...(model.cache ? generating(contestant, model.cache, reset) : contestant), session };
}

/** The format's peer, or the ONNX Runtime package whose entry point is `native`. */
async function loadRival(model: BenchModel, files: ModelFiles, setup: Setup, native?: string): Promise<Contestant> {
  const bytes = Promise.resolve(files.model);
  const loaded = native
    ? await loadOnnxRuntime((await import(native)) as never, bytes, setup.threads, files.weights)
    : await loadPeer(PEER_OF_FORMAT[model.format] ?? 'onnxruntime-web', bytes, setup.threads, files.weights);
  return model.cache ? generating(loaded, model.cache) : loaded;
}

function makeFeeds(model: BenchModel, session: Session, setup: Setup): Promise<Feeds> {
  return Promise.all(
    session.inputs.map(async (input, index): Promise<Feeds[number]> => {
      const { name, type } = input;
      if (model.inputs) return [name, parseNpy(await download(model.inputs[index], setup))];
      return [name, type === 'int64' ? tokenInput(name, model.dims ?? [1, 1]) : randomInput(input, model.dims)];
    }),
  );
}

async function referenceShare(session: Session, feeds: Feeds): Promise<number> {
  const layers = await session.profile(Object.fromEntries(feeds));
  const timeOf = (some: NodeProfile[]): number => some.reduce((sum, { time }) => sum + time, 0);
  return timeOf(layers.filter(({ backend }) => backend === 'reference')) / timeOf(layers) || 0;
}

interface Entry {
  contestant: Contestant;
  feeds: Feeds;
  record: (timing: Timing) => Promise<void> | void;
}

/** Loads a model on every engine, and checks its outputs. The result is complete once each entry has its timing. */
async function enter(model: BenchModel, setup: Setup, entries: Entry[]): Promise<ModelResult> {
  const { name, network, precision, headline, expected } = model;
  const files = await downloadModel(model, setup);
  const [ours, load] = await timed(setup, () => loadLanewise(model, files, setup));
  const feeds = await makeFeeds(model, ours.session, setup);
  const lanewise = { median: 0, best: 0 };
  const result: ModelResult = { name, network, precision, headline, lanewise, load, versus: {} };
  entries.push({
    contestant: ours,
    feeds,
    async record(timing) {
      result.lanewise = timing;
      if (setup.checks && !model.cache) result.referenceShare = await referenceShare(ours.session, feeds);
    },
  });

  const addOther = (label: string, contestant: Contestant): void => {
    entries.push({ contestant, feeds, record: (timing) => void (result.versus[label] = timing) });
  };
  for (const [label, changes] of Object.entries(setup.versus))
    addOther(label, await loadLanewise(model, files, setup, changes));
  if (setup.otherBuild)
    addOther('other build', await loadLanewise(model, files, setup, {}, (await import(setup.otherBuild)) as never));
  if (setup.native && model.format === 'onnx')
    addOther('onnxruntime-node', await loadRival(model, files, setup, setup.native));

  const inOrder = (outputs: unknown): Tensor[] =>
    Array.isArray(outputs) ? [] : ours.session.outputs.map((port) => (outputs as Record<string, Tensor>)[port.name]);
  const peer = PEER_OF_FORMAT[model.format];
  let theirs: unknown = [];
  if (peer && setup.peerFormats.includes(model.format)) {
    try {
      const [contestant, load] = await timed(setup, () => loadRival(model, files, setup));
      theirs = await contestant.run(feeds);
      entries.push({ contestant, feeds, record: (timing) => void (result.peer = { name: peer, timing, load }) });
    } catch (error) {
      result.peer = { name: peer, failure: String(error) };
    }
  }
  const outputs = await ours.run(feeds);
  if (expected && setup.checks) {
    const readers = expected.outputs.map((url) => () => download(url, setup));
    result.check = await check(readers, expected.bound, inOrder(outputs), inOrder(theirs));
  }
  return result;
}

/** Times the files of one network, on all engines, in the same rounds. */
export async function measure(models: BenchModel[], setup: Setup): Promise<ModelResult[]> {
  const entries: Entry[] = [];
  try {
    const results: ModelResult[] = [];
    for (const model of models) results.push(await enter(model, setup, entries));
    const runs = entries.map((entry) => () => entry.contestant.run(entry.feeds));
    for (const [index, timing] of (await race(runs, setup.method)).entries()) await entries[index].record(timing);
    return results;
  } finally {
    for (const { contestant } of entries) await contestant.dispose();
  }
}

/** Times the loads of the files of one network, each of which is disposed of again. */
export async function measureLoads(models: BenchModel[], setup: Setup): Promise<ModelResult[]> {
  const otherBuild = setup.otherBuild && ((await import(setup.otherBuild)) as typeof lanewise);
  const results: ModelResult[] = [];
  for (const model of models) {
    const files = await downloadModel(model, setup);
    const peer = setup.peerFormats.includes(model.format) && PEER_OF_FORMAT[model.format];
    const loads = [
      () => loadLanewise(model, files, setup),
      ...(peer ? [() => loadRival(model, files, setup)] : []),
      ...(otherBuild ? [() => loadLanewise(model, files, setup, {}, otherBuild)] : []),
    ];
    const timings = await race(
      loads.map((load) => async () => (await load()).dispose()),
      setup.method,
    );
    const { name, network, precision, headline } = model;
    results.push({
      ...{ name, network, precision, headline, lanewise: timings[0] },
      ...(peer && { peer: { name: peer, timing: timings[1] } }),
      versus: otherBuild ? { 'other build': timings[loads.length - 1] } : {},
    });
  }
  return results;
}

export async function profile(model: BenchModel, setup: Setup): Promise<NodeProfile[]> {
  const ours = await loadLanewise(model, await downloadModel(model, setup), setup);
  const feeds = await makeFeeds(model, ours.session, setup);
  await race([() => ours.run(feeds)], { ...setup.method, rounds: 0 });
  const layers = await typicalProfile(ours.session, Object.fromEntries(feeds));
  await ours.dispose();
  return layers;
}

/** What a call costs, and how time grows with the input. Each case is a model and the dims of its input. */
export async function calls(
  cases: [label: string, model: BenchModel][],
  setup: Setup,
): Promise<Record<string, Timing>> {
  const picture = { width: 640, height: 480, data: new Uint8ClampedArray(640 * 480 * 4) };
  const size = { width: 224, height: 224 };
  const runs: Record<string, () => Promise<unknown>> = {
    'Pixels, 640x480 to 224x224 float32': () => lanewise.pixelsToTensor(picture, { ...size, layout: 'nchw' }),
    'Pixels, 640x480 to 224x224 uint8': () => lanewise.pixelsToTensor(picture, { ...size, type: 'uint8' }),
  };
  for (const [label, model] of cases) {
    const ours = await loadLanewise(model, await downloadModel(model, setup), setup);
    const feeds = await makeFeeds(model, ours.session, setup);
    runs[label] = () => ours.run(feeds);
  }
  const timings = await race(Object.values(runs), setup.method);
  return Object.fromEntries(Object.keys(runs).map((label, index) => [label, timings[index]]));
}
