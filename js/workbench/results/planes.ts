// Outputs that have a height and a width: pictures, masks, heat maps and maps of classes.
import { isShare, rangeOf } from '../elements.js';
import { alignLabels, type Labels } from '../files/labels.js';
import type { Scene, Size } from '../inputs/picture.js';
import { classColour, heatColour, type Colour } from './colours.js';
import { argMax, sumOf, trimDims, type Output } from './output.js';

/** Red, green, blue and alpha bytes. */
export interface Raster extends Size {
  data: Uint8ClampedArray<ArrayBuffer>;
}

export interface Segment {
  index: number;
  label?: string;
  /** Of the plane. */
  share: number;
}

export type PlaneReading = { raster: Raster } & (
  | { kind: 'picture' }
  | { kind: 'heat map' }
  | { kind: 'mask'; covered: number }
  | { kind: 'segments'; segments: Segment[]; assumed?: string }
);

interface Planes extends Size {
  channels: number;
  /** The channels of one pixel, valid until the next call. */
  at: (pixel: number) => Float64Array;
}

const SHORTEST_SIDE = 8;
const MOST_CLASSES = 256;
/** How far a map's aspect ratio may be from the input's, since convolutions trim the edges. */
const ASPECT_TOLERANCE = 1.15;
const OVERLAY_ALPHA = 165;

function planesOf({ dims, numbers }: Output, scene?: Scene): Planes | undefined {
  const shape = trimDims(dims, 2);
  const [a, b, c] = shape.length === 2 ? [1, ...shape] : shape;
  const forms = [
    { channels: a, height: b, width: c, pixelStep: 1, channelStep: b * c },
    { channels: c, height: a, width: b, pixelStep: c, channelStep: 1 },
  ];
  const fits = ({ channels, width, height }: (typeof forms)[number]): boolean => {
    if (Math.min(width, height) < SHORTEST_SIDE || channels < 1 || channels > MOST_CLASSES) return false;
    if (!scene) return channels === 3 || (channels === 1 && dims.length === 4);
    const stretch = width / height / (scene.input.width / scene.input.height);
    return channels === 3 || Math.max(stretch, 1 / stretch) < ASPECT_TOLERANCE;
  };
  const form = (scene?.input.layout === 'nhwc' ? forms.toReversed() : forms).find(fits);
  if (!form || shape.length > 3) return undefined;
  const values = new Float64Array(form.channels);
  const at = (pixel: number): Float64Array => {
    for (let channel = 0; channel < values.length; channel++) {
      values[channel] = numbers[pixel * form.pixelStep + channel * form.channelStep];
    }
    return values;
  };
  return { ...form, at };
}

const eachPixel = ({ width, height, at }: Planes, value: (channels: Float64Array) => number): Float64Array =>
  new Float64Array(width * height).map((_, pixel) => value(at(pixel)));

export function paint(
  { width, height }: Size,
  colour: (pixel: number) => Colour,
  alpha = (_pixel: number) => 255,
): Raster {
  const data = new Uint8ClampedArray(4 * width * height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    data.set(colour(pixel), 4 * pixel);
    data[4 * pixel + 3] = alpha(pixel);
  }
  return { data, width, height };
}

/** The values that stand for black and white: the usual range that nearly all pixels are in, or else their own. */
function blackAndWhite({ numbers, port, isReal }: Output): [number, number] {
  if (!isReal) return port.type === 'int8' ? [-128, 127] : [0, 255];
  const { min, max } = rangeOf(numbers);
  const holds = ([black, white]: [number, number]): boolean => {
    const margin = (white - black) / 20;
    const outside = numbers.reduce(
      (count, value) => count + Number(value < black - margin || value > white + margin),
      0,
    );
    return outside < numbers.length / 20 && max > white / 20;
  };
  const usual: [number, number][] = [
    [0, 1],
    [-1, 1],
    [0, 255],
  ];
  return usual.find(holds) ?? (max > min ? [min, max] : [0, 1]);
}

function asPicture(output: Output, planes: Planes, scene?: Scene): PlaneReading {
  const [black, white] = blackAndWhite(output);
  const order = planes.channels === 1 ? [0, 0, 0] : scene?.order === 'bgr' ? [2, 1, 0] : [0, 1, 2];
  const colour = (pixel: number): Colour => {
    const values = planes.at(pixel);
    const level = (channel: number): number => (255 * (values[order[channel]] - black)) / (white - black);
    return [level(0), level(1), level(2)];
  };
  return { kind: 'picture', raster: paint(planes, colour) };
}

function asMask(size: Size, chances: Float64Array): PlaneReading {
  const covered = chances.filter((chance) => chance > 0.5).length / chances.length;
  return {
    kind: 'mask',
    covered,
    raster: paint(
      size,
      () => classColour(),
      (pixel) => OVERLAY_ALPHA * chances[pixel],
    ),
  };
}

function asHeatMap(size: Size, values: Float64Array): PlaneReading {
  const { min, max } = rangeOf(values.filter(Number.isFinite));
  const colour = (pixel: number): Colour => heatColour((values[pixel] - min) / (max - min));
  return { kind: 'heat map', raster: paint(size, colour, () => 200) };
}

function asSegments(size: Size, classes: Float64Array, names?: { labels: Labels; assumed?: string }): PlaneReading {
  const counts = new Map<number, number>();
  for (const index of classes) counts.set(index, (counts.get(index) ?? 0) + 1);
  const segments = [...counts]
    .map(([index, count]) => ({ index, label: names?.labels[index] || undefined, share: count / classes.length }))
    .sort((a, b) => b.share - a.share);
  const alpha = (pixel: number): number => (isBackground(classes[pixel], names?.labels[0]) ? 0 : OVERLAY_ALPHA);
  return {
    kind: 'segments',
    segments,
    assumed: names?.assumed,
    raster: paint(size, (pixel) => classColour(classes[pixel]), alpha),
  };
}

/** Class 0 is left clear, unless it has a name of its own, such as "road". */
export const isBackground = (index: number, label?: string): boolean =>
  index === 0 && (!label || /background/i.test(label));

/** `isAlone` says that the model has no other output, which makes it likelier that channels are classes than features. */
export function readPlanes(
  output: Output,
  scene: Scene | undefined,
  labels: Labels,
  isAlone: boolean,
): PlaneReading | undefined {
  const planes = planesOf(output, scene);
  if (!planes) return undefined;
  if (!scene && planes.channels === 1 && !isAlone) return asHeatMap(planes, output.numbers);
  if (!scene) return output.isReal || output.port.type === 'uint8' ? asPicture(output, planes) : undefined;
  const { numbers, isReal, port } = output;
  const areShares = numbers.every(isShare);

  if (planes.channels === 1) {
    if (areShares && (!isReal || numbers.filter((value) => value < 0.1 || value > 0.9).length > 0.8 * numbers.length)) {
      return asMask(planes, numbers);
    }
    const { max } = rangeOf(numbers);
    if (!isReal && max < (port.type === 'uint8' ? 64 : MOST_CLASSES)) return asSegments(planes, numbers, { labels });
    const isGreyPicture = scene.input.channels === 1 && planes.width >= scene.input.width && max < 256;
    return isGreyPicture ? asPicture(output, planes) : asHeatMap(planes, numbers);
  }

  const areChances = areShares && eachPixel(planes, sumOf).every((sum) => Math.abs(sum - 1) < 0.05);
  const names = planes.channels === 3 && labels.length !== 3 ? undefined : alignLabels(labels, planes.channels);
  if (areChances && planes.channels === 2)
    return asMask(
      planes,
      eachPixel(planes, (chances) => chances[1]),
    );
  if (planes.channels === 3 && !areChances && !names) return asPicture(output, planes, scene);
  return areChances || names || isAlone ? asSegments(planes, eachPixel(planes, argMax), names) : undefined;
}
