// Draws each output as what it is.
import { rangeOf } from '../../js/workbench/elements.js';
import { formatCsv } from '../../js/workbench/files/csv.js';
import { formatDims, formatNumber, formatSeconds, formatShare, plural } from '../../js/workbench/format.js';
import type { Size } from '../../js/workbench/inputs/picture.js';
import type { Table } from '../../js/workbench/inputs/table.js';
import type { Prepared } from '../../js/workbench/job.js';
import { classColour, cssColour, heatColour } from '../../js/workbench/results/colours.js';
import { drawOverlay } from '../../js/workbench/results/overlay.js';
import { isBackground, paint as paintRaster } from '../../js/workbench/results/planes.js';
import { joinSounds, tabulate } from '../../js/workbench/results/series-table.js';
import type { OutputSummary } from '../../js/workbench/results/summary.js';
import { headlineOf, nameOfClass } from '../../js/workbench/results/wording.js';
import type { Part } from '../../js/workbench/series.js';
import { paint } from '../media/pictures.js';
import { drawSound } from '../media/sounds.js';
import { drawBars, drawStrokes, runsOf, type Bar } from '../page/charts.js';
import { drawTable, element, urlOf } from '../page/dom.js';

const MOST_BARS = 12;
const MOST_LINES = 300;
const MOST_STRIPES = 1024;

export function drawResult(kind: string, headline: string, caption: string, ...body: Element[]): HTMLElement {
  return element(
    'div',
    { className: `result ${kind}` },
    element('h3', {}, headline),
    element('small', {}, caption),
    ...body,
  );
}

function drawLayers({ width, height }: Size, label: string, ...layers: HTMLElement[]): HTMLElement {
  const frame = element('div', { className: 'layers', role: 'img', ariaLabel: label }, ...layers);
  frame.style.setProperty('--aspect', String(width / height));
  return frame;
}

function barsOf(summary: OutputSummary): Bar[] {
  if (summary.kind === 'segments') {
    return summary.segments.map(({ index, label, share }) => ({
      label: nameOfClass({ index, label }),
      share,
      value: formatShare(share),
      colour: isBackground(index, label) ? undefined : cssColour(classColour(index)),
    }));
  }
  if (summary.kind === 'boxes') {
    return summary.boxes.map((box) => ({
      label: nameOfClass(box),
      share: box.score,
      value: box.score.toFixed(2),
      colour: cssColour(classColour(box.index)),
    }));
  }
  if (summary.kind !== 'classes') return [];
  const [lowest, highest] = [Math.min(0, summary.values.min), Math.max(1, summary.values.max)];
  return summary.top.map((item, rank) => ({
    label: nameOfClass(item),
    share: (item.score - lowest) / (highest - lowest),
    value: item.score.toFixed(3),
    strong: rank === 0,
  }));
}

/** The numbers as stripes of colour, from the lowest to the highest. */
function drawStrip(numbers: Float64Array): HTMLElement {
  const means = runsOf(numbers, MOST_STRIPES).map((run) => rangeOf(run).mean);
  const { min, max } = rangeOf(means);
  const raster = paintRaster({ width: means.length, height: 1 }, (at) => heatColour((means[at] - min) / (max - min)));
  return Object.assign(paint(raster), { className: 'strip', role: 'img', ariaLabel: 'The numbers as colours' });
}

async function drawFigure(summary: OutputSummary, view: Prepared['view'], rate: number): Promise<Element[]> {
  const { kind, numbers, values } = summary;
  if ('raster' in summary && (kind === 'picture' || !view))
    return [drawLayers(summary.raster, headlineOf(summary), paint(summary.raster))];
  if (kind === 'sound') return drawSound({ samples: Float32Array.from(numbers), rate });
  if (kind === 'vector' || kind === 'numbers') return numbers.length > values.first.length ? [drawStrip(numbers)] : [];
  const overlay = view && (await drawOverlay(summary, view.scene, (raster) => paint(raster).toDataURL()));
  if (!overlay) return [];
  // As an image, an SVG can run nothing.
  const image = element('img', { alt: '' });
  image.src = urlOf(overlay, 'image/svg+xml', image);
  await image.decode();
  return [
    drawLayers(view.picture, headlineOf(summary), paint(await view.picture.resize(view.picture, 'stretch')), image),
  ];
}

/** What can be seen or heard comes first. */
export function drawOutputs(
  summaries: readonly OutputSummary[],
  view: Prepared['view'],
  rate: number,
): Promise<HTMLElement[]> {
  const rank = ({ kind }: OutputSummary): number => Number(kind === 'numbers' || kind === 'vector');
  const shown = summaries.filter(({ kind }) => kind !== 'part of the boxes').sort((a, b) => rank(a) - rank(b));
  return Promise.all(
    shown.map(async (summary) => {
      const bars = barsOf(summary).slice(0, MOST_BARS);
      const body = [...(await drawFigure(summary, view, rate)), ...(bars.length > 0 ? [drawBars(bars)] : [])];
      const caption = `${summary.name}: ${summary.type} ${formatDims(summary.dims)}`;
      return drawResult(summary.kind.replace(' ', '-'), headlineOf(summary), caption, ...body);
    }),
  );
}

/** One number for each window, over time. */
function drawCurve(parts: readonly Part[], output: number): HTMLElement {
  const values = Float64Array.from(parts, ({ outputs }) => outputs[output].numbers[0]);
  const { min, max } = rangeOf(values);
  const [lowest, highest] = [Math.min(0, min), Math.max(1, max)];
  const heights = runsOf(values, MOST_LINES).map(
    (run) => [0, (rangeOf(run).max - lowest) / (highest - lowest)] as const,
  );
  const axis = element(
    'div',
    { className: 'axis' },
    ...[0, parts.at(-1)?.end ?? 0].map((time) => element('span', {}, formatSeconds(time))),
  );
  const headline = `From ${formatNumber(min, 3)} to ${formatNumber(max, 3)} over time`;
  return drawResult('timeline', headline, parts[0].outputs[output].name, drawStrokes('curve', headline, heights), axis);
}

export function drawSeries(parts: readonly Part[], table?: Table): HTMLElement[] {
  const figures = parts[0].outputs.flatMap(({ kind, name }, at) => {
    const sound = !table && joinSounds(parts, at);
    if (sound)
      return [
        drawResult(
          'sound',
          `A sound of ${formatSeconds(sound.samples.length / sound.rate)}`,
          name,
          ...drawSound(sound),
        ),
      ];
    return !table && kind === 'number' ? [drawCurve(parts, at)] : [];
  });
  const lines = tabulate(parts, table);
  const times = table ? 0 : 2;
  // A wide table's own columns would push the results out of sight.
  const own = table?.headings.length ?? 0;
  const shown = lines
    .slice(0, MOST_LINES + 1)
    .map((cells) => [...cells.slice(own), ...cells.slice(0, own)])
    .map((cells) =>
      cells.map((cell, at) => (typeof cell === 'string' ? cell : (at < times ? formatSeconds : formatNumber)(cell))),
    );
  const link = element('a', { className: 'button small', download: 'results.csv' }, 'Save as CSV');
  link.href = urlOf(formatCsv(lines), 'text/csv', link);
  const caption = parts.length > MOST_LINES ? `The first ${MOST_LINES} are shown.` : '';
  return [
    ...figures,
    drawResult('series', plural(parts.length, table ? 'row' : 'window'), caption, drawTable(shown), link),
  ];
}
