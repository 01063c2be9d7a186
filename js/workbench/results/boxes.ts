import type { Region } from 'lanewise';

import { alignLabels, type Labels } from '../files/labels.js';
import type { Scene } from '../inputs/picture.js';
import type { Candidate, Corners, Detections } from './detectors.js';

/** In the picture's pixels. */
export interface Box extends Region {
  score: number;
  index?: number;
  label?: string;
}

const MAX_BOXES = 100;
/** Of two boxes of a class whose intersection over union is above this, the weaker is dropped. */
const MAX_OVERLAP = 0.45;

const areaOf = ([left, top, right, bottom]: Corners): number => Math.max(0, right - left) * Math.max(0, bottom - top);

function overlapOf(a: Corners, b: Corners): number {
  const shared = areaOf(a.map((value, at) => Math[at < 2 ? 'max' : 'min'](value, b[at])) as Corners);
  return shared / (areaOf(a) + areaOf(b) - shared);
}

/** The objects that score at least `threshold`, the best first. */
export function chooseBoxes(
  { candidates, overlapping, classes }: Detections,
  { region, width, height }: Scene,
  labels: Labels,
  threshold: number,
): { boxes: Box[]; assumed?: string } {
  const kept: Candidate[] = [];
  for (const candidate of candidates.filter(({ score }) => score >= threshold).sort((a, b) => b.score - a.score)) {
    const repeats = ({ index, corners }: Candidate): boolean =>
      index === candidate.index && overlapOf(corners, candidate.corners) > MAX_OVERLAP;
    if (!(overlapping && kept.some(repeats)) && kept.push(candidate) === MAX_BOXES) break;
  }
  const aligned = classes === undefined ? { labels } : alignLabels(labels, classes);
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
