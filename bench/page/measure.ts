// The benchmark's page. Lanewise is imported on demand, like the peers, so that a cold start can include it.
import type { Session } from 'lanewise';

import { parseNpy } from '../../tests/support/npy.js';
import type { BenchModel } from '../models.js';
import type { ModelResult } from '../results.js';
import { loadPeer, PEER_OF_FORMAT, type Contestant, type Feeds, type Peer } from './peers.js';
import { cacheNames, generating, tokenInput } from './text.js';
import { median, race, type Method, type Timing } from './timing.js';

export type LoadOptions = NonNullable<Parameters<typeof Session.load>[1]>;
export type Layer = Awaited<ReturnType<Session['profile']>>[number];

export interface Setup {
  threads: number;
  options: LoadOptions;
  /** Other options to time Lanewise with, by their label. */
  versus: Record<string, LoadOptions>;
  peers: boolean;
  method: Method;
}

const PROFILE_RUNS = 9;

const fetchBytes = async (url: string): Promise<Uint8Array> => new Uint8Array(await (await fetch(url)).arrayBuffer());

export async function start(wasm: string | undefined): Promise<string> {
  const { configure, cpuInfo } = await import('lanewise');
  if (wasm) configure({ wasm: new URL(wasm, location.href) });
  return (await cpuInfo()).model;
}

async function loadLanewise(model: BenchModel, options: LoadOptions): Promise<Contestant & { session: Session }> {
  const { Session, Tensor } = await import('lanewise');
  const url = new URL(model.url, location.href);
  const source = model.params ? { symbol: url, params: new URL(model.params, location.href) } : url;
  const session = await Session.load(source, { ...options, state: model.cache && cacheNames(model.cache) });
  const contestant: Contestant = {
    run(feeds) {
      const tensors: Record<string, InstanceType<typeof Tensor>> = {};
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

function noise(type: string, dims: number[]): Feeds[number][1] {
  const length = dims.reduce((product, size) => product * size, 1);
  const uniform = (index: number): number => (Math.imul(index + 1, 0x9e3779b1) >>> 8) / 2 ** 24;
  if (type === 'uint8') return { type, dims, data: Uint8Array.from({ length }, (_, index) => uniform(index) * 256) };
  if (type === 'int8') return { type, dims, data: Int8Array.from({ length }, (_, index) => uniform(index) * 256) };
  return { type: 'float32', dims, data: Float32Array.from({ length }, (_, index) => uniform(index) * 2 - 1) };
}

function makeFeeds(model: BenchModel, session: Session): Promise<Feeds> {
  return Promise.all(
    session.inputs.map(async ({ name, type, dims }, index): Promise<Feeds[number]> => {
      if (type === 'int64' && !model.inputs) return [name, tokenInput(name, model.dims ?? [1, 1])];
      if (model.inputs) return [name, parseNpy(await fetchBytes(model.inputs[index]))];
      return [name, noise(type, model.dims ?? (dims ?? []).map((size) => (typeof size === 'number' ? size : 1)))];
    }),
  );
}

/** Times the files of one network, on all engines, in the same rounds. */
export async function measure(models: BenchModel[], setup: Setup): Promise<ModelResult[]> {
  const entries: { contestant: Contestant; feeds: Feeds; record: (timing: Timing) => void }[] = [];
  const results: ModelResult[] = [];
  const options = { threads: setup.threads, ...setup.options };
  try {
    for (const model of models) {
      const { name, network, precision, headline } = model;
      const result: ModelResult = { name, network, precision, headline, lanewise: { median: 0, best: 0 }, versus: {} };
      results.push(result);

      const ours = await loadLanewise(model, options);
      const feeds = await makeFeeds(model, ours.session);
      entries.push({ contestant: ours, feeds, record: (timing) => (result.lanewise = timing) });
      for (const [label, changes] of Object.entries(setup.versus)) {
        const contestant = await loadLanewise(model, { ...options, ...changes });
        entries.push({ contestant, feeds, record: (timing) => (result.versus[label] = timing) });
      }

      const peer = PEER_OF_FORMAT[model.format];
      if (!peer || !setup.peers) continue;
      try {
        const path = model.weights;
        const weights = path ? [{ path, data: await fetchBytes(model.url.replace(/[^/]*$/, path)) }] : [];
        const loaded = await loadPeer(peer, fetchBytes(model.url), setup.threads, weights);
        const contestant = model.cache ? generating(loaded, model.cache) : loaded;
        await contestant.run(feeds);
        entries.push({ contestant, feeds, record: (timing) => (result.peer = { name: peer, timing }) });
      } catch (error) {
        result.peer = { name: peer, failure: String(error) };
      }
    }
    const runs = entries.map((entry) => () => entry.contestant.run(entry.feeds));
    for (const [index, timing] of (await race(runs, setup.method)).entries()) entries[index].record(timing);
    return results;
  } finally {
    for (const { contestant } of entries) await contestant.dispose();
  }
}

/** Each layer, from the run in which it took its median time. */
export async function profile(model: BenchModel, setup: Setup): Promise<Layer[]> {
  const { Tensor } = await import('lanewise');
  const ours = await loadLanewise(model, { threads: setup.threads, ...setup.options });
  const feeds = await makeFeeds(model, ours.session);
  await race([() => ours.run(feeds)], { ...setup.method, rounds: 1 });
  const tensors = Object.fromEntries(feeds.map(([name, { type, data, dims }]) => [name, new Tensor(type, data, dims)]));
  const runs: Layer[][] = [];
  while (runs.length < PROFILE_RUNS) {
    if (model.cache) ours.session.reset();
    runs.push(await ours.session.profile(tensors));
  }
  await ours.dispose();
  return runs[0].map((_, index) => {
    const layers = runs.map((run) => run[index]);
    const middle = median(layers.map(({ time }) => time));
    return layers.find(({ time }) => time === middle) ?? layers[0];
  });
}

/** Milliseconds from before the import to the first result, on a page that has loaded nothing. */
export async function coldStart(
  engine: Peer | 'Lanewise',
  model: BenchModel,
  dims: number[],
  threads: number,
): Promise<number> {
  const input = noise('float32', dims);
  const begin = performance.now();
  if (engine === 'Lanewise') {
    const ours = await loadLanewise(model, { threads });
    await ours.run([[ours.session.inputs[0].name, input]]);
  } else {
    const peer = await loadPeer(engine, fetchBytes(model.url), threads);
    await peer.run([['input', input]]);
  }
  return performance.now() - begin;
}
