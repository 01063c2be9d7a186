// npm run check:exported: the models of examples/export_models.py against ONNX Runtime's tokens. They take PyTorch
// to make, so `npm test` leaves them out.
import assert from 'node:assert/strict';

import { generate, loadDecoder } from '../../examples/generate.js';
import { exportedFiles } from '../../examples/model-files.js';
import { transcribe } from '../../examples/transcribe.js';
import { main } from '../../scripts/process.js';
import { sharedPath } from '../../scripts/shared.js';
import expected from './expected.json' with { type: 'json' };

await main(async () => {
  for (const [file, transcript] of Object.entries(expected.transcripts)) {
    assert.deepEqual(await transcribe(sharedPath('inputs', file)), transcript);
    console.log(`whisper-tiny hears ${JSON.stringify(transcript.text)} in ${file}`);
  }
  for (const [model, { prompt, tokens }] of Object.entries(expected.continuations)) {
    const session = await loadDecoder(exportedFiles(model));
    const given: number[] = [];
    for await (const token of generate(session, prompt, tokens.length)) given.push(token);
    session.dispose();
    const firstDifferent = tokens.findIndex((token, index) => token !== given[index]);
    const agreed = firstDifferent < 0 ? tokens.length : firstDifferent;
    console.log(`${model} gives the same first ${String(agreed)} of ${String(tokens.length)} tokens`);
    // The 4-bit copy rounds its activations, so a close choice may go either way and change all that follows.
    assert.ok(agreed >= (model.endsWith('4bit') ? 1 : tokens.length));
  }
});
