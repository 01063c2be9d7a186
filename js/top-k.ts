import { arrayClassOf } from './element-types.js';
import { LanewiseError } from './errors.js';
import { fromHalf } from './float16.js';

export interface Ranked {
  index: number;
  score: number;
}

type Scores = ArrayLike<number | bigint>;

/** The `k` largest elements of a tensor or array, largest first. Of equals the earlier wins; NaN is left out. */
export function topK(scores: Scores | { readonly data: Scores; readonly type?: string }, k: number): Ranked[] {
  const data = typeof scores === 'object' && scores && 'data' in scores ? scores.data : scores;
  if (typeof data !== 'object' || typeof data?.length !== 'number') {
    throw new LanewiseError('INVALID_ARGUMENT', 'topK takes a tensor or an array of numbers.');
  }
  if (!Number.isInteger(k) || k < 0) {
    throw new LanewiseError('INVALID_ARGUMENT', `topK's k must be an integer that is not negative, not ${k}.`);
  }
  const isBits = 'type' in scores && scores.type === 'float16' && arrayClassOf(data) === 'Uint16Array';
  const read = isBits ? fromHalf : Number;
  const best: Ranked[] = [];
  const trim = (): void => void best.sort((a, b) => b.score - a.score || a.index - b.index).splice(k);
  let floor: number | undefined;
  for (let index = 0; index < data.length && k > 0; index++) {
    const score = read(Number(data[index]));
    if (floor === undefined ? Number.isNaN(score) : !(score > floor)) continue;
    if (best.push({ index, score }) === 2 * k) {
      trim();
      floor = best[k - 1].score;
    }
  }
  trim();
  return best;
}
