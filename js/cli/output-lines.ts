import { formatDims, formatNumber, formatSeconds, formatShare } from '../workbench/format.js';
import { tabulate } from '../workbench/results/series-table.js';
import type { OutputSummary } from '../workbench/results/summary.js';
import { headlineOf, nameOfClass } from '../workbench/results/wording.js';
import type { Part } from '../workbench/series.js';
import { table } from './terminal.js';

const MOST_SEGMENTS = 20;

const withIndex = (item: { label?: string; index?: number }): string =>
  item.label && item.index !== undefined ? `${item.label} (class ${item.index})` : nameOfClass(item);

function rowsOf(summary: OutputSummary): string[][] {
  if (summary.kind === 'classes') return summary.top.map((item) => [item.score.toFixed(4), withIndex(item)]);
  if (summary.kind === 'segments')
    return summary.segments.slice(0, MOST_SEGMENTS).map((item) => [formatShare(item.share), withIndex(item)]);
  if (summary.kind !== 'boxes') return [];
  return summary.boxes.map((box) => [
    box.score.toFixed(4),
    withIndex(box),
    `${box.width} × ${box.height} at ${box.x}, ${box.y}`,
  ]);
}

export function outputLines(summaries: readonly OutputSummary[]): string[] {
  const shown = summaries.filter(({ kind }) => kind !== 'part of the boxes');
  return shown.flatMap((summary) => {
    const rows = table(rowsOf(summary), [0]);
    if (shown.length === 1 && rows.length > 0) return rows;
    const { name, type, dims, kind, values, numbers } = summary;
    const isCut = (kind === 'numbers' || kind === 'vector') && values.first.length < numbers.length;
    const start = isCut ? [`  It begins ${values.first.map((value) => formatNumber(value)).join(', ')}`] : [];
    const body = rows.length > 0 ? rows : [`  ${headlineOf(summary)}`, ...start];
    return [`  ${name}: ${type} ${formatDims(dims)}`, ...body.map((line) => `  ${line}`)];
  });
}

export function seriesLines(parts: readonly Part[]): string[] {
  const times = parts[0].row === undefined ? 2 : 0;
  const rows = tabulate(parts).map((cells) =>
    cells.map((cell, at) => (typeof cell === 'string' ? cell : (at < times ? formatSeconds : formatNumber)(cell))),
  );
  return table(rows, times ? [0, 1] : [0]);
}

/** For --json: without the elements, which --out writes. */
export function reportOf(summary: OutputSummary): object {
  return { ...summary, position: undefined, tensor: undefined, numbers: undefined, raster: undefined };
}
