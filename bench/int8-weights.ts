// Measures what the simd option weights: 'int8' costs in accuracy, against the same model in floats.
//   npx tsx bench/int8-weights.ts
import { Session, Tensor, topK, type LoadOptions } from 'lanewise';

import { encodeBatch, likeness, miniLm, pool } from '../examples/embed.js';
import { exportedFiles, loadTokenizer } from '../examples/model-files.js';

const SENTENCES = [
  'The ferry leaves the harbour at six, unless the wind is too strong.',
  'Most passengers stay on deck and watch the coast disappear.',
  'Bread needs only flour, water, salt and a good deal of patience.',
  'The dough should double in size before it goes into the oven.',
  'A compiler turns source code into instructions that a processor can run.',
  'The program crashed because it read past the end of an array.',
  'Interest rates rose for the third time this year.',
  'Many families now spend half of their income on rent.',
  'The doctor told him to rest his knee for two weeks.',
  'Regular exercise lowers the risk of heart disease.',
  'Owls hunt at night, and find their prey mostly by sound.',
  'In autumn, thousands of geese fly south over the marshes.',
  'The orchestra played the last movement faster than usual.',
  'She learned the violin from her grandfather when she was seven.',
  'Light from the nearest star takes four years to reach us.',
  'The telescope was built on a mountain, far from any city.',
];

const INT8: LoadOptions = { backendOptions: { simd: { weights: 'int8' } } };

const megabytes = (session: Session): string => `${(session.memory().weights / 1e6).toFixed(0)} MB of weights`;

async function embed(file: string, options: LoadOptions): Promise<{ vectors: number[][]; size: string }> {
  const session = await Session.load(await miniLm(file), options);
  const feeds = await encodeBatch(SENTENCES);
  const vectors = pool((await session.run(feeds)).last_hidden_state, feeds.attention_mask);
  const size = megabytes(session);
  session.dispose();
  return { vectors, size };
}

async function compareEmbeddings(): Promise<void> {
  const exact = await embed('onnx/model.onnx', {});
  console.log(`all-MiniLM-L6-v2 in floats: ${exact.size}`);
  const variants = {
    "with weights: 'int8'": await embed('onnx/model.onnx', INT8),
    'as its published quantized file': await embed('onnx/model_quantized.onnx', {}),
  };
  for (const [name, { vectors, size }] of Object.entries(variants)) {
    const cosines = vectors.map((vector, i) => likeness(vector, exact.vectors[i]));
    console.log(`  ${name}: ${size}, lowest cosine with the float embedding ${Math.min(...cosines).toFixed(4)}`);
  }
}

/** Reads the text at once, and gives the likeliest token after each, and the perplexity. */
async function predict(path: string, ids: number[], options: LoadOptions): Promise<{ best: number[]; report: string }> {
  const session = await Session.load(path, options);
  const row = (values: number[]): Tensor => new Tensor('int64', values, [1, ids.length]);
  const given: Partial<Record<string, Tensor>> = {
    input_ids: row(ids),
    attention_mask: row(ids.map(() => 1)),
    position_ids: row(ids.map((_, i) => i)),
  };
  const emptyCache = (dims: readonly (number | string)[]): Tensor =>
    new Tensor('float32', [], [1, Number(dims[1]), 0, Number(dims[3])]);
  const feeds = session.inputs.map(({ name, dims }) => [name, given[name] ?? emptyCache(dims)] as const);
  const { logits } = await session.run(Object.fromEntries(feeds));
  const width = logits.dims[2];
  let surprise = 0;
  const best = ids.slice(1).map((next, i) => {
    const scores = logits.data.subarray(i * width, (i + 1) * width) as Float32Array;
    const [top] = topK(scores, 1);
    surprise +=
      Math.log(scores.reduce((sum, score) => sum + Math.exp(score - top.score), 0)) + top.score - scores[next];
    return top.index;
  });
  const report = `${megabytes(session)}, perplexity ${Math.exp(surprise / best.length).toFixed(1)}`;
  session.dispose();
  return { best, report };
}

async function compareLanguageModel(): Promise<void> {
  const files = exportedFiles('smollm2');
  const path = await files('model.onnx');
  const { ids } = (await loadTokenizer(files)).encode(SENTENCES.join(' '));
  const [exact, rounded] = [await predict(path, ids, {}), await predict(path, ids, INT8)];
  const agreed = rounded.best.filter((token, i) => token === exact.best[i]).length;
  console.log(`SmolLM2-135M in floats: ${exact.report}`);
  console.log(`  with weights: 'int8': ${rounded.report}, same next token ${agreed} times in ${exact.best.length}`);
}

await compareEmbeddings();
await compareLanguageModel();
