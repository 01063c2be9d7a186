import { Tokenizer } from '@huggingface/tokenizers';
import { Tensor, topK, type Session } from 'lanewise';

import type { TextCodec } from '../examples/model-files.js';
import { formatBytes, formatTime, plural } from '../js/workbench/format.js';
import { byId, drawBars, Status } from './dom.js';
import { ModelSlot } from './model-slot.js';

const REPOSITORY = 'https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/';
const MAX_TOKENS = 256;
const MAX_MATCHES = 10;

const Codec = Tokenizer as new (definition: object, settings: object) => TextCodec;

const status = new Status('search-status');
const download = byId<HTMLProgressElement>('download');
const model = new ModelSlot(new URL('onnx/model_quantized.onnx', REPOSITORY), {
  onProgress({ loaded, total }) {
    Object.assign(download, { hidden: false, max: total ?? loaded, value: loaded });
    status.show(`Downloading the model: ${formatBytes(loaded)}`);
  },
});
let tokenizer: TextCodec | undefined;
let cache = { session: undefined as Session | undefined, embeddings: new Map<string, Float32Array>() };

async function fetchJson(name: string): Promise<object> {
  const response = await fetch(REPOSITORY + name).catch(() => undefined);
  if (!response?.ok)
    throw new Error(`Could not download ${REPOSITORY}${name}. Check the connection, and search again.`);
  return (await response.json()) as object;
}

/** The mean of the tokens' vectors, at unit length. */
async function embed(session: Session, tokens: number[]): Promise<Float32Array> {
  const ids = tokens.length > MAX_TOKENS ? [...tokens.slice(0, MAX_TOKENS - 1), ...tokens.slice(-1)] : tokens;
  const row = (values: number[]): Tensor => new Tensor('int64', values, [1, ids.length]);
  const feeds = { input_ids: row(ids), attention_mask: row(ids.map(() => 1)), token_type_ids: row(ids.map(() => 0)) };
  const { data, dims } = (await session.run(feeds)).last_hidden_state;
  const sum = new Float32Array(dims[2]);
  (data as Float32Array).forEach((value, index) => (sum[index % sum.length] += value));
  const length = Math.hypot(...sum);
  return sum.map((value) => value / length);
}

async function search(): Promise<void> {
  const query = byId<HTMLInputElement>('query').value.trim();
  const lines = byId<HTMLTextAreaElement>('sentences').value.split('\n');
  const sentences = [...new Set(lines.map((line) => line.trim()).filter(Boolean))];

  status.show('Loading the model...');
  tokenizer ??= new Codec(...(await Promise.all([fetchJson('tokenizer.json'), fetchJson('tokenizer_config.json')])));
  const session = await model.session().finally(() => (download.hidden = true));
  if (cache.session !== session) cache = { session, embeddings: new Map() };

  const start = performance.now();
  const vectors: Float32Array[] = [];
  for (const text of [query, ...sentences]) {
    status.show(`Reading sentence ${vectors.length} of ${sentences.length}...`);
    const vector = cache.embeddings.get(text) ?? (await embed(session, tokenizer.encode(text).ids));
    cache.embeddings.set(text, vector);
    vectors.push(vector);
  }
  const [wanted, ...candidates] = vectors;
  const scores = candidates.map((vector) => vector.reduce((sum, value, index) => sum + value * wanted[index], 0));
  const bars = topK(scores, MAX_MATCHES).map(({ index, score }, rank) => ({
    label: sentences[index],
    share: score,
    value: score.toFixed(2),
    strong: rank === 0,
  }));
  drawBars(byId('matches'), bars);
  status.show(`Searched ${plural(sentences.length, 'sentence')} in ${formatTime(performance.now() - start)}.`);
}

export function setUpSearch(): void {
  byId('search-form').addEventListener('submit', (event) => {
    event.preventDefault();
    status.run(search);
  });
}
