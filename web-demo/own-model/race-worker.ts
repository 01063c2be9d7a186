// Races Lanewise against a peer, off the page's thread. It is a classic worker, because LiteRT.js needs importScripts.
import type { LoadOptions } from 'lanewise';

import { loadPeer, type Feeds, type Peer } from '../../js/workbench/race/peers.js';
import { race } from '../../js/workbench/race/timing.js';

export interface RaceRequest {
  model: Blob;
  peer: Peer;
  feeds: Feeds;
  options: LoadOptions;
}

/** Milliseconds for one run. */
export type RaceReply = { ours: number; theirs: number } | { error: string };

const METHOD = { warmUpMs: 300, rounds: 10, roundMs: 25, restMs: 0 };

async function runRace({ model, peer, feeds, options }: RaceRequest): Promise<RaceReply> {
  const { Session } = await import('lanewise');
  const bytes = new Uint8Array(await model.arrayBuffer());
  const session = await Session.load(bytes, { ...options, threads: 1 });
  const named = Object.fromEntries(feeds);
  await session.run(named);
  try {
    const rival = await loadPeer(peer, Promise.resolve(bytes), 1);
    const [ours, theirs] = await race([() => session.run(named), () => rival.run(feeds)], METHOD);
    return { ours: ours.median, theirs: theirs.median };
  } catch (error) {
    return { error: `${peer} cannot run this model: ${String(error)}` };
  }
}

addEventListener('message', ({ data }: MessageEvent<RaceRequest>) => {
  runRace(data).then(postMessage, (error: unknown) => postMessage({ error: String(error) }));
});
