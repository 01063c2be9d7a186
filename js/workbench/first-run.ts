import type { Tensor } from 'lanewise';

import { formatDims, messageOf } from './format.js';
import { findWorkingSizes, mayBeOfSize, type Guess, type Sizes } from './inputs/sizes.js';
import { prepare, type Job, type Prepared } from './job.js';

export interface FirstRun extends Prepared {
  /** With the sizes that worked. */
  job: Job;
  tensors: Record<string, Tensor>;
  /** Milliseconds. */
  time: number;
  /** Where the guessed dims failed, and others took their place. */
  resized?: { because: string; sizes: Sizes };
}

const blame = (guesses: readonly Guess[]): string =>
  guesses
    .map(
      ({ input, dims }) =>
        `The model does not state the size of "${input.name}", and the guess ${formatDims(dims)} does not fit.`,
    )
    .join(' ');

/** A run failed on guessed dims, and on all the usual ones too. */
export class GuessError extends Error {
  constructor(guesses: readonly Guess[], cause: unknown) {
    super(`${blame(guesses)} No usual size fits either.`, { cause });
  }

  get detail(): string {
    return messageOf(this.cause);
  }
}

/** Runs a job from a clean state: all of it, or its first window or row. Dims that had to be guessed are mended. */
export async function runFirst(job: Job, signal?: AbortSignal): Promise<FirstRun> {
  async function attempt(tried: Job, prepared: Prepared): Promise<FirstRun> {
    job.session.reset();
    const start = performance.now();
    const tensors = await job.session.run(prepared.feeds, { signal });
    return { ...prepared, job: tried, tensors, time: performance.now() - start };
  }
  const guessed = await prepare(job);
  try {
    return await attempt(job, guessed);
  } catch (error) {
    if (guessed.guesses.length === 0 || !mayBeOfSize(error)) throw error;
    const found = await findWorkingSizes(guessed.guesses, async (sizes): Promise<FirstRun> => {
      const other = { ...job, sizes: new Map([...job.sizes, ...sizes]) };
      return { ...(await attempt(other, await prepare(other))), resized: { because: blame(guessed.guesses), sizes } };
    });
    if (!found) throw new GuessError(guessed.guesses, error);
    return found;
  }
}
