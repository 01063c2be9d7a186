import type { ModelDescription, Region } from 'lanewise';

import { alignLabels, type Labels } from '../files/labels.js';
import type { Scene } from '../inputs/picture.js';
import type { Candidate, Corners, Detections } from './detectors.js';

/** In the picture's pixels. */
export interface Box extends Region {
  score: number;
  index?: number;
  label?: string;
}

export interface BoxOptions {
  labels: Labels;
  format?: ModelDescription['format'];
  /** The least score of a box. */
  threshold?: number;
}

export const DEFAULT_THRESHOLD = 0.5;

const MAX_BOXES = 100;
/** Of two boxes of a class whose intersection over union is above this, the weaker is dropped. */
const MAX_OVERLAP = 0.45;

const areaOf = ([left, top, right, bottom]: Corners): number => Math.max(0, right - left) * Math.max(0, bottom - top);

function overlapOf(a: Corners, b: Corners): number {
  const shared = areaOf(a.map((value, at) => Math[at < 2 ? 'max' : 'min'](value, b[at])) as Corners);
  return shared / (areaOf(a) + areaOf(b) - shared);
}

/** TFLite's detection operator counts from the first real class, but its files of labels often begin with the background. */
function namesOf({ classes }: Detections, { labels, format }: BoxOptions): ReturnType<typeof alignLabels> {
  if (classes !== undefined) return alignLabels(labels, classes);
  if (format !== 'tflite' || labels.length === 0 || !/^(\?+|_*background_*|)$/i.test(labels[0])) return { labels };
  return { labels: labels.slice(1), assumed: `assuming that the first label, "${labels[0]}", is no class.` };
}

/** The objects that score at least `threshold`, the best first. */
export function chooseBoxes(
  detections: Detections,
  { region, width, height }: Scene,
  options: BoxOptions,
): { boxes: Box[]; assumed?: string } {
  const [{ candidates, overlapping }, { threshold = DEFAULT_THRESHOLD }] = [detections, options];
  const kept: Candidate[] = [];
  for (const candidate of candidates.filter(({ score }) => score >= threshold).sort((a, b) => b.score - a.score)) {
    const repeats = ({ index, corners }: Candidate): boolean =>
      index === candidate.index && overlapOf(corners, candidate.corners) > MAX_OVERLAP;
    if (!(overlapping && kept.some(repeats)) && kept.push(candidate) === MAX_BOXES) break;
  }
  const aligned = namesOf(detections, options);
  const across = (share: number): number => Math.round(Math.min(Math.max(region.x + share * region.width, 0), width));
  const down = (share: number): number => Math.round(Math.min(Math.max(region.y + share * region.height, 0), height));
  const boxes = kept.map(({ corners: [left, top, right, bottom], score, index }) => ({
    x: across(left),
    y: down(top),
    width: across(right) - across(left),
    height: down(bottom) - down(top),
    score,
    index,
    label: aligned?.labels[index ?? 0] || undefined,
  }));
  return { boxes, assumed: aligned?.assumed };
}
