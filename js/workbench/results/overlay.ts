import { inert } from '../format.js';
import type { Scene } from '../inputs/picture.js';
import type { Box } from './boxes.js';
import { classColour, cssColour } from './colours.js';
import type { Raster } from './planes.js';
import type { OutputSummary } from './summary.js';
import { nameOfClass } from './wording.js';

/** The drawing is this wide or high in its own units, so that lines and text keep their size on any picture. */
const SIDE = 520;
const FONT_SIZE = 17;
const TAG_HEIGHT = 24;
const LONGEST_NAME = 28;

/** Every character but plain ASCII becomes a reference, so that a label cannot be markup. */
const escapeXml = (text: string): string =>
  inert(text).replace(
    /[^\w .%-]/gu,
    (character) => `&#${/[\p{Cs}\ufffe\uffff]/u.test(character) ? 0xfffd : character.codePointAt(0)};`,
  );

function drawBox(box: Box, zoom: number, right: number): string {
  const [x, y, width, height] = [box.x, box.y, box.width, box.height].map((value) => value * zoom);
  const colour = cssColour(classColour(box.index));
  const name = [...nameOfClass(box)].slice(0, LONGEST_NAME).join('');
  const text = `${name} ${(100 * box.score).toFixed()}%`;
  const tagWidth = 0.62 * FONT_SIZE * text.length + 12;
  const [left, top] = [Math.max(0, Math.min(x - 1.5, right - tagWidth)), y >= TAG_HEIGHT ? y - TAG_HEIGHT : y];
  return `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="none" stroke="${colour}" stroke-width="3"/>
    <rect x="${left}" y="${top}" width="${tagWidth}" height="${TAG_HEIGHT}" rx="2" fill="${colour}"/>
    <text x="${left + tagWidth / 2}" y="${top + FONT_SIZE + 1}">${escapeXml(text)}</text>`;
}

async function drawShapes(
  summary: OutputSummary,
  scene: Scene,
  zoom: number,
  toUrl: RasterEncoder,
): Promise<string[] | undefined> {
  if (summary.kind === 'boxes') return summary.boxes.toReversed().map((box) => drawBox(box, zoom, scene.width * zoom));
  if (summary.kind === 'points') {
    const [radius, fill] = [summary.points.length > 100 ? 1.8 : 5, cssColour(classColour())];
    return summary.points.map(
      ({ x, y }) => `<circle cx="${x * zoom}" cy="${y * zoom}" r="${radius}" fill="${fill}" stroke="#0006"/>`,
    );
  }
  if (!('raster' in summary) || summary.kind === 'picture') return undefined;
  const place = (['x', 'y', 'width', 'height'] as const).map((name) => `${name}="${scene.region[name] * zoom}"`);
  return [`<image ${place.join(' ')} preserveAspectRatio="none" href="${await toUrl(summary.raster)}"/>`];
}

/** Makes a data: URL of a PNG. */
export type RasterEncoder = (raster: Raster) => Promise<string> | string;

/** An SVG of the picture's size that shows an output over it; undefined for an output that has no place on it. */
export async function drawOverlay(
  summary: OutputSummary,
  scene: Scene,
  toUrl: RasterEncoder,
): Promise<string | undefined> {
  const { width, height } = scene;
  const zoom = SIDE / Math.max(width, height);
  const shapes = await drawShapes(summary, scene, zoom, toUrl);
  return (
    shapes &&
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width * zoom} ${height * zoom}"
      font-family="sans-serif" font-size="${FONT_SIZE}" text-anchor="middle">${shapes.join('')}</svg>`
  );
}
