import type { Sound } from '../files/wav.js';
import type { Table } from '../inputs/table.js';
import type { Part } from '../series.js';
import { cellsOf } from './wording.js';

export type Cell = string | number;

/** A header, and a line for each window or row. With `table`, a row's own cells stand before its results. */
export function tabulate(parts: readonly Part[], table?: Table): Cell[][] {
  const results = parts.map(
    ({ outputs }) => new Map(outputs.flatMap((output) => cellsOf(output, outputs.length === 1))),
  );
  const headings = [...new Set(results.flatMap((cells) => [...cells.keys()]))];
  const isRows = parts[0].row !== undefined;
  const lines = parts.map(({ start = 0, end = 0, row = 0 }, at) => [
    ...(isRows ? (table?.rows[at].cells ?? [row]) : [start, end]),
    ...headings.map((heading) => results[at].get(heading) ?? ''),
  ]);
  return [[...(isRows ? (table?.headings ?? ['row']) : ['start', 'end']), ...headings], ...lines];
}

/** Where an output is a sound in any window, those of all windows end to end, each cut where the next begins. */
export function joinSounds(parts: readonly Part[], output: number): Sound | undefined {
  if (!parts.some(({ outputs }) => outputs[output].kind === 'sound')) return undefined;
  const [{ end: seconds = 0, outputs: first }] = parts;
  const perSecond = first[output].numbers.length / seconds;
  const samples = new Float32Array(Math.round((parts.at(-1)?.end ?? 0) * perSecond));
  for (const { start = 0, outputs } of parts) {
    const at = Math.round(start * perSecond);
    samples.set(outputs[output].numbers.subarray(0, samples.length - at), at);
  }
  return { samples, rate: Math.round(perSecond) };
}
