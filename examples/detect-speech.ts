// Streams a recording through Silero VAD, and prints the chance of speech in each 32 ms.
//   npx tsx examples/detect-speech.ts silero_vad.onnx INPUT.wav
import { Session, Tensor } from 'lanewise';

import { command } from './command.js';
import { readWav } from './wav.js';

export const RATE = 16_000;
const CHUNK = 512;
/** Each chunk comes with the end of the one before. */
const CONTEXT = 64;

export function* chunksOf(samples: Float32Array): Generator<Tensor> {
  const padded = new Float32Array(CONTEXT + Math.ceil(samples.length / CHUNK) * CHUNK);
  padded.set(samples, CONTEXT);
  for (let start = 0; start < samples.length; start += CHUNK) {
    yield new Tensor('float32', padded.subarray(start, start + CONTEXT + CHUNK), [1, CONTEXT + CHUNK]);
  }
}

export async function speechChances(session: Session, samples: Float32Array): Promise<number[]> {
  const sr = new Tensor('int64', [RATE], []);
  let state: Tensor = new Tensor('float32', new Float32Array(2 * 128), [2, 1, 128]);
  const chances: number[] = [];
  for (const input of chunksOf(samples)) {
    const { output, stateN } = await session.run({ input, state, sr });
    chances.push(Number(output.data[0]));
    state = stateN;
  }
  return chances;
}

await command(import.meta.url, async (args) => {
  if (args.length !== 2) throw new Error('Give the paths of silero_vad.onnx and of a wav file.');
  const session = await Session.load(args[0]);
  for (const [index, chance] of (await speechChances(session, await readWav(args[1], RATE))).entries()) {
    console.log(
      `${((index * CHUNK) / RATE).toFixed(2)} s  ${chance.toFixed(2)}  ${'#'.repeat(Math.round(chance * 40))}`,
    );
  }
  session.dispose();
});
