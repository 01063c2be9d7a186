import { generate, type Session, type TensorLike } from 'lanewise';

import { RATE } from '../../examples/log-mel.js';
import type { TextCodec } from '../../examples/model-files.js';
import { Repository } from '../hub.js';
import type { Task } from '../page/activity.js';

export { RATE };

const PROMPT = '<|startoftranscript|><|notimestamps|>';
const END = '<|endoftext|>';
const MAX_TOKENS = 224;
/** Whisper hears 30 s at a time. A longer sound is cut at the quietest moment near that, so as not to split a word. */
const [LONGEST_PART, EARLIEST_CUT, MOMENT] = [30 * RATE, 24 * RATE, RATE / 10];

const repository = new Repository('Xenova/whisper-tiny.en');
const encoderSlot = repository.model('onnx/encoder_model_quantized.onnx');
const decoderSlot = repository.model('onnx/decoder_model_merged_quantized.onnx', { state: 'auto' });

export interface Whisper {
  tokenizer: TextCodec;
  encoder: Session;
  decoder: Session;
}

export async function loadWhisper(task: Task): Promise<Whisper> {
  const tokenizer = await repository.tokenizer(task);
  return { tokenizer, encoder: await encoderSlot.session(task), decoder: await decoderSlot.session(task) };
}

export function disposeWhisper(): void {
  encoderSlot.dispose();
  decoderSlot.dispose();
}

function* partsOf(samples: Float32Array): Generator<Float32Array> {
  let rest = samples;
  while (rest.length > LONGEST_PART) {
    let [cut, least] = [LONGEST_PART, Infinity];
    for (let at = EARLIEST_CUT; at + MOMENT <= LONGEST_PART; at += MOMENT) {
      const energy = rest.subarray(at, at + MOMENT).reduce((sum, sample) => sum + sample * sample, 0);
      if (energy < least) [cut, least] = [at + MOMENT / 2, energy];
    }
    yield rest.slice(0, cut);
    rest = rest.subarray(cut);
  }
  yield rest.slice();
}

async function featuresOf(samples: Float32Array): Promise<TensorLike> {
  const worker = new Worker('speech/worker.js', { type: 'module' });
  return new Promise<TensorLike>((resolve, reject) => {
    worker.onmessage = ({ data }: MessageEvent<TensorLike>) => resolve(data);
    worker.onerror = ({ message }) =>
      reject(new Error('The sound could not be prepared. Try reloading the page.', { cause: message }));
    worker.postMessage(samples, [samples.buffer]);
  }).finally(() => worker.terminate());
}

/** Gives the text so far, each time that it grows. */
export async function* transcribe(
  { tokenizer, encoder, decoder }: Whisper,
  samples: Float32Array,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const idsOf = (text: string): number[] => tokenizer.encode(text, { add_special_tokens: false }).ids;
  const tokens: number[] = [];
  for (const part of partsOf(samples)) {
    const inputs = { input_features: await featuresOf(part) };
    decoder.reset();
    for await (const token of generate(decoder, idsOf(PROMPT), {
      encoder,
      inputs,
      stop: idsOf(END),
      maxTokens: MAX_TOKENS,
      signal,
    })) {
      tokens.push(token);
      yield tokenizer.decode(tokens, { skip_special_tokens: true }).trim();
    }
  }
}
