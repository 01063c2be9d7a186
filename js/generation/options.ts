import { abortSignal, positiveNumber, type Rule, rule } from '../options.js';
import { Session } from '../session/session.js';
import type { Feeds } from '../session/types.js';
import { isPlainObject } from '../values.js';

export interface GenerateOptions {
  /** The most tokens to yield. By default 256. */
  maxTokens?: number | undefined;
  /** Tokens that end the answer. They are not yielded, and do not join the conversation. */
  stop?: readonly (number | bigint)[] | undefined;
  /** By default 0, which takes the likeliest token; or 1 if `topK` or `topP` is given. */
  temperature?: number | undefined;
  /** Draws from this many of the likeliest tokens. */
  topK?: number | undefined;
  /** Draws from the fewest tokens whose probabilities add up to this. */
  topP?: number | undefined;
  /** Above 1, makes the tokens that the conversation already has less likely. */
  repetitionPenalty?: number | undefined;
  /** Makes the draws repeatable. */
  seed?: number | undefined;
  signal?: AbortSignal | undefined;
  /** The encoder of a model such as Whisper or T5. It runs once, on `inputs`, and begins a new conversation. */
  encoder?: Session | undefined;
  /** The encoder's inputs, and any of the decoder's that `generate` cannot build. */
  inputs?: Feeds | undefined;
}

const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && Number(value) >= 0;
const isNumber = (value: unknown): value is number => Number.isFinite(value);

export const GENERATE_RULES: Record<keyof GenerateOptions, Rule> = {
  maxTokens: rule('a whole number from 0, or Infinity', (value) => isCount(value) || value === Infinity),
  stop: rule(
    'an array of token ids',
    (value) => Array.isArray(value) && value.every((id) => isCount(typeof id === 'bigint' ? Number(id) : id)),
  ),
  temperature: rule('a number from 0', (value) => isNumber(value) && value >= 0),
  topK: rule('a positive integer', (value) => isCount(value) && value !== 0),
  topP: rule('a number above 0 and up to 1', (value) => isNumber(value) && value > 0 && value <= 1),
  repetitionPenalty: rule(positiveNumber[0], (value) => isNumber(value) && value > 0),
  seed: rule('an integer', Number.isSafeInteger),
  signal: abortSignal,
  encoder: rule('a Session', (value) => value instanceof Session),
  inputs: rule('an object of tensors by name', isPlainObject),
};
