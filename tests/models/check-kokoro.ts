// npm run check:kokoro [MODEL]: Kokoro-82M's speech against ONNX Runtime's. Right runtimes give other samples, so it
// compares loudness and spectra. The model has 326 MB, so `npm test` leaves it out.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

import { Session, Tensor } from 'lanewise';

import { hubFiles } from '../../examples/model-files.js';
import { parseNpz } from '../../js/workbench/files/npz.js';
import { main } from '../../scripts/process.js';
import { sharedPath } from '../../scripts/shared.js';
import { loadOracle } from '../onnx/oracle-session.js';

const [RATE, FRAME, HOP, BANDS] = [24_000, 1024, 256, 80];
/** Bands that are quieter than the loudest by more decibels than this count as silent. */
const RANGE = 80;
const [MOST_LOUDNESS_ERROR, MOST_DECIBELS] = [0.02, 0.7];

const mel = (hertz: number): number => Math.log1p(hertz / 700);
const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;
const loudness = (samples: Float32Array): number => Math.sqrt(mean(Array.from(samples, (sample) => sample ** 2)));

function melDecibels(samples: Float32Array): number[] {
  const cosines = Float64Array.from({ length: FRAME }, (_, index) => Math.cos((2 * Math.PI * index) / FRAME));
  const powers: number[] = [];
  for (let start = 0; start + FRAME <= samples.length; start += HOP) {
    const frame = cosines.map((cosine, index) => (samples[start + index] * (1 - cosine)) / 2);
    const bands = new Float64Array(BANDS + 3);
    for (let bin = 0; bin <= FRAME / 2; bin++) {
      const part = (shift: number) =>
        frame.reduce((sum, x, index) => sum + x * cosines[(bin * index + shift) % FRAME], 0);
      const power = part(0) ** 2 + part(FRAME / 4) ** 2;
      const place = (mel((bin * RATE) / FRAME) / mel(RATE / 2)) * (BANDS + 1);
      bands[Math.floor(place)] += power * (1 - (place % 1));
      bands[Math.floor(place) + 1] += power * (place % 1);
    }
    powers.push(...bands.subarray(1, BANDS + 1));
  }
  const floor = powers.reduce((most, power) => Math.max(most, power)) * 10 ** (-RANGE / 10);
  return powers.map((power) => 10 * Math.log10(Math.max(power, floor)));
}

await main(async () => {
  const path = process.argv.at(2) ?? (await hubFiles('onnx-community/Kokoro-82M-v1.0-ONNX')('onnx/model.onnx'));
  const feeds: Record<string, Tensor> = {};
  for (const [name, read] of parseNpz(readFileSync(sharedPath('inputs', 'kokoro_sentence.npz')))) {
    const { type, data, dims } = read();
    feeds[name] = new Tensor(type, data, dims);
  }
  const session = await Session.load(path);
  const ours = Object.values(await session.run(feeds))[0].data as Float32Array;
  session.dispose();
  const oracle = await loadOracle(readFileSync(path));
  const theirs = Object.values(await oracle.run(feeds).finally(() => oracle.release()))[0].data as Float32Array;

  assert.equal(ours.length, theirs.length);
  const ratio = loudness(ours) / loudness(theirs);
  const expected = melDecibels(theirs);
  const decibels = mean(melDecibels(ours).map((value, index) => Math.abs(value - expected[index])));
  console.log(
    `The loudness is ${ratio.toFixed(4)} of ONNX Runtime's, and the mel spectra differ by ${decibels.toFixed(2)} dB.`,
  );
  assert.ok(Math.abs(ratio - 1) <= MOST_LOUDNESS_ERROR && decibels <= MOST_DECIBELS);
});
