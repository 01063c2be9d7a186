import { expect, test } from '@jest/globals';
import type { Port } from 'lanewise';

import { formatCsv } from '../../js/workbench/files/csv.js';
import { feedsOfRows, parseTable } from '../../js/workbench/inputs/table.js';

const X: Port = { name: 'x', type: 'float64', dims: ['rows', 3] };

function read(text: string, picked?: string[]): number[] {
  const table = parseTable(text, [X], { picked, picker: '--columns', note() {} });
  return [...(feedsOfRows(table, 0, table.rows.length).x.data as Float64Array)];
}

test.each([
  ['no header', '1.5,2,3\n-4,5.25,6'],
  ['a header, CRLF and empty rows', 'a,b,c\r\n\r\n1.5,2,3\r\n,,\r\n-4,5.25,6\r\n\r\n'],
  ['semicolons and decimal commas', '1,5;2;3\n-4;5,25;6'],
  ['tabs', 'a\tb\tc\n1.5\t2\t3\n-4\t5.25\t6'],
  ["Excel's sep line", 'sep=;\na;b;c\n1.5;2;3\n-4;5.25;6'],
  ['a title, and a delimiter at the end', 'Houses,,,\n\na,b,c,\n1.5,2,3,\n-4,5.25,6,'],
  ['quotes and spaces', '"a", "b", "c"\n"1,5", 2, 3\n-4,"5,25", 6'.replace(/, "/g, ',"')],
  ["pandas's index and column numbers", ',0,1,2\n0,1.5,2,3\n1,-4,5.25,6'],
  ['a column of names, and totals', 'name,a,b,c\nAnn,1.5,2,3\nBob,-4,5.25,6\nTotal,-2.5,7.25,9'],
])('a table with %s gives the same numbers', (_, text) => {
  expect(read(text)).toEqual([1.5, 2, 3, -4, 5.25, 6]);
});

test('columns are picked by name or position, and a missing value is NaN', () => {
  expect(read('id,a,b,c\n7,1,,3', ['c', 'b', 'a'])).toEqual([3, NaN, 1]);
  expect(read('7,1,NA,3', ['4', '3', '2'])).toEqual([3, NaN, 1]);
});

test.each([
  ['id,a,b,c\n7,1,2,3', /4 columns \(id, a, b, c\), but "x".* takes 3. Choose them with --columns/],
  ['a,b,c\n1,2,3\n\n4,five,6', /b in row 4 is "five"/],
  ['a,b,c\n1,2,3\n4,5', /row 3 has only 2 cells/],
  ['a;b;c\n1,234;2;3', /"1,234" in row 2 may mark thousands or decimals/],
  ['a;b;c\n1.234;2,5;3', /both "2,5" in row 2 and "1.234"/],
  ['a,b,c\n"1,2,3', /quotation mark/],
  ['a,b,c\n', /no row of numbers/],
])('%j is refused with its cause', (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

test('a written text cannot be a formula, and a negative number stays a number', () => {
  expect(formatCsv([['=1+1', '@x', '-a\nb', -2, 'c,d']])).toBe(`"'=1+1","'@x","'-a\nb",-2,"c,d"\n`);
});
