// Continues a text with SmolLM2-135M, greedily. The key/value cache stays inside the session.
//   npx tsx examples/generate.ts [smollm2 | smollm2-4bit] [TEXT]
import { Session, Tensor, topK } from 'lanewise';

import { command } from './command.js';
import { exportedFiles, loadTokenizer, readJson, type ModelFiles } from './model-files.js';

interface Settings {
  num_hidden_layers: number;
}

export async function loadDecoder(files: ModelFiles): Promise<Session> {
  const { num_hidden_layers: layers } = await readJson<Settings>(await files('config.json'));
  const caches = Array.from({ length: layers }, (_, layer) => [
    `${String(layer)}.key`,
    `${String(layer)}.value`,
  ]).flat();
  const state = Object.fromEntries(caches.map((name) => [`past_key_values.${name}`, `present.${name}`]));
  return Session.load(await files('model.onnx'), { state });
}

export async function* generate(session: Session, prompt: number[], count: number): AsyncGenerator<number> {
  session.reset();
  const takesPositions = session.inputs.some(({ name }) => name === 'position_ids');
  let fresh = prompt;
  for (let total = prompt.length; total < prompt.length + count; total++) {
    const positions = fresh.map((_, index) => total - fresh.length + index);
    const { logits } = await session.run({
      input_ids: new Tensor('int64', fresh, [1, fresh.length]),
      attention_mask: new Tensor('int64', new BigInt64Array(total).fill(1n), [1, total]),
      ...(takesPositions && { position_ids: new Tensor('int64', positions, [1, fresh.length]) }),
    });
    const [best] = topK(logits.data.subarray(-logits.dims[2]), 1);
    fresh = [best.index];
    yield best.index;
  }
}

await command(import.meta.url, async ([model = 'smollm2-4bit', text = 'The best way to learn a language is']) => {
  const files = exportedFiles(model);
  const [tokenizer, session] = [await loadTokenizer(files), await loadDecoder(files)];
  const tokens: number[] = [];
  const start = performance.now();
  for await (const token of generate(session, tokenizer.encode(text).ids, 32)) tokens.push(token);
  const perSecond = (1000 * tokens.length) / (performance.now() - start);
  session.dispose();
  console.log(`${text}${tokenizer.decode(tokens)}\n${perSecond.toFixed(1)} tokens a second`);
});
