import { rangeOf } from '../elements.js';
import type { Scene } from '../inputs/picture.js';
import { trimDims, type Output } from './output.js';

/** In the picture's pixels. */
export interface Point {
  x: number;
  y: number;
}

const FEWEST_POINTS = 15;
const LEAST_SCORE = 0.3;

/** A point may lie a little beyond the edge. */
const isNearInput = (share: number): boolean => share > -0.25 && share < 1.25;

/** Landmarks in threes: MoveNet's y, x and score from 0 to 1, or MediaPipe's x, y and depth in the input's pixels. */
export function findPoints({ dims, numbers, isReal }: Output, { region, input }: Scene): Point[] | undefined {
  const shape = trimDims(dims, 1);
  const isRows = shape.length === 2 && shape[1] === 3;
  const count = numbers.length / 3;
  if (!isReal || !Number.isInteger(count) || count < FEWEST_POINTS || (!isRows && shape.length > 1)) return undefined;
  const triples = Array.from({ length: count }, (_, at) => numbers.subarray(3 * at, 3 * at + 3));
  const place = (x: number, y: number): Point => ({ x: region.x + x * region.width, y: region.y + y * region.height });
  if (isRows && numbers.every(isNearInput)) {
    return triples.filter(([, , score]) => score >= LEAST_SCORE).map(([y, x]) => place(x, y));
  }
  const shares = triples.map(([x, y]) => [x / input.width, y / input.height]);
  const liesOnInput = shares.flat().every(isNearInput) && Math.abs(rangeOf(shares.flat()).mean - 0.5) < 0.25;
  return liesOnInput ? shares.map(([x, y]) => place(x, y)) : undefined;
}
