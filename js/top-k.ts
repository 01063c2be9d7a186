import { LanewiseError } from './errors.js';

export interface Ranked {
  index: number;
  score: number;
}

type Scores = ArrayLike<number | bigint>;

function fromHalf(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
}

/** The `k` largest elements of a tensor or array, largest first. Of equals the earlier wins; NaN is left out. */
export function topK(scores: Scores | { readonly data: Scores; readonly type?: string }, k: number): Ranked[] {
  const data = typeof scores === 'object' && scores && 'data' in scores ? scores.data : scores;
  if (typeof data !== 'object' || typeof data?.length !== 'number') {
    throw new LanewiseError('INVALID_ARGUMENT', 'topK takes a tensor or an array of numbers.');
  }
  if (!Number.isInteger(k) || k < 0) {
    throw new LanewiseError('INVALID_ARGUMENT', `topK's k must be an integer that is not negative, not ${k}.`);
  }
  const read = 'type' in scores && scores.type === 'float16' ? fromHalf : Number;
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
