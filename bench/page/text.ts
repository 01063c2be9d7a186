// Inputs for models of text.
import type { BenchModel } from '../models.js';
import type { Contestant, Feeds } from '../../js/workbench/race/peers.js';

type Cache = NonNullable<BenchModel['cache']>;
type Input = Feeds[number][1];

/** A text starts again after this many tokens. */
const TEXT_LENGTH = 64;

/** An unpadded text of arbitrary words. */
export function tokenInput(name: string, dims: number[], start = 0): Input {
  const element = (index: number): number =>
    name === 'input_ids' ? 1000 + (((start + index) * 7919) % 20_000) : Number(name === 'attention_mask');
  const data = BigInt64Array.from({ length: dims[0] * dims[1] }, (_, index) => BigInt(element(index)));
  return { type: 'int64', dims, data };
}

/** The output that each input of the key/value cache takes. */
export function cacheNames({ layers }: Cache): Record<string, string> {
  const names = Array.from(
    { length: 2 * layers },
    (_, index) => `${String(index >> 1)}.${index & 1 ? 'value' : 'key'}`,
  );
  return Object.fromEntries(names.map((name) => [`past_key_values.${name}`, `present.${name}`]));
}

/** Makes each run add one token to a text. A model that keeps its own cache has a `reset`; any other is handed it. */
export function generating(model: Contestant, cache: Cache, reset?: () => void): Contestant {
  const handedBack = reset ? [] : Object.entries(cacheNames(cache));
  const empty: Input = { type: 'float32', dims: [1, cache.heads, 0, cache.size], data: new Float32Array() };
  let outputs: Partial<Record<string, Input>> = {};
  let position = 0;
  return {
    async run() {
      if (position === 0) reset?.();
      outputs = (await model.run([
        ['input_ids', tokenInput('input_ids', [1, 1], position)],
        ['attention_mask', tokenInput('attention_mask', [1, position + 1])],
        ...handedBack.map(([input, output]): Feeds[number] => [input, (position > 0 && outputs[output]) || empty]),
      ])) as typeof outputs;
      position = (position + 1) % TEXT_LENGTH;
    },
    dispose: () => model.dispose(),
  };
}
