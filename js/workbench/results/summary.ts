// Says what each output of a run is, from its dims and numbers, as docs/results.md describes.
import { topK } from 'lanewise';

import { isShare, rangeOf, type Range } from '../elements.js';
import { alignLabels } from '../files/labels.js';
import type { Scene } from '../inputs/picture.js';
import { chooseBoxes, type Box, type BoxOptions } from './boxes.js';
import { findDetections } from './detectors.js';
import { sumOf, type Output } from './output.js';
import { readPlanes, type PlaneReading } from './planes.js';
import { findPoints, type Point } from './points.js';

export const DEFAULT_TOP = 5;

const FIRST_VALUES = 8;
/** A vector of this many numbers is longer than any embedding. */
const SHORTEST_SOUND = 8000;

export interface Context extends BoxOptions {
  /** The picture that the model was given, if it was given exactly one. */
  scene?: Scene;
  /** How many samples of sound it was given. */
  samples?: number;
  /** How many classes to list. Setting it also says that a lone vector is of classes. */
  top?: number;
  /** Whether the input is a row of a table, whose outputs are as often quantities as classes. */
  isRow?: boolean;
}

export interface RankedClass {
  index: number;
  label?: string;
  score: number;
}

type Reading =
  | PlaneReading
  | { kind: 'number'; value: number; label?: string }
  | { kind: 'classes'; top: RankedClass[]; assumed?: string }
  | { kind: 'boxes'; boxes: Box[]; assumed?: string }
  | { kind: 'part of the boxes' }
  | { kind: 'points'; points: Point[] }
  | { kind: 'sound' }
  | { kind: 'text'; texts: readonly string[] }
  | { kind: 'vector'; length: number }
  | { kind: 'numbers' };

export type OutputSummary = Reading &
  Pick<Output, 'position' | 'tensor'> & {
    name: string;
    type: string;
    dims: readonly number[];
    values: Range & { first: number[] };
    numbers: Float64Array;
  };

function isSound({ numbers }: Output, { scene, samples = Infinity }: Context): boolean {
  if (scene || numbers.length < Math.min(SHORTEST_SOUND, samples)) return false;
  const { min, max } = rangeOf(numbers);
  const isSilenceForSound = min === max && numbers.length === samples;
  return isSilenceForSound || (min < 0 && max > 0 && Math.max(-min, max) < 2);
}

/** A lone vector that nothing else explains is of classes, unless its name or its round size says "embedding". */
function looksLikeScores({ port, numbers }: Output, { top, isRow }: Context, isAlone: boolean): boolean {
  // Quantized chances lose their smallest, and so add up to less.
  const sum = sumOf(numbers);
  if (numbers.every(isShare) && sum > (port.quantization ? 0.8 : 0.98) && sum < 1.05) return true;
  if (/logit|prob|score/i.test(port.name) || (isAlone && top !== undefined)) return true;
  return isAlone && !isRow && numbers.length % 32 !== 0 && !/embed|feature|hidden/i.test(port.name);
}

function readList(output: Output, context: Context, isAlone: boolean): Reading {
  const { tensor, numbers, dims, isReal, keys } = output;
  if (tensor.type === 'string') return { kind: 'text', texts: tensor.data as string[] };
  if (numbers.length === 1) {
    return { kind: 'number', value: numbers[0], label: (!isReal && context.labels[numbers[0]]) || undefined };
  }
  const isList = isReal && numbers.length > 0 && dims.includes(numbers.length);
  const aligned = isList ? (alignLabels(context.labels, numbers.length) ?? (keys && { labels: keys })) : undefined;
  const points = !aligned && context.scene && findPoints(output, context.scene);
  if (points) return { kind: 'points', points };
  if (!isList) return { kind: 'numbers' };
  if (!aligned && isSound(output, context)) return { kind: 'sound' };
  if (!aligned && !looksLikeScores(output, context, isAlone)) {
    if (numbers.length <= 2 * FIRST_VALUES) return { kind: 'numbers' };
    return { kind: 'vector', length: Math.sqrt(sumOf(numbers.map((value) => value * value))) };
  }
  const ranked = topK(numbers, context.top ?? DEFAULT_TOP);
  if (ranked.length === 0) return { kind: 'numbers' };
  const top = ranked.map(({ index, score }) => ({ index, label: aligned?.labels[index] || undefined, score }));
  return { kind: 'classes', top, assumed: aligned?.assumed };
}

export function summarize(outputs: readonly Output[], context: Context): OutputSummary[] {
  const { scene, labels } = context;
  const isAlone = outputs.length === 1;
  const readings = new Map<Output, Reading>();
  for (const output of outputs) {
    const reading = readPlanes(output, scene, labels, isAlone);
    if (reading) readings.set(output, reading);
  }
  const unread = outputs.filter((output) => !readings.has(output));
  const detections = scene && findDetections(unread, scene.input);
  if (detections) {
    const [boxes, ...rest] = detections.outputs;
    readings.set(boxes, { kind: 'boxes', ...chooseBoxes(detections, scene, context) });
    for (const output of rest) readings.set(output, { kind: 'part of the boxes' });
  }
  return outputs.map((output) => {
    const { port, position, tensor, dims, numbers } = output;
    const shown = numbers.length <= 2 * FIRST_VALUES ? numbers : numbers.subarray(0, FIRST_VALUES);
    const values = { first: [...shown], ...rangeOf(numbers) };
    const reading = readings.get(output) ?? readList(output, context, isAlone);
    return { name: port.name, type: tensor.type, dims, ...reading, values, numbers, position, tensor };
  });
}

/** Whether any of the labels could be shown. */
export function usesLabels(summary: OutputSummary): boolean {
  if (summary.kind === 'number') return summary.label !== undefined;
  if (summary.kind === 'classes') return summary.top.some(({ label }) => label);
  if (summary.kind === 'segments') return summary.segments.some(({ label }) => label);
  return summary.kind === 'boxes' && (summary.boxes.length === 0 || summary.boxes.some(({ label }) => label));
}
