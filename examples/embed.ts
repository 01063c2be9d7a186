// Ranks sentences by their likeness to the first, with all-MiniLM-L6-v2.
//   npx tsx examples/embed.ts [SENTENCE...]
import { Session, Tensor } from 'lanewise';

import { command } from './command.js';
import { hubFiles, loadTokenizer } from './model-files.js';

export const miniLm = hubFiles('Xenova/all-MiniLM-L6-v2');

const SAMPLE = ['How do I bake bread?', 'Knead the dough and let it rise before it goes in the oven.', 'Rain is due.'];

/** One batch, padded to the longest sentence. */
export async function encodeBatch(sentences: string[]): Promise<Record<string, Tensor>> {
  const tokenizer = await loadTokenizer(miniLm);
  const rows = sentences.map((sentence) => tokenizer.encode(sentence).ids);
  const length = Math.max(...rows.map((ids) => ids.length));
  const padded = (pick: (id: number) => number): Tensor => {
    const elements = rows.flatMap((ids) => [...ids.map(pick), ...Array<number>(length - ids.length).fill(0)]);
    return new Tensor('int64', elements, [rows.length, length]);
  };
  return { input_ids: padded((id) => id), attention_mask: padded(() => 1), token_type_ids: padded(() => 0) };
}

/** For each sentence, the mean of its tokens' vectors, scaled to length 1. */
export function pool(tokens: Pick<Tensor, 'data' | 'dims'>, mask: Tensor): number[][] {
  const [count, length, width] = tokens.dims;
  return Array.from({ length: count }, (_, row) => {
    const sum = Array<number>(width).fill(0);
    for (let token = row * length; token < (row + 1) * length && mask.data[token]; token++) {
      for (let i = 0; i < width; i++) sum[i] += Number(tokens.data[token * width + i]);
    }
    const norm = Math.hypot(...sum);
    return sum.map((value) => value / norm);
  });
}

export const likeness = (a: number[], b: number[]): number => a.reduce((sum, value, i) => sum + value * b[i], 0);

await command(import.meta.url, async (args) => {
  const sentences = args.length > 0 ? args : SAMPLE;
  const session = await Session.load(await miniLm('onnx/model_quantized.onnx'));
  const feeds = await encodeBatch(sentences);
  const vectors = pool((await session.run(feeds)).last_hidden_state, feeds.attention_mask);
  session.dispose();
  const ranked = sentences.map((sentence, i) => ({ sentence, score: likeness(vectors[0], vectors[i]) }));
  for (const { sentence, score } of ranked.sort((a, b) => b.score - a.score)) console.log(score.toFixed(3), sentence);
});
