import type { NodeProfile } from 'lanewise';

import { formatDims, formatNumber, formatTime } from '../../js/workbench/format.js';
import type { OutputSummary } from '../../js/workbench/results/summary.js';
import { barChart, element } from '../dom.js';

export function outputChart(summary: OutputSummary): HTMLElement[] {
  const { name, type, dims, values } = summary;
  const title = `${name}: ${type} ${formatDims(dims)}`;
  if (summary.kind === 'classes') {
    const { top } = summary;
    const largest = Math.max(1, ...top.map(({ score }) => score));
    const bars = top.map(({ index, label, score }, rank) => ({
      label: label ?? `class ${index}`,
      share: score / largest,
      value: score.toFixed(3),
      strong: rank === 0,
    }));
    return barChart(title, bars);
  }
  const facts = (['min', 'mean', 'max'] as const).map((fact) => `${fact} ${formatNumber(values?.[fact] ?? NaN)}`);
  const text = `Begins ${values?.first.map((value) => formatNumber(value)).join(', ')}; ${facts.join(', ')}`;
  return [element('h3', {}, title), element('p', { className: 'hint' }, values?.first.length ? text : 'Empty')];
}

/** Layers that fell to the reference backend are grey. */
export function layerChart(layers: readonly NodeProfile[]): HTMLElement[] {
  const longest = layers.reduce((most, { time }) => Math.max(most, time), Number.MIN_VALUE);
  const bars = layers.map(({ op, backend, kernel, dims, time }) => ({
    label: op,
    detail: `${backend}/${kernel} ${dims.join('×')}`,
    share: time / longest,
    value: `${time.toFixed(3)} ms`,
    strong: backend !== 'reference',
  }));
  return barChart('Time and kernel of each layer', bars);
}

export function raceChart(peer: string, ours: number, theirs: number): HTMLElement[] {
  const bar = (label: string, time: number) => ({
    label,
    share: time / Math.max(ours, theirs),
    value: formatTime(time),
  });
  return barChart('One run on one thread; shorter is faster', [
    { ...bar('Lanewise', ours), strong: true },
    bar(peer, theirs),
  ]);
}
