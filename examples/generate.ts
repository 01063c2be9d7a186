// Continues a text with SmolLM2-135M. The key/value cache stays inside the session.
//   npx tsx examples/generate.ts [smollm2 | smollm2-4bit] [TEXT]
import { generate, Session } from 'lanewise';

import { command } from './command.js';
import { exportedFiles, loadTokenizer } from './model-files.js';

await command(import.meta.url, async ([model = 'smollm2-4bit', text = 'The best way to learn a language is']) => {
  const files = exportedFiles(model);
  const tokenizer = await loadTokenizer(files);
  using session = await Session.load(await files('model.onnx'), { state: 'auto' });
  const tokens: number[] = [];
  const start = performance.now();
  for await (const token of generate(session, tokenizer.encode(text).ids, { maxTokens: 32 })) tokens.push(token);
  const perSecond = (1000 * tokens.length) / (performance.now() - start);
  console.log(`${text}${tokenizer.decode(tokens)}\n${perSecond.toFixed(1)} tokens a second`);
});
