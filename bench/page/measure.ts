// The benchmark's page.
import { configure, cpuInfo, pixelsToTensor, Session, Tensor, type LoadOptions, type NodeProfile } from 'lanewise';

import { parseNpy } from '../../js/workbench/files/npy.js';
import { randomInput } from '../../js/workbench/inputs/random-input.js';
import { typicalProfile } from '../../js/workbench/typical-profile.js';
import type { BenchModel } from '../models.js';
import type { ModelResult } from '../results.js';
import { fetchBytes } from './cold-start.js';
import { loadPeer, PEER_OF_FORMAT, type Contestant, type Feeds } from '../../js/workbench/race/peers.js';
import { cacheNames, generating, tokenInput } from './text.js';
import { race, type Method, type Timing } from '../../js/workbench/race/timing.js';

export interface Setup {
  threads: number;
  options: LoadOptions;
  /** Other options to time Lanewise with, by their label. */
  versus: Record<string, LoadOptions>;
  peers: boolean;
  method: Method;
}

export async function start(wasm: string | undefined): Promise<string> {
  if (wasm) configure({ wasm: new URL(wasm, location.href) });
  return (await cpuInfo()).model;
}

async function loadLanewise(model: BenchModel, options: LoadOptions): Promise<Contestant & { session: Session }> {
  const url = new URL(model.url, location.href);
  const source = model.params ? { symbol: url, params: new URL(model.params, location.href) } : url;
  const session = await Session.load(source, { ...options, state: model.cache && cacheNames(model.cache) });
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

function makeFeeds(model: BenchModel, session: Session): Promise<Feeds> {
  return Promise.all(
    session.inputs.map(async (input, index): Promise<Feeds[number]> => {
      const { name, type } = input;
      if (model.inputs) return [name, parseNpy(await fetchBytes(model.inputs[index]))];
      return [name, type === 'int64' ? tokenInput(name, model.dims ?? [1, 1]) : randomInput(input, model.dims)];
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

export async function profile(model: BenchModel, setup: Setup): Promise<NodeProfile[]> {
  const ours = await loadLanewise(model, { threads: setup.threads, ...setup.options });
  const feeds = await makeFeeds(model, ours.session);
  await race([() => ours.run(feeds)], { ...setup.method, rounds: 1 });
  const layers = await typicalProfile(ours.session, Object.fromEntries(feeds));
  await ours.dispose();
  return layers;
}

/** What a call costs, and how time grows with the input. Each case is a model and the dims of its input. */
export async function calls(
  cases: [label: string, model: BenchModel][],
  setup: Setup,
): Promise<Record<string, Timing>> {
  const picture = new ImageData(640, 480);
  const runs: Record<string, () => Promise<unknown>> = {
    'Pixels, 640x480 to 224x224 float32': () => pixelsToTensor(picture, { width: 224, height: 224, layout: 'nchw' }),
    'Pixels, 640x480 to 224x224 uint8': () => pixelsToTensor(picture, { width: 224, height: 224, type: 'uint8' }),
  };
  for (const [label, model] of cases) {
    const ours = await loadLanewise(model, { threads: setup.threads, ...setup.options });
    const feeds = await makeFeeds(model, ours.session);
    runs[label] = () => ours.run(feeds);
  }
  const timings = await race(Object.values(runs), setup.method);
  return Object.fromEntries(Object.keys(runs).map((label, index) => [label, timings[index]]));
}
