/** Control characters, line separators and the marks that reverse the direction of text. */
const ACTIVE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Names and labels come from files, and must not be able to command the terminal. */
export const inert = (text: string): string => text.replace(ACTIVE, escape);

let progressShown = false;

/** Shows a passing line, on a terminal only. The next output replaces it. */
export function progress(text: string): void {
  if (!process.stderr.isTTY || (!text && !progressShown)) return;
  process.stderr.write(`\r\x1b[K${inert(text).slice(0, (process.stderr.columns || 80) - 1)}`);
  progressShown = text !== '';
}

export function print(...lines: string[]): void {
  progress('');
  process.stdout.write(lines.map((line) => `${inert(line)}\n`).join(''));
}

export function printJson(value: unknown): void {
  print(...JSON.stringify(value, null, 2).split('\n'));
}

const noted = new Set<string>();

/** Says on stderr, once, what was assumed. */
export function note(text: string): void {
  if (noted.has(text)) return;
  noted.add(text);
  progress('');
  process.stderr.write(`note: ${inert(text)}\n`);
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export function printError(message: string): void {
  progress('');
  process.stderr.write(`error: ${message.split('\n').map(inert).join('\n  ')}\n`);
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
