// The benchmark's output, as Markdown tables.
import type { NodeProfile } from 'lanewise';

import { byNetwork, speedUp, summarize, type Check, type ModelResult, type Results } from './results.js';

const NAME_WIDTH = 36;
const COLUMN_WIDTH = 12;

const figure = (value: number | undefined): string => (value ? String(Number(value.toPrecision(3))) : '');

function row(name: string, ...cells: string[]): string {
  return `| ${[name.padEnd(NAME_WIDTH), ...cells.map((cell) => cell.padStart(COLUMN_WIDTH))].join(' | ')} |`;
}

function heading(name: string, ...cells: string[]): string {
  const rules = cells.map((cell) => ':'.padStart(Math.max(COLUMN_WIDTH, cell.length), '-'));
  return `\n${row(name, ...cells)}\n${row('-'.repeat(NAME_WIDTH), ...rules)}`;
}

export function modelHeading(versus: readonly string[]): string {
  const columns = ['Lanewise, ms', 'Peer', 'Peer, ms', 'Speed-up', 'Loads, ms', 'Error', 'Reference, %'];
  return heading('Model', ...columns, ...versus);
}

function checkCell({ error, passes, byPercentiles }: Check): string {
  return `${passes ? '' : 'WRONG '}${error.toExponential(0)}${byPercentiles ? ' sorted' : ''}`;
}

export function modelRow(model: ModelResult): string {
  const { name, lanewise, peer, load, check, referenceShare } = model;
  const peerTime = peer?.failure ? 'cannot run it' : figure(peer?.timing?.median);
  const others = Object.values(model.versus).map(
    ({ median }) => `${figure(median)} (${figure(median / lanewise.median)}x)`,
  );
  return row(
    name,
    figure(lanewise.median),
    peer?.name ?? '',
    peerTime,
    figure(speedUp(model)),
    [load, peer?.load].filter(Boolean).map(figure).join(' / '),
    check ? checkCell(check) : '',
    referenceShare === undefined ? '' : (100 * referenceShare).toFixed(1),
    ...others,
  );
}

/** A user can convert a model, so each network's slower file on Lanewise meets its faster file on a peer. */
function crossFormatRows(models: readonly ModelResult[]): string[] {
  return byNetwork(models.filter(({ peer }) => peer?.timing))
    .filter((files) => files.length > 1)
    .map((files) => {
      const ours = Math.max(...files.map(({ lanewise }) => lanewise.median));
      const theirs = Math.min(...files.map(({ peer }) => peer?.timing?.median ?? Infinity));
      return row(files[0].network, figure(ours), figure(theirs), figure(theirs / ours));
    });
}

export function closingTables({ setting, models, coldStart = {}, calls = {} }: Results): string {
  const table = (head: string, rows: string[]): string[] => (rows.length > 0 ? [head, ...rows] : []);
  const means = summarize(models).map(({ precision, peer, count, geometricMean, worst }) =>
    row(`${precision}, over ${peer}`, String(count), figure(geometricMean), figure(worst.ratio), worst.name),
  );
  const starts = Object.entries(coldStart).map(([engine, time]) => row(engine, figure(time)));
  const { cpu, engine, cpuModel, threads, flags } = setting;
  return [
    ...table(heading('Speed-up on the same file', 'Models', 'Geometric mean', 'Worst', 'Worst model'), means),
    ...table(heading('Across formats', 'Our slower file', 'Faster peer', 'Speed-up'), crossFormatRows(models)),
    ...table(heading('Import to first result', 'ms'), starts),
    ...table(
      heading('Call', 'ms', 'Best round'),
      Object.entries(calls).map(([label, time]) => row(label, figure(time.median), figure(time.best))),
    ),
    '',
    [cpu, engine, `${cpuModel} kernels`, `${String(threads)} thread(s)`, ...flags].join('; '),
  ].join('\n');
}

export function profileTables(name: string, layers: readonly NodeProfile[]): string {
  const totals = new Map<string, number>();
  const rows = layers.map(({ op, backend, kernel, dims, time, gflops }) => {
    const label = `${backend}/${kernel}`;
    totals.set(label, (totals.get(label) ?? 0) + time);
    return row(label, op, dims.join('x'), time.toFixed(3), figure(gflops));
  });
  const total = layers.reduce((sum, { time }) => sum + time, 0);
  const shares = [...totals]
    .sort(([, a], [, b]) => b - a)
    .map(([label, time]) => row(label, time.toFixed(3), ((100 * time) / total).toFixed(1)));
  return [
    heading(name, 'Operator', 'Output', 'ms', 'GFLOP/s'),
    ...rows,
    heading('By kernel', 'ms', '%'),
    ...shares,
  ].join('\n');
}
