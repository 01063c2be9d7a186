import { inert } from '../workbench/format.js';

let progressShown = false;
let readerLeft = false;

/** A reader such as `head` may leave before the output ends. That is no failure, and no reason to leave files unwritten. */
export function outliveReaders(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') process.exit(1);
      readerLeft ||= stream === process.stdout;
    });
  }
}

export const hasReader = (): boolean => !readerLeft;

/** Shows a passing line, on a terminal only. The next output replaces it. */
export function progress(text: string): void {
  if (!process.stderr.isTTY || (!text && !progressShown)) return;
  process.stderr.write(`\r\x1b[K${inert(text).slice(0, (process.stderr.columns || 80) - 1)}`);
  progressShown = text !== '';
}

export function print(...lines: (string | string[])[]): void {
  progress('');
  process.stdout.write(
    lines
      .flat()
      .map((line) => `${inert(line)}\n`)
      .join(''),
  );
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2).split('\n'));
}

const noted = new Set<string>();

/** Says on stderr, once, what was assumed. */
export function note(text: string): void {
  if (noted.has(text)) return;
  noted.add(text);
  progress('');
  process.stderr.write(`note: ${inert(text)}\n`);
}

export function printError(message: string): void {
  progress('');
  const forFlags = message.replace('in the load option shapes', 'with --shape');
  process.stderr.write(`error: ${forFlags.split('\n').map(inert).join('\n  ')}\n`);
}

/** Indented lines, with the columns lined up. Those in `right` are aligned to the right. */
export function table(rows: readonly string[][], right: readonly number[] = []): string[] {
  const cells = rows.map((row) => row.map(inert));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  const pad = (cell: string, column: number): string =>
    right.includes(column) ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return cells.map((row) => `  ${row.map(pad).join('  ')}`.trimEnd());
}
