import { LanewiseError } from '../errors.js';
import { type Ranked, topK } from '../top-k.js';
import type { GenerateOptions } from './options.js';

/** Numbers in [0, 1): a counter, scrambled as MurmurHash3 finishes a hash. */
function seededRandom(seed: number): () => number {
  const scramble = (word: number): number => {
    const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
    return (twice ^ (twice >>> 16)) >>> 0;
  };
  let counter = scramble(seed ^ scramble(Math.floor(seed / 2 ** 32)));
  return () => scramble((counter = (counter + 0x9e3779b9) | 0)) / 2 ** 32;
}

function likeliest(logits: Float32Array): number {
  let best = -1;
  let largest = -Infinity;
  for (let id = 0; id < logits.length; id++) {
    if (logits[id] > largest) largest = logits[(best = id)];
  }
  if (best >= 0) return best;
  throw new LanewiseError(
    'INVALID_VALUE',
    'the model gave no token a score: every logit is NaN or -Infinity. Check its inputs and its weights.',
  );
}

/** Picks each token from the model's logits. */
export class Sampler {
  readonly #options: GenerateOptions;
  readonly #temperature: number;
  readonly #random: () => number;

  constructor(options: GenerateOptions) {
    this.#options = options;
    this.#temperature = options.temperature ?? (options.topK || options.topP ? 1 : 0);
    this.#random = options.seed === undefined ? Math.random : seededRandom(options.seed);
  }

  /** Overwrites `logits`. */
  pick(logits: Float32Array, seen: Iterable<number>): number {
    const { repetitionPenalty: penalty = 1 } = this.#options;
    if (penalty !== 1) for (const id of seen) logits[id] *= logits[id] > 0 ? 1 / penalty : penalty;
    const best = likeliest(logits);
    const largest = logits[best];
    if (this.#temperature === 0 || largest === Infinity) return best;

    const candidates = this.#shortlist(logits, largest);
    let left = this.#random() * candidates.reduce((sum, { score }) => sum + score, 0);
    return candidates.find(({ score }) => (left -= score) < 0)?.index ?? best;
  }

  /** The tokens that may be drawn, with their weights. */
  #shortlist(logits: Float32Array, largest: number): Ranked[] {
    const { topK: count = logits.length, topP: share = 1 } = this.#options;
    const weigh = (logit: number): number => Math.exp((logit - largest) / this.#temperature) || 0;
    let candidates: Ranked[] = [];
    let total = 0;
    if (count < logits.length) {
      candidates = topK(logits, count);
      for (const candidate of candidates) total += candidate.score = weigh(candidate.score);
    } else {
      // Those below this weight cannot add up to what `topP` leaves out, so they need not be sorted.
      const negligible = (1 - share) / logits.length;
      for (let index = 0; index < logits.length; index++) {
        const score = weigh(logits[index]);
        total += score;
        if (score > negligible) candidates.push({ index, score });
      }
    }
    if (share === 1) return candidates;
    let missing = share * total;
    candidates.sort((a, b) => b.score - a.score);
    return candidates.slice(0, candidates.findIndex(({ score }) => (missing -= score) <= 0) + 1 || undefined);
  }
}
