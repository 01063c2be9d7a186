// The rows of a CSV file as the inputs of a tabular model.
import type { Port, Tensor } from 'lanewise';

import { countOf } from '../elements.js';
import { parseCsv, type CsvRow } from '../files/csv.js';
import { formatDims, plural } from '../format.js';
import { fitTensor, takesText, tensorOfTexts } from './fit-tensor.js';

export interface Table {
  headings: string[];
  /** With every column of the file, and the cells that are numbers as numbers. */
  rows: { row: number; cells: (string | number)[] }[];
  /** The columns that each input takes. */
  columns: Map<Port, number[]>;
}

export interface TableOptions {
  /** The columns for a model of one input, by name or by position from 1. */
  picked?: readonly string[];
  /** What a message calls the way to pick them. */
  picker: string;
  note: (text: string) => void;
}

const MOST_LISTED = 50;
const NUMBER = /^[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
const MISSING = /^(|nan?|#?n\/a|null|none|\?)$/i;
const WORDS = new Map([
  ['true', 1],
  ['false', 0],
  ['inf', Infinity],
  ['-inf', -Infinity],
]);
/** Its separator may mark either thousands or decimals. */
const AMBIGUOUS = /^\D?[1-9]\d{0,2}[.,]\d{3}$/;

const isValue = (cell: string): boolean => NUMBER.test(cell) || WORDS.has(cell.toLowerCase());
const sameName = (a: string, b: string): boolean =>
  a.toLowerCase().replace(/\W/g, '_') === b.toLowerCase().replace(/\W/g, '_');

/** An input of one fixed axis has no batch axis: it takes one row. */
export const hasBatchAxis = ({ dims }: Port): boolean =>
  dims.length > 1 || typeof dims[0] === 'string' || dims[0] === 1;

/** How many columns an input takes; undefined if any number will do. */
function widthOf(input: Port): number | undefined {
  const dims = input.dims.slice(hasBatchAxis(input) ? 1 : 0);
  return dims.every((size) => typeof size === 'number') && !input.dims.includes('...') ? countOf(dims) : undefined;
}

/** The rows above the data are a title, if any, and then the header, if any. */
function findFirstDataRow(rows: readonly CsvRow[], inputs: readonly Port[], names: readonly string[]): number {
  const named = rows.findIndex(({ cells }) => names.every((name) => cells.some((cell) => sameName(cell, name))));
  if (named >= 0) return named + 1;
  if (inputs.some(takesText)) return 0;
  const first = rows.findIndex(({ cells }) => cells.some(isValue));
  if (first < 0) throw new Error('it has no row of numbers.');
  // pandas names columns 0, 1, 2... when it is given no names.
  const filled = rows[first].cells.filter(Boolean);
  const isCounting =
    rows.length > 1 && first === 0 && filled.length > 2 && filled.every((cell, at) => cell === String(at));
  return isCounting ? 1 : first;
}

function chooseColumns(headings: string[], rows: CsvRow[], input: Port, { picker, note }: TableOptions): number[] {
  const wanted = widthOf(input);
  const all = headings.map((_, at) => at);
  const used = all.filter((at) => headings[at] || rows.some(({ cells }) => cells[at]));
  const numeric = used.filter((at) => takesText(input) || rows.some(({ cells }) => isValue(cells[at] ?? '')));
  // pandas writes its index as a first column without a name.
  const named = numeric.filter((at) => at > 0 || headings[0] || !headings[1]);
  const chosen = wanted === undefined ? named : [named, numeric, used, all].find(({ length }) => length === wanted);
  const list = (columns: number[]): string => columns.map((at) => headings[at] || `column ${at + 1}`).join(', ');
  if (!chosen) {
    const found = `${plural(numeric.length, 'column')}${numeric.length <= MOST_LISTED ? ` (${list(numeric)})` : ''}`;
    throw new Error(
      `it has ${found}, but "${input.name}", of dims ${formatDims(input.dims)}, takes ${wanted}. Choose them with ${picker}.`,
    );
  }
  const left = used.filter((at) => !chosen.includes(at));
  if (headings.some(Boolean) && chosen.length <= MOST_LISTED)
    note(`the model is given, in this order: ${list(chosen)}.`);
  if (left.length > 0) note(`the model is not given ${list(left)}.`);
  return chosen;
}

function findColumn(headings: string[], name: string): number {
  const exact = headings.indexOf(name);
  const named = exact >= 0 ? exact : headings.findIndex((heading) => sameName(heading, name));
  const at = named < 0 && /^\d+$/.test(name) ? Number(name) - 1 : named;
  if (at >= 0 && at < headings.length) return at;
  const known = headings.some(Boolean) ? `Its columns are: ${headings.join(', ')}.` : 'It has no header.';
  throw new Error(`it has no column "${name}". ${known}`);
}

/** Refuses a file in which "1,234" or "1.234" could be read in two ways. */
function checkDecimalMark(rows: readonly CsvRow[], columns: readonly number[]): void {
  const marked = (mark: string, test: (cell: string) => boolean): string | undefined => {
    for (const { row, cells } of rows) {
      const at = columns.find(
        (column) => cells[column]?.includes(mark) && NUMBER.test(cells[column]) && test(cells[column]),
      );
      if (at !== undefined) return `"${cells[at]}" in row ${row}`;
    }
    return undefined;
  };
  const [comma, point] = [',', '.'].map((mark) => marked(mark, () => true));
  const cure = 'Save the numbers with one decimal mark and no separator of thousands.';
  if (comma && point) throw new Error(`it has both ${comma} and ${point}. ${cure}`);
  if (comma && !marked(',', (cell) => !AMBIGUOUS.test(cell))) {
    throw new Error(`the comma of ${comma} may mark thousands or decimals. Save the numbers with a decimal point.`);
  }
}

const toNumber = (cell: string): number =>
  WORDS.get(cell.toLowerCase()) ?? Number(cell.replace(',', '.').replace('\u2212', '-'));

/** A model of several inputs takes the column of each one's name, and a model of one the columns that hold numbers. */
export function parseTable(text: string, inputs: readonly Port[], options: TableOptions): Table {
  const { picked, note } = options;
  const all = parseCsv(text);
  const names = inputs.map(({ name }) => name);
  const pickedNames = picked?.some((name) => !/^\d+$/.test(name)) ? picked : undefined;
  const start = findFirstDataRow(all, inputs, pickedNames ?? names);
  const data = all.slice(start);
  if (start > 0 && !inputs.some(takesText) && /^(grand )?totals?:?$/i.test(data.at(-1)?.cells[0] ?? '')) {
    note(`row ${data.pop()?.row} holds totals, and is left out.`);
  }
  if (data.length === 0) throw new Error('it has no row of data.');
  const width = data.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  const above = start > 0 ? all[start - 1].cells : [];
  const header = 2 * above.filter(Boolean).length > data[0].cells.filter(Boolean).length ? above : [];
  const headings = Array.from({ length: Math.max(width, header.length) }, (_, at) => header.at(at) ?? '');

  const columns = new Map<Port, number[]>();
  for (const input of inputs) {
    const isNamed = inputs.length > 1 || (widthOf(input) === 1 && header.some((cell) => sameName(cell, input.name)));
    const wanted = (inputs.length === 1 ? picked : undefined) ?? (isNamed ? [input.name] : undefined);
    const chosen = wanted?.map((name) => findColumn(headings, name)) ?? chooseColumns(headings, data, input, options);
    if (chosen.length !== (widthOf(input) ?? chosen.length)) {
      throw new Error(`"${input.name}" takes ${widthOf(input)} columns, not ${chosen.length}.`);
    }
    columns.set(input, chosen);
  }

  const numeric = [...columns].flatMap(([input, chosen]) => (takesText(input) ? [] : chosen));
  checkDecimalMark(data, numeric);
  const rows = data.map(({ row, cells }) => {
    const values: (string | number)[] = headings.map((_, at) => cells.at(at) ?? '');
    for (const at of numeric) {
      const place = (): string => `${headings[at] || `column ${at + 1}`} in row ${row}`;
      if (at >= cells.length) throw new Error(`row ${row} has only ${plural(cells.length, 'cell')}.`);
      if (isValue(cells[at])) values[at] = toNumber(cells[at]);
      else if (MISSING.test(cells[at])) note('cells without a value go in as NaN.');
      else throw new Error(`${place()} is "${cells[at]}", which is not a number.`);
    }
    return { row, cells: values };
  });
  return { headings: headings.map((heading, at) => heading || `column ${at + 1}`), rows, columns };
}

/** The inputs for `count` rows from `start`. Past the end of the table, its last row is repeated. */
export function feedsOfRows({ rows, columns }: Table, start: number, count: number): Record<string, Tensor> {
  const batch = Array.from({ length: count }, (_, at) => rows[Math.min(start + at, rows.length - 1)].cells);
  const feeds = [...columns].map(([input, chosen]): [string, Tensor] => {
    const values = batch.flatMap((cells) => chosen.map((at) => cells[at]));
    const rest = widthOf(input) === undefined ? [chosen.length] : (input.dims.slice(1) as number[]);
    const dims = hasBatchAxis(input) ? [count, ...rest] : (input.dims as number[]);
    if (takesText(input)) return [input.name, tensorOfTexts(values.map(String), dims)];
    const data = Float64Array.from(values, (value) => (typeof value === 'number' ? value : NaN));
    return [input.name, fitTensor({ type: 'float64', data, dims }, input)];
  });
  return Object.fromEntries(feeds);
}
