// Jobs that take many runs: a sound window by window, and a table row by row.
import { Tensor, type Port, type Value } from 'lanewise';

import type { Sound } from './files/wav.js';
import type { FirstRun } from './first-run.js';
import { fitSound, nextValueOf, windowLength } from './inputs/sound.js';
import { feedsOfRows, hasBatchAxis, type Table } from './inputs/table.js';
import { givenInputs, type Job } from './job.js';
import { outputsOf } from './results/output.js';
import { summarize, type Context, type OutputSummary } from './results/summary.js';

const ROWS_AT_ONCE = 1024;

/** The results for one window or one row. */
export interface Part {
  /** A window's seconds. */
  start?: number;
  end?: number;
  /** A row's number in its file. */
  row?: number;
  outputs: OutputSummary[];
}

export interface Windows {
  input: Port;
  sound: Sound;
  length: number;
}

/** A job's sound, with the number of samples that one run takes. */
export function windowsOf(job: Job): Windows | undefined {
  for (const [input, source] of givenInputs(job)) {
    if (source.kind === 'sound')
      return { input, sound: source.sound, length: windowLength(input) ?? source.sound.samples.length };
  }
  return undefined;
}

export function tableOf({ sources }: Job): Table | undefined {
  return [...sources.values()].find((source) => source.kind === 'table')?.table;
}

/** A model's state goes from each window to the next, and is left out of the results. The last window is padded. */
export async function* runWindows(
  { job: { session, note }, feeds: first }: FirstRun,
  { input, sound: { samples, rate }, length }: Windows,
  context: Context,
  { hop = length, signal }: { hop?: number; signal?: AbortSignal } = {},
): AsyncGenerator<Part> {
  const carried = session.inputs.flatMap((other) => {
    const next = other.name !== input.name && nextValueOf(other, session.outputs);
    return next ? [[other.name, next.name]] : [];
  });
  for (const [to, from] of carried) note(`each window's "${from}" becomes the next one's "${to}".`);
  let feeds = first;
  session.reset();
  for (let at = 0; at === 0 || (at < samples.length && at - hop + length < samples.length); at += hop) {
    const tensors = await session.run(
      { ...feeds, [input.name]: fitSound(samples.subarray(at, at + length), input) },
      { signal },
    );
    feeds = { ...feeds, ...Object.fromEntries(carried.map(([to, from]) => [to, tensors[from]])) };
    const shown = outputsOf(session.outputs, tensors).filter(
      ({ port }) => !carried.some(([, from]) => from === port.name),
    );
    const outputs = summarize(shown, { ...context, samples: length });
    yield { start: at / rate, end: Math.min(at + length, samples.length) / rate, outputs };
  }
}

const rowsIn = (value: Value): number | undefined =>
  Array.isArray(value) ? value.length : (value as Tensor | null)?.dims?.at(0);

function rowOf(value: Value, row: number): Value {
  if (Array.isArray(value)) return [value[row]];
  const { type, data, dims } = value as Tensor;
  const width = data.length / dims[0];
  return new Tensor(type, data.slice(row * width, (row + 1) * width), [1, ...dims.slice(1)]);
}

export async function* runRows(
  { job: { session }, feeds }: FirstRun,
  table: Table,
  context: Context,
  signal?: AbortSignal,
): AsyncGenerator<Part> {
  const [input] = table.columns.keys();
  const fixed = !hasBatchAxis(input) ? 1 : typeof input.dims[0] === 'number' ? input.dims[0] : undefined;
  for (let start = 0; start < table.rows.length;) {
    const count = fixed ?? Math.min(ROWS_AT_ONCE, table.rows.length - start);
    session.reset();
    const batch = Object.entries(await session.run({ ...feeds, ...feedsOfRows(table, start, count) }, { signal }));
    const odd = count > 1 && batch.find(([, value]) => rowsIn(value) !== count);
    if (odd) throw new Error(`the output "${odd[0]}" does not have one result for each row.`);
    for (const [at, { row }] of table.rows.slice(start, start + count).entries()) {
      const tensors: Record<string, Value> = Object.fromEntries(
        count === 1 ? batch : batch.map(([name, tensor]) => [name, rowOf(tensor, at)]),
      );
      yield { row, outputs: summarize(outputsOf(session.outputs, tensors), { ...context, isRow: true }) };
    }
    start += count;
  }
}
