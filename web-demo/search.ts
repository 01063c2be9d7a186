import { Tensor, topK, type Session } from 'lanewise';

import { decodeText } from '../js/workbench/files/text.js';
import { formatTime, plural } from '../js/workbench/format.js';
import { Repository } from './hub.js';
import { Activity, type Task } from './page/activity.js';
import { drawBars } from './page/charts.js';
import { byId } from './page/dom.js';
import { readFile } from './page/problems.js';

const MAX_TOKENS = 256;
const MAX_MATCHES = 6;

const repository = new Repository('Xenova/all-MiniLM-L6-v2');
const model = repository.model('onnx/model_quantized.onnx');
const activity = new Activity('search-activity', () => model.dispose());
const sentenceBox = byId<HTMLTextAreaElement>('sentences');
let cache = { session: undefined as Session | undefined, embeddings: new Map<string, Float32Array>() };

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

async function search(task: Task): Promise<void> {
  const query = byId<HTMLInputElement>('query').value.trim();
  const lines = sentenceBox.value.split('\n').map((line) => line.trim());
  const sentences = [...new Set(lines.filter(Boolean))];

  byId('matches').replaceChildren();
  task.show('Loading the model…');
  const tokenizer = await repository.tokenizer(task);
  const session = await model.session(task);
  if (cache.session !== session) cache = { session, embeddings: new Map() };

  const start = performance.now();
  const vectors: Float32Array[] = [];
  for (const text of [query, ...sentences]) {
    task.show(`Reading sentence ${vectors.length} of ${sentences.length}…`);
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
  task.show(`Searched ${plural(sentences.length, 'sentence')} in ${formatTime(performance.now() - start)}.`);
  drawBars(bars, byId('matches'));
}

export function searchFile(file: File): void {
  activity.start(async (task) => {
    sentenceBox.value = await readFile(file, decodeText);
    await search(task);
  });
}

export function setUpSearch(): void {
  byId('search-form').addEventListener('submit', (event) => {
    event.preventDefault();
    activity.start(search);
  });
}
