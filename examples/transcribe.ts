// Transcribes up to 30 s of English with whisper-tiny.
//   npx tsx examples/transcribe.ts INPUT.wav
import { Session, Tensor, topK } from 'lanewise';

import { command } from './command.js';
import { logMel, RATE } from './log-mel.js';
import { exportedFiles, loadTokenizer } from './model-files.js';
import { readWav } from './wav.js';

const PROMPT = '<|startoftranscript|><|en|><|transcribe|><|notimestamps|>';
const END = '<|endoftext|>';
const MAX_TOKENS = 440;

export async function transcribe(path: string): Promise<{ tokens: number[]; text: string }> {
  const files = exportedFiles('whisper-tiny');
  const tokenizer = await loadTokenizer(files);
  const idsOf = (text: string): number[] => tokenizer.encode(text, { add_special_tokens: false }).ids;

  const encoder = await Session.load(await files('encoder_model.onnx'));
  const heard = (await encoder.run({ input_features: logMel(await readWav(path, RATE)) })).last_hidden_state;
  encoder.dispose();

  const decoder = await Session.load(await files('decoder_model_merged.onnx'));
  const cacheNames = decoder.inputs.map(({ name }) => name).filter((name) => name.startsWith('past_key_values'));
  const cache: Record<string, Tensor> = {};
  for (const name of cacheNames) cache[name] = new Tensor('float32', [], [1, 6, 0, 64]);
  const tokens: number[] = [];
  while (tokens.length < MAX_TOKENS) {
    const isFirst = tokens.length === 0;
    const fresh = isFirst ? idsOf(PROMPT) : tokens.slice(-1);
    const outputs = await decoder.run({
      input_ids: new Tensor('int64', fresh, [1, fresh.length]),
      encoder_hidden_states: heard,
      use_cache_branch: new Tensor('bool', [!isFirst]),
      ...cache,
    });
    const [best] = topK(outputs.logits.data.subarray(-outputs.logits.dims[2]), 1);
    if (best.index === idsOf(END)[0]) break;
    tokens.push(best.index);
    // Only the first step gives the keys and values of the recording.
    for (const name of cacheNames.filter((name) => isFirst || name.includes('.decoder.'))) {
      cache[name] = outputs[name.replace('past_key_values', 'present')];
    }
  }
  decoder.dispose();
  return { tokens, text: tokens.length > 0 ? tokenizer.decode(tokens).trim() : '' };
}

await command(import.meta.url, async (args) => {
  if (args.length !== 1) throw new Error('Give the path of a wav file.');
  console.log((await transcribe(args[0])).text);
});
