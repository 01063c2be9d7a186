// Small language models in the forms that exporters write. Each has two heads of eight, and random weights.
import { Tensor } from 'lanewise';

import { graph, ints, makeModel, node, noise, port, scalar } from '../onnx/make-model.js';
import { loadOracle } from '../onnx/oracle-session.js';

export const VOCABULARY = 50;
export const POSITIONS = 700;
const WIDTH = 16;

const weights = {
  words: noise([VOCABULARY, WIDTH]),
  places: noise([POSITIONS, WIDTH]),
  wq: noise([WIDTH, WIDTH]),
  wk: noise([WIDTH, WIDTH]),
  wv: noise([WIDTH, WIDTH]),
  head: noise([WIDTH, VOCABULARY]),
  split: ints(0, 0, 2, 8),
  merge: ints(0, 0, WIDTH),
  zero: scalar('int64', 0),
  one: scalar('int64', 1),
  two: scalar('int64', 2),
  first: ints(0),
  second: ints(1),
  open: scalar('float32', 0),
  hidden: scalar('float32', -60_000),
};

const ids = port('input_ids', 'int64', ['batch', 'tokens']);
const logits = port('logits', 'float32', ['batch', 'tokens', VOCABULARY]);
const cache = (prefix: string, length: string, type: 'float32' | 'float16' = 'float32') =>
  ['key', 'value'].map((part) => port(`${prefix}.${part}`, type, ['batch_size', 2, length, 8]));

const heads = (from: string, matrix: string, to: string) => [
  node('MatMul', `${from}, ${matrix}`, `${to}1`),
  node('Reshape', `${to}1, split`, `${to}2`),
  node('Transpose', `${to}2`, to, { perm: [0, 2, 1, 3] }),
];

const attend = (query: string, key: string, value: string, mask: string, to: string) => [
  node('Transpose', key, `${to}0`, { perm: [0, 1, 3, 2] }),
  node('MatMul', `${query}, ${to}0`, `${to}1`),
  node('Add', `${to}1, ${mask}`, `${to}2`),
  node('Softmax', `${to}2`, `${to}3`),
  node('MatMul', `${to}3, ${value}`, `${to}4`),
  node('Transpose', `${to}4`, `${to}5`, { perm: [0, 2, 1, 3] }),
  node('Reshape', `${to}5, merge`, to),
];

/** Positions are a slice of their table, as in Whisper. */
const embed = (past: string) => [
  node('Shape', 'input_ids', 'idDims'),
  node('Gather', 'idDims, one', 'count'),
  node('Add', `${past}, count`, 'total'),
  node('Unsqueeze', `${past}, first`, 'from'),
  node('Unsqueeze', 'total, first', 'to'),
  node('Slice', 'places, from, to, first', 'place'),
  node('Gather', 'words, input_ids', 'word'),
  node('Add', 'word, place', 'x'),
  node('Range', `${past}, total, one`, 'rows'),
  node('Unsqueeze', 'rows, second', 'column'),
  node('Range', 'zero, total, one', 'keys'),
  node('Greater', 'keys, column', 'isLater'),
  node('CastLike', 'isLater, hidden', 'later'),
  node('Mul', 'later, hidden', 'mask'),
  ...heads('x', 'wq', 'q'),
  ...heads('x', 'wk', 'k'),
  ...heads('x', 'wv', 'v'),
];

const continued = (past: string, present: string) => [
  node('Shape', `${past}.key`, 'pastDims'),
  node('Gather', 'pastDims, two', 'past'),
  ...embed('past'),
  node('Concat', `${past}.key, k`, `${present}.key`, { axis: -2 }),
  node('Concat', `${past}.value, v`, `${present}.value`, { axis: -2 }),
  ...attend('q', `${present}.key`, `${present}.value`, 'mask', 'mixed'),
];

const finish = (mixed: string, to = 'logits') => [node('Add', `x, ${mixed}`, 'y'), node('MatMul', 'y, head', to)];

export const concatDecoder = makeModel({
  nodes: [...continued('past_key_values.0', 'present.0'), ...finish('mixed')],
  inputs: [ids, ...cache('past_key_values.0', 'past')],
  outputs: [logits, ...cache('present.0', 'total')],
  weights,
});

export const halfDecoder = makeModel({
  nodes: [
    ...continued('past_key_values.0', 'present.0'),
    node('Add', 'x, mixed', 'y'),
    node('MatMul', 'y, head', 'logits'),
  ],
  inputs: [ids, ...cache('past_key_values.0', 'past', 'float16')],
  outputs: [port('logits', 'float16', ['batch', 'tokens', VOCABULARY]), ...cache('present.0', 'total', 'float16')],
  weights: Object.fromEntries(
    Object.entries(weights).map(([name, { type, data, dims }]) => [
      name,
      new Tensor(type === 'float32' ? 'float16' : type, Array.from(data as Float32Array), dims),
    ]),
  ),
});

export const groupedDecoder = makeModel({
  nodes: [
    node('Gather', 'words, input_ids', 'x'),
    ...['q', 'k', 'v'].map((name) => node('MatMul', `x, ${name}Weights`, name)),
    node('ReduceSum', 'attention_mask, second', 'seen', { keepdims: 0 }),
    node('Sub', 'seen, one', 'last'),
    node('Cast', 'last', 'last32', { to: 6 }),
    node('Shape', 'attention_mask', 'maskDims'),
    node('Gather', 'maskDims, one', 'total'),
    node('Cast', 'total', 'total32', { to: 6 }),
    node(
      'com.microsoft.GroupQueryAttention',
      'q, k, v, past_0.key, past_0.value, last32, total32, cos, sin',
      'mixed, present_0.key, present_0.value',
      { num_heads: 4, kv_num_heads: 2, do_rotary: 1 },
    ),
    node('MatMul', 'mixed, narrow', 'narrowed'),
    ...finish('narrowed'),
  ],
  inputs: [
    ids,
    port('attention_mask', 'int64', ['batch', 'total']),
    ...['key', 'value'].map((part) => port(`past_0.${part}`, 'float32', ['batch', 2, 'past', 16])),
  ],
  outputs: [logits, ...['key', 'value'].map((part) => port(`present_0.${part}`, 'float32', ['batch', 2, 'total', 16]))],
  weights: {
    ...weights,
    qWeights: noise([WIDTH, 64]),
    kWeights: noise([WIDTH, 32]),
    vWeights: noise([WIDTH, 32]),
    narrow: noise([64, WIDTH]),
    cos: noise([POSITIONS, 8]),
    sin: noise([POSITIONS, 8]),
  },
});

export const encoder = makeModel({
  nodes: [node('Tanh', 'input_features', 'last_hidden_state')],
  inputs: [port('input_features', 'float32', ['batch', 'frames', WIDTH])],
  outputs: [port('last_hidden_state', 'float32', ['batch', 'frames', WIDTH])],
});

const cross = (keys: string) => [
  ...attend('q', `${keys}.key`, `${keys}.value`, 'open', 'heard'),
  node('Add', 'mixed, heard', 'both'),
  ...finish('both', 'scores'),
];

/** Its first step takes one branch of an If, and the later ones the other, which gives no keys for the encoder. */
export const mergedDecoder = makeModel({
  nodes: [
    node(
      'If',
      'use_cache_branch',
      'logits, present.0.decoder.key, present.0.decoder.value, present.0.encoder.key, present.0.encoder.value',
      {
        then_branch: {
          g: graph({
            nodes: [
              ...continued('past_key_values.0.decoder', 'grown'),
              ...cross('past_key_values.0.encoder'),
              node('Identity', 'nothing', 'noKey'),
              node('Identity', 'nothing', 'noValue'),
            ],
            outputs: ['scores', 'grown.key', 'grown.value', 'noKey', 'noValue'].map((name) => port(name, 'float32')),
          }),
        },
        else_branch: {
          g: graph({
            nodes: [
              ...embed('zero'),
              ...attend('q', 'k', 'v', 'mask', 'mixed'),
              ...heads('encoder_hidden_states', 'wv', 'source.key'),
              ...heads('encoder_hidden_states', 'wk', 'source.value'),
              ...cross('source'),
            ],
            outputs: ['scores', 'k', 'v', 'source.key', 'source.value'].map((name) => port(name, 'float32')),
          }),
        },
      },
    ),
  ],
  inputs: [
    ids,
    port('encoder_hidden_states', 'float32', ['batch', 'frames', WIDTH]),
    ...cache('past_key_values.0.decoder', 'past'),
    ...cache('past_key_values.0.encoder', 'frames'),
    port('use_cache_branch', 'bool', [1]),
  ],
  outputs: [logits, ...cache('present.0.decoder', 'total'), ...cache('present.0.encoder', 'frames')],
  weights: { ...weights, nothing: noise([0, 2, 1, 8]) },
});

/** The feeds that make a model read `tokens` from the start. */
export function firstFeeds(model: Uint8Array, tokens: number[], heard?: Tensor): Record<string, Tensor> {
  const empty = (size: number, ...prefixes: string[]) =>
    Object.fromEntries(
      prefixes.flatMap((prefix) =>
        ['key', 'value'].map((part) => [
          `${prefix}.${part}`,
          new Tensor(model === halfDecoder ? 'float16' : 'float32', [], [1, 2, 0, size]),
        ]),
      ),
    );
  const row = (values: number[]) => new Tensor('int64', values, [1, tokens.length]);
  const input_ids = row(tokens);
  if (model === groupedDecoder) return { input_ids, attention_mask: row(tokens.map(() => 1)), ...empty(16, 'past_0') };
  if (!heard) return { input_ids, ...empty(8, 'past_key_values.0') };
  return {
    input_ids,
    encoder_hidden_states: heard,
    use_cache_branch: new Tensor('bool', [false]),
    ...empty(8, 'past_key_values.0.decoder', 'past_key_values.0.encoder'),
  };
}

/** ONNX Runtime's logits for the token after `tokens`, with no cache. */
export async function oracleLogits(model: Uint8Array, tokens: number[], heard?: Tensor): Promise<number[]> {
  if (!oracles.has(model)) oracles.set(model, await loadOracle(model));
  const outputs = await oracles.get(model)!.run(firstFeeds(model, tokens, heard));
  return Array.from(outputs.logits.data.subarray(-VOCABULARY) as Float32Array);
}

const oracles = new Map<Uint8Array, Awaited<ReturnType<typeof loadOracle>>>();

export async function oracleTokens(model: Uint8Array, prompt: number[], count: number, heard?: Tensor) {
  const tokens = [...prompt];
  while (tokens.length < prompt.length + count) {
    const scores = await oracleLogits(model, tokens, heard);
    tokens.push(scores.indexOf(Math.max(...scores)));
  }
  return tokens.slice(prompt.length);
}
