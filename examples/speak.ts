// Speaks with a Piper voice. It takes phonemes, such as `espeak-ng -q --ipa TEXT` prints.
//   npx tsx examples/speak.ts [OUTPUT.wav] [PHONEMES]
import { Session, Tensor } from 'lanewise';

import { command } from './command.js';
import { hubFiles, readJson } from './model-files.js';
import { writeWav } from './wav.js';

interface VoiceSettings {
  audio: { sample_rate: number };
  inference: { noise_scale: number; length_scale: number; noise_w: number };
  phoneme_id_map: Partial<Record<string, number[]>>;
}

export const VOICE = 'en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx';
/** "The quick brown fox jumps over the lazy dog." */
const SAMPLE = 'ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ.';

export async function fetchVoice(): Promise<{ model: string; settings: VoiceSettings }> {
  const files = hubFiles('rhasspy/piper-voices');
  return { model: await files(VOICE), settings: await readJson(await files(`${VOICE}.json`)) };
}

/** With a `variety` of 0, the voice says it the same way each time. */
export function encodePhonemes(phonemes: string, settings: VoiceSettings, variety = 1): Record<string, Tensor> {
  // The voice expects a start, a blank after each symbol, and an end.
  const symbols = [...Array.from(`^${phonemes}`).flatMap((symbol) => [symbol, '_']), '$'];
  const ids = symbols.flatMap((symbol) => {
    const known = settings.phoneme_id_map[symbol];
    if (!known) throw new Error(`The voice has no phoneme ${JSON.stringify(symbol)}.`);
    return known;
  });
  const { noise_scale, length_scale, noise_w } = settings.inference;
  return {
    input: new Tensor('int64', ids, [1, ids.length]),
    input_lengths: new Tensor('int64', [ids.length]),
    scales: new Tensor('float32', [noise_scale * variety, length_scale, noise_w * variety]),
  };
}

await command(import.meta.url, async ([path = 'speech.wav', phonemes = SAMPLE]) => {
  const { model, settings } = await fetchVoice();
  const session = await Session.load(model);
  const { output } = await session.run(encodePhonemes(phonemes, settings));
  session.dispose();
  await writeWav(path, output.data as Float32Array, settings.audio.sample_rate);
  console.log(`Wrote ${(output.size / settings.audio.sample_rate).toFixed(1)} s of speech to ${path}`);
});
