import { LanewiseError, readingError, show } from '../errors.js';
import { bitsOf, fromHalf } from '../float16.js';
import { readOptions } from '../options.js';
import { type Conversation, type Decoder, decoders } from '../session/conversation.js';
import type { Session } from '../session/session.js';
import type { Feeds, Outputs } from '../session/types.js';
import { isTensorLike, type TensorLike } from '../tensor.js';
import { DecoderInputs, encode, ENCODER_OUTPUT, findPort } from './decoder-inputs.js';
import { GENERATE_RULES, type GenerateOptions } from './options.js';
import { Sampler } from './sampler.js';

const DEFAULT_MAX_TOKENS = 256;

export type Prompt = ArrayLike<number | bigint> | TensorLike;

function readPrompt(prompt: Prompt, vocabulary: number): number[] {
  let given: unknown[];
  try {
    const ids: unknown =
      isTensorLike(prompt) && prompt.dims.slice(0, -1).every((dim) => dim === 1) ? prompt.data : prompt;
    if (!Array.isArray(ids) && !ArrayBuffer.isView(ids)) {
      const message = `the prompt must be one list of token ids, but got ${show(ids)}. Encode text with the model's tokenizer.`;
      throw new LanewiseError('INVALID_ARGUMENT', message);
    }
    given = Array.from(ids as unknown[]);
  } catch (cause) {
    throw readingError('the prompt', cause);
  }
  return given.map((token, index) => {
    const id = typeof token === 'number' || typeof token === 'bigint' ? Number(token) : NaN;
    if (Number.isSafeInteger(id) && id >= 0 && id < (vocabulary || Infinity)) return id;
    const range = vocabulary ? `the ids 0 to ${vocabulary - 1}` : 'whole numbers from 0';
    throw new LanewiseError(
      'INVALID_VALUE',
      `token ${index} of the prompt is ${show(token)}, but the model's vocabulary has ${range}. Use the model's own tokenizer.`,
    );
  });
}

/** One call's turn in a conversation, which changes only when a token is about to be yielded. */
class Turn {
  readonly #decoder: Decoder;
  readonly #conversation: Conversation;
  readonly #inputs: DecoderInputs;
  readonly #given: Feeds;
  readonly #signal: AbortSignal;

  constructor(decoder: Decoder, inputs: DecoderInputs, given: Feeds, signal: AbortSignal | undefined) {
    this.#decoder = decoder;
    this.#conversation = decoder.conversation;
    this.#conversation.speaker = this;
    this.#inputs = inputs;
    this.#given = { ...this.#conversation.inputs, ...given };
    // A run that has a signal lets the page paint.
    this.#signal = signal ?? new AbortController().signal;
  }

  /** Has the model read `tokens`, and returns its outputs for the last. A later call undoes it, unless it is kept. */
  async read(tokens: readonly number[]): Promise<Outputs> {
    this.#checkTurn();
    const { length, checkpoint } = this.#conversation;
    const positions = this.#decoder.limits?.positions;
    if (positions && length + tokens.length > positions) {
      throw new LanewiseError(
        'LIMIT_EXCEEDED',
        `the conversation has ${length + tokens.length} tokens, but the model has only ${positions} positions. ` +
          'Call session.reset(), and begin again with a shorter prompt.',
      );
    }
    for (let done = 0; ;) {
      const piece = tokens.slice(done, done + this.#inputs.pieceSize(length + done));
      const request = {
        signal: this.#signal,
        outputs: ['logits'],
        lastLogits: true,
        checkpoint: done === 0 ? checkpoint : 0,
      };
      const outputs = await this.#decoder.run(this.#inputs.build(piece, length + done, this.#given), request);
      this.#checkTurn();
      if ((done += piece.length) === tokens.length) return outputs;
    }
  }

  *seenWith(tokens: readonly number[]): Iterable<number> {
    yield* this.#conversation.seen;
    for (const token of new Set(tokens)) if (!this.#conversation.seen.has(token)) yield token;
  }

  keep(read: readonly number[], unread: number[]): void {
    this.#checkTurn();
    const conversation = this.#conversation;
    for (const token of read) conversation.seen.add(token);
    conversation.length += read.length;
    conversation.unread = unread;
    conversation.inputs = this.#given;
    conversation.checkpoint++;
  }

  #checkTurn(): void {
    if (this.#conversation.directRuns > 0) {
      throw new LanewiseError(
        'INVALID_ARGUMENT',
        'session.run has changed the cache, so generate cannot tell where the conversation stands. Call session.reset() first.',
      );
    }
    if (this.#decoder.conversation === this.#conversation && this.#conversation.speaker === this) return;
    throw new LanewiseError(
      'BUSY',
      'reset() or a later call of generate has taken over the session. For two conversations at once, use session.fork().',
    );
  }
}

/**
 * Continues a session's conversation with `prompt`, and yields the ids of the tokens that the model answers with.
 * Load the session with `state: 'auto'`. After an abort or a failure, the conversation ends with the last token that
 * was yielded.
 */
export async function* generate(session: Session, prompt: Prompt, options?: GenerateOptions): AsyncGenerator<number> {
  const decoder = decoders.get(session);
  if (!decoder?.limits) {
    const problem = decoder ? 'this one carries no key/value cache' : `got ${show(session)}`;
    throw new LanewiseError(
      'INVALID_ARGUMENT',
      `generate takes a session from Session.load(model, { state: 'auto' }), but ${problem}.`,
    );
  }
  const checked = readOptions('generate', options, GENERATE_RULES);
  const { maxTokens = DEFAULT_MAX_TOKENS, signal, encoder, inputs = {} } = checked;
  const decoderInputs = new DecoderInputs(session.inputs);
  const logitsPort = findPort(session.outputs, 'logits');
  if (!logitsPort) {
    throw new LanewiseError(
      'INVALID_ARGUMENT',
      'generate needs a model with the output "logits". Export it with its language-modelling head.',
    );
  }
  const ids = readPrompt(prompt, decoder.limits.vocabulary);
  // The cache holds the keys of what was encoded before.
  const beginsAnew = !!encoder || ENCODER_OUTPUT in inputs;
  if (ids.length === 0 && (beginsAnew || decoder.conversation.unread.length === 0)) {
    throw new LanewiseError(
      'INVALID_ARGUMENT',
      'the prompt is empty, and there is no unfinished answer to continue. Give at least one token, such as the start token.',
    );
  }
  signal?.throwIfAborted();
  if (maxTokens === 0) return;
  const given = encoder ? await encode(encoder, session, inputs, signal) : inputs;
  if (beginsAnew) session.reset();

  const turn = new Turn(decoder, decoderInputs, given, signal);
  const sampler = new Sampler(checked);
  const stop = new Set(checked.stop?.map(Number));
  let tokens = decoder.conversation.unread.concat(ids);
  for (let count = 0; count < maxTokens; count++) {
    const { type, data, dims } = (await turn.read(tokens)).logits;
    const last = data.subarray(-dims[dims.length - 1]) as Float32Array;
    const logits = type === 'float16' ? Float32Array.from(bitsOf(last) as Uint16Array, fromHalf) : last;
    const token = sampler.pick(logits, turn.seenWith(tokens));
    turn.keep(tokens, stop.has(token) ? [] : [token]);
    if (stop.has(token)) return;
    tokens = [token];
    yield token;
  }
}
