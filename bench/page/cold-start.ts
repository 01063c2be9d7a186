// A module of its own, because it must not import any engine before its clock starts.
import { loadPeer, type Peer } from '../../js/workbench/race/peers.js';

export async function fetchBytes(url: string): Promise<Uint8Array> {
  return new Uint8Array(await (await fetch(url)).arrayBuffer());
}

/** Milliseconds from before the import to the first result, for a model whose one input is called "input". */
export async function coldStart(
  engine: Peer | 'Lanewise',
  url: string,
  dims: number[],
  threads: number,
): Promise<number> {
  const data = new Float32Array(dims.reduce((product, size) => product * size)).fill(0.5);
  const input = { type: 'float32', data, dims } as const;
  const begin = performance.now();
  if (engine === 'Lanewise') {
    const { Session } = await import('lanewise');
    const session = await Session.load(url, { threads });
    await session.run({ [session.inputs[0].name]: input });
  } else {
    await (await loadPeer(engine, fetchBytes(url), threads)).run([['input', input]]);
  }
  return performance.now() - begin;
}
