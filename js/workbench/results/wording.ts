// Results in words, the same in a terminal and in a page.
import { formatNumber, formatShare, plural } from '../format.js';
import type { OutputSummary } from './summary.js';

const MOST_TEXTS = 50;

export const nameOfClass = ({ label, index }: { label?: string; index?: number }): string =>
  label ?? (index === undefined ? 'object' : `class ${index}`);

/** One line that says what an output is. */
export function headlineOf(summary: OutputSummary): string {
  const { first, min, mean, max } = summary.values;
  const range = `from ${formatNumber(min)} to ${formatNumber(max)}`;
  switch (summary.kind) {
    case 'number':
      return summary.label ?? formatNumber(summary.value);
    case 'classes':
      return nameOfClass(summary.top[0]);
    case 'boxes':
      return summary.boxes.length > 0 ? plural(summary.boxes.length, 'object') : 'No object scores high enough';
    case 'part of the boxes':
      return 'Used for the boxes';
    case 'points':
      return plural(summary.points.length, 'point');
    case 'mask':
      return `A mask that covers ${formatShare(summary.covered)} of the picture`;
    case 'heat map':
      return `A heat map ${range}`;
    case 'segments':
      return `A map of ${summary.segments.length} ${summary.segments.length === 1 ? 'class' : 'classes'}`;
    case 'picture':
      return `A picture of ${summary.raster.width} × ${summary.raster.height}`;
    case 'sound':
      return `A sound of ${summary.numbers.length} samples`;
    case 'text':
      return summary.texts.slice(0, MOST_TEXTS).join(', ') + (summary.texts.length > MOST_TEXTS ? ', …' : '');
    case 'vector':
      return `A vector of ${summary.numbers.length} numbers ${range}, with a length of ${formatNumber(summary.length)}`;
    case 'numbers':
      if (first.length === summary.numbers.length)
        return first.map((value) => formatNumber(value)).join(', ') || 'Empty';
      return `${summary.numbers.length} numbers ${range}, with a mean of ${formatNumber(mean)}`;
  }
}

/** An output as cells of a table, by their headings. */
export function cellsOf(summary: OutputSummary, isAlone: boolean): [heading: string, value: string | number][] {
  const { name, values, numbers } = summary;
  if (summary.kind === 'number') return [[name, summary.label ?? summary.value]];
  if (summary.kind === 'classes')
    return [
      [name, nameOfClass(summary.top[0])],
      [isAlone ? 'score' : `${name} score`, summary.top[0].score],
    ];
  if (numbers.length > 0 && values.first.length === numbers.length)
    return values.first.map((value, at) => [`${name}[${at}]`, value]);
  return [[name, headlineOf(summary)]];
}
