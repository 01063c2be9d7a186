// How fast a model is: layer by layer, and against another runtime.
import type { NodeProfile } from 'lanewise';

import { formatTime } from '../../js/workbench/format.js';
import { drawBars } from '../page/charts.js';
import type { RaceReply, RaceRequest } from './race-worker.js';
import { drawResult } from './results.js';

/** Layers that fell to the reference backend are grey. */
export function drawLayerTimes(layers: readonly NodeProfile[]): HTMLElement {
  const longest = layers.reduce((most, { time }) => Math.max(most, time), Number.MIN_VALUE);
  const bars = drawBars(
    layers.map(({ op, backend, kernel, dims, time }) => ({
      label: op,
      detail: `${backend}/${kernel} ${dims.join('×')}`,
      share: time / longest,
      value: `${time.toFixed(3)} ms`,
      strong: backend !== 'reference',
    })),
  );
  Object.assign(bars, { tabIndex: 0 }).classList.add('scroll');
  return drawResult('layer-times', 'The time of each layer', 'A grey layer ran on the plain engine.', bars);
}

export async function race(request: RaceRequest, signal: AbortSignal): Promise<{ ratio: number; chart: HTMLElement }> {
  signal.throwIfAborted();
  const worker = new Worker('race/worker.js');
  signal.addEventListener('abort', () => worker.terminate());
  const reply = await new Promise<RaceReply>((resolve) => {
    worker.onmessage = ({ data }: MessageEvent<RaceReply>) => resolve(data);
    worker.onerror = ({ message }) => resolve({ error: message });
    worker.postMessage(request);
  });
  if ('error' in reply)
    throw new Error(`There is no race: ${request.peer} did not run this model.`, { cause: reply.error });
  const { ours, theirs } = reply;
  const bar = (label: string, time: number) => ({
    label,
    share: time / Math.max(ours, theirs),
    value: formatTime(time),
  });
  const bars = drawBars([{ ...bar('Lanewise', ours), strong: true }, bar(request.peer, theirs)]);
  return {
    ratio: theirs / ours,
    chart: drawResult('race', `Against ${request.peer}`, 'One run on one core. Shorter is faster.', bars),
  };
}
