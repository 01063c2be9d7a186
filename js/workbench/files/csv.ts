import Papa from 'papaparse';

export interface CsvRow {
  /** From 1, as a spreadsheet numbers it. */
  row: number;
  cells: string[];
}

/** The comma is last, because the others' files may have commas in their numbers. */
const DELIMITERS = ['\t', ';', '|', ','];
const SAMPLED_ROWS = 50;

function findDelimiter(text: string): string {
  const splitsMostRows = (delimiter: string): boolean => {
    const { data } = Papa.parse<string[]>(text, { delimiter, preview: SAMPLED_ROWS, skipEmptyLines: 'greedy' });
    return 2 * data.filter((cells) => cells.length > 1).length > data.length;
  };
  return DELIMITERS.find(splitsMostRows) ?? ',';
}

/** The rows that hold anything, with their cells trimmed. Excel's "sep=" line is no row. */
export function parseCsv(file: string): CsvRow[] {
  const text = file.replace(/\r+\n?/g, '\n').replace(/^sep=.$/m, '');
  const { data, errors } = Papa.parse<string[]>(text, { delimiter: findDelimiter(text) });
  if (errors.length > 0) throw new Error(`row ${(errors[0].row ?? 0) + 1} has a quotation mark that is not closed.`);
  return data
    .map((cells, index) => ({ row: index + 1, cells: cells.map((cell) => cell.trim()) }))
    .filter(({ cells }) => cells.some(Boolean));
}

/** A text that a spreadsheet would run as a formula gets an apostrophe before it. */
export function formatCsv(rows: (string | number)[][]): string {
  return `${Papa.unparse(rows, { newline: '\n', escapeFormulae: /^[=+\-@\t\r]/ })}\n`;
}
