import type { RunRequest, TokenLimits } from './engine.js';
import type { Feeds, Outputs } from './types.js';

/** What `generate` remembers between calls: every prompt that has been answered, and every token that was yielded. */
export class Conversation {
  /** The tokens that the cache holds. */
  length = 0;
  /** The last token that was yielded, until the model has read it. */
  unread: number[] = [];
  seen = new Set<number>();
  /** What every step is given besides its tokens, such as an encoder's output. */
  inputs: Feeds = {};
  /** Names the state that goes with `length`, for the run option of that name. */
  checkpoint = 1;
  /** The runs that have moved the state on behind its back. */
  directRuns = 0;
  /** The call that may add to it. */
  speaker: object | undefined;

  copy(): Conversation {
    return Object.assign(new Conversation(), this, { seen: new Set(this.seen), speaker: undefined });
  }
}

/** What `generate` needs of a session beyond its public members. */
export interface Decoder {
  /** Undefined for a session that carries no state. */
  readonly limits: TokenLimits | undefined;
  conversation: Conversation;
  run(feeds: Feeds, request: RunRequest): Promise<Outputs>;
}

export const decoders = new WeakMap<object, Decoder>();
