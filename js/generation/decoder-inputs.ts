import { LanewiseError } from '../errors.js';
import type { Session } from '../session/session.js';
import type { Feed, Feeds, Port } from '../session/types.js';
import { isTensorLike, Tensor } from '../tensor.js';

/** Enough rows for a product to run at full speed, and few enough that a long prompt takes little memory. */
const PIECE_TOKENS = 240;
export const ENCODER_OUTPUT = 'encoder_hidden_states';

export function findPort(ports: readonly Port[], name: string): Port | undefined {
  return ports.find((port) => port.name === name);
}

function ones({ type }: Port, length: number): Tensor {
  const data = type === 'int64' ? new BigInt64Array(length).fill(1n) : new Array<number>(length).fill(1);
  return new Tensor(type, data, [1, length]);
}

function tokenCount(feed: Feed): number {
  return isTensorLike(feed) ? feed.dims[1] : ((feed as ArrayLike<unknown> | null)?.length ?? 0);
}

/** Builds what a decoder takes for some tokens, by the names that exporters give its inputs. */
export class DecoderInputs {
  readonly #ports: readonly Port[];
  readonly #tokens: Port;

  constructor(ports: readonly Port[]) {
    const tokens = findPort(ports, 'decoder_input_ids') ?? findPort(ports, 'input_ids');
    if (!tokens) {
      throw new LanewiseError(
        'INVALID_ARGUMENT',
        'generate needs a model with the input "input_ids". Drive any other with session.run.',
      );
    }
    this.#ports = ports;
    this.#tokens = tokens;
  }

  /** How many tokens one run may read after `past` others. */
  pieceSize(past: number): number {
    if (this.#tokens.dims[1] === 1) return 1;
    // The branch of a merged decoder that uses the cache may have no causal mask.
    if (findPort(this.#ports, 'use_cache_branch')) return past === 0 ? Infinity : 1;
    return PIECE_TOKENS;
  }

  build(tokens: readonly number[], past: number, given: Feeds): Feeds {
    const feeds: Record<string, Feed> = {};
    const positions = tokens.map((_, index) => past + index);
    for (const port of this.#ports) {
      const { name, type, dims } = port;
      const list = (elements: readonly number[]): Tensor =>
        new Tensor(type, elements, dims.length === 2 ? [1, elements.length] : undefined);
      if (port === this.#tokens) feeds[name] = list(tokens);
      else if (/^(decoder_)?attention_mask$/.test(name)) feeds[name] = ones(port, past + tokens.length);
      else if (name === 'position_ids' || name === 'cache_position') feeds[name] = list(positions);
      else if (name === 'use_cache_branch') feeds[name] = list([Number(past > 0)]);
      else if (name.endsWith('logits_to_keep')) feeds[name] = list([1]);
      else if (name === 'encoder_attention_mask') {
        feeds[name] = given[name] ?? ones(port, tokenCount(given[ENCODER_OUTPUT]));
      }
    }
    return { ...given, ...feeds };
  }
}

/** Runs an encoder on those of `inputs` that are its own, and returns the others with what it adds to them. */
export async function encode(
  encoder: Session,
  decoder: Session,
  inputs: Feeds,
  signal: AbortSignal | undefined,
): Promise<Feeds> {
  const own: Record<string, Feed> = {};
  const others: Record<string, Feed> = {};
  for (const [name, feed] of Object.entries(inputs)) {
    (findPort(encoder.inputs, name) || !findPort(decoder.inputs, name) ? own : others)[name] = feed;
  }
  const mask = findPort(encoder.inputs, 'attention_mask');
  if (mask) own.attention_mask ??= ones(mask, tokenCount(own.input_ids));
  if (mask && findPort(decoder.inputs, 'encoder_attention_mask')) others.encoder_attention_mask ??= own.attention_mask;
  const outputs = await encoder.run(own, { signal });
  for (const { name } of decoder.inputs) if (Object.hasOwn(outputs, name)) others[name] = outputs[name];
  others[ENCODER_OUTPUT] ??= outputs[encoder.outputs[0].name];
  return others;
}
