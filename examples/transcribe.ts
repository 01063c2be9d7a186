// Transcribes up to 30 s of English with whisper-tiny.
//   npx tsx examples/transcribe.ts INPUT.wav
import { generate, Session } from 'lanewise';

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

  using encoder = await Session.load(await files('encoder_model.onnx'));
  using decoder = await Session.load(await files('decoder_model_merged.onnx'), { state: 'auto' });
  const inputs = { input_features: logMel(await readWav(path, RATE)) };
  const options = { encoder, inputs, stop: idsOf(END), maxTokens: MAX_TOKENS };
  const tokens: number[] = [];
  for await (const token of generate(decoder, idsOf(PROMPT), options)) tokens.push(token);
  return { tokens, text: tokens.length > 0 ? tokenizer.decode(tokens).trim() : '' };
}

await command(import.meta.url, async (args) => {
  if (args.length !== 1) throw new Error('Give the path of a wav file.');
  console.log((await transcribe(args[0])).text);
});
