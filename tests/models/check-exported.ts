// npm run check:exported: the models of examples/export_models.py against ONNX Runtime's tokens. They take PyTorch
// to make, so `npm test` leaves them out.
import assert from 'node:assert/strict';

import { generate, Session, Tensor } from 'lanewise';

import { exportedFiles } from '../../examples/model-files.js';
import { transcribe } from '../../examples/transcribe.js';
import { main } from '../../scripts/process.js';
import { sharedPath } from '../../scripts/shared.js';
import expected from './expected.json' with { type: 'json' };

function load(path: string, file = path.split('/')[1]): Promise<Session> {
  const options = file.startsWith('encoder') ? {} : { state: 'auto' as const };
  return exportedFiles(path.split('/')[0])(file).then((found) => Session.load(found, options));
}

const ones = (length: number) => new Tensor('int64', Array<number>(length).fill(1), [1, length]);

/** Reads half of the text at once, and the rest token by token. */
async function measurePerplexity(path: string, tokens: number[], source: number[] | null): Promise<number> {
  using session = await load(path);
  using encoder = source && (await load(path, 'encoder_model.onnx'));
  const encoded = source && (await encoder?.run({ input_ids: source, attention_mask: ones(source.length) }));
  let loss = 0;
  for (let start = 0, end = tokens.length >> 1; end < tokens.length; start = end++) {
    const others = encoded
      ? {
          encoder_hidden_states: encoded.last_hidden_state,
          encoder_attention_mask: ones(source.length),
          use_cache_branch: new Tensor('bool', [start > 0]),
        }
      : { attention_mask: ones(end) };
    const { data, dims } = (await session.run({ input_ids: tokens.slice(start, end), ...others })).logits;
    tokens.slice(start + 1, end + 1).forEach((next, row) => {
      const logits = data.subarray(row * dims[2], (row + 1) * dims[2]) as Float32Array;
      loss += Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit - logits[next]), 0));
    });
  }
  return Math.exp(loss / (tokens.length - 1));
}

await main(async () => {
  for (const [file, transcript] of Object.entries(expected.transcripts)) {
    assert.deepEqual(await transcribe(sharedPath('inputs', file)), transcript);
    console.log(`whisper-tiny hears ${JSON.stringify(transcript.text)} in ${file}`);
  }
  for (const [path, { source, prompt, tokens }] of Object.entries(expected.continuations)) {
    using session = await load(path);
    using encoder = source ? await load(path, 'encoder_model.onnx') : undefined;
    const given: number[] = [];
    const options = { maxTokens: tokens.length, encoder, inputs: source ? { input_ids: source } : undefined };
    for await (const token of generate(session, prompt, options)) given.push(token);
    assert.deepEqual(given, tokens);
    console.log(`${path} gives the same ${String(tokens.length)} tokens`);
  }
  // A 4-bit model rounds its activations, so a close choice may go either way and change all that follows.
  for (const [path, { source, tokens, perplexity }] of Object.entries(expected.perplexities)) {
    const measured = await measurePerplexity(path, tokens, source);
    console.log(`${path} has the perplexity ${measured.toFixed(3)}, against ${perplexity.toFixed(3)}`);
    assert.ok(Math.abs(measured / perplexity - 1) < 0.01);
  }
});
