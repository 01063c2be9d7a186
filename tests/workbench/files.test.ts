import { expect, test } from '@jest/globals';
import { zipSync } from 'fflate';

import { formatNpy, parseNpy } from '../../js/workbench/files/npy.js';
import { parseNpz } from '../../js/workbench/files/npz.js';
import { parseWav } from '../../js/workbench/files/wav.js';
import { tone, waveOf } from './sounds.js';

const TONE = tone(1010);

function converted(convert: (wave: ReturnType<typeof waveOf>) => void): Buffer {
  const wave = waveOf(TONE);
  convert(wave);
  return Buffer.from(wave.toBuffer());
}

/** Floats under WAVE_FORMAT_EXTENSIBLE, whose subformat has the real tag. */
function extensible(): Buffer {
  const format = 'feff0100803e000000fa0000040020001600200004000000' + '0300000000001000800000aa00389b71';
  const chunk = (name: string, body: Buffer) =>
    Buffer.concat([Buffer.from(name), Buffer.from(Uint32Array.of(body.length).buffer), body]);
  const samples = Buffer.from(Float32Array.from(TONE).buffer);
  return chunk(
    'RIFF',
    Buffer.concat([Buffer.from('WAVE'), chunk('fmt ', Buffer.from(format, 'hex')), chunk('data', samples)]),
  );
}

function withChunk(chunk: string): Buffer {
  const file = converted(() => {});
  return Buffer.concat([file.subarray(0, 36), Buffer.from(chunk), file.subarray(36)]);
}

test.each([
  ['16 bits after a chunk of odd size', withChunk('iXML\x03\0\0\0abc\0'), 1e-4],
  ['16 bits after one that lacks its padding', withChunk('iXML\x03\0\0\0abc'), 1e-4],
  ['mu-law', converted((wave) => wave.toMuLaw()), 0.02],
  ['A-law', converted((wave) => wave.toALaw()), 0.02],
  ['8 bits', converted((wave) => wave.toBitDepth('8')), 0.02],
  ['24 bits', converted((wave) => wave.toBitDepth('24')), 1e-4],
  ['floats', converted((wave) => wave.toBitDepth('32f')), 1e-4],
  ['extensible floats', extensible(), 1e-6],
  [
    'sizes left at 0',
    converted(() => {})
      .fill(0, 4, 8)
      .fill(0, 40, 44),
    1e-4,
  ],
  [
    'sizes left at their largest',
    converted(() => {})
      .fill(255, 4, 8)
      .fill(255, 40, 44),
    1e-4,
  ],
])('a WAV of %s gives its samples', (_, bytes, tolerance) => {
  const { samples, rate } = parseWav(bytes);
  expect([samples.length, rate]).toEqual([TONE.length, 16_000]);
  expect(Math.max(...TONE.map((sample, at) => Math.abs(sample - samples[at])))).toBeLessThan(tolerance);
});

test.each([
  [Buffer.alloc(0), /holds no sound/],
  [converted(() => {}).subarray(0, 30), /cut off/],
  [converted(() => {}).fill(0x55, 20, 21), /not a WAV of PCM.*0x55/],
  [converted(() => {}).fill(0, 24, 28), /says 0 Hz/],
  [Buffer.from('fLaC and so on'), /not a WAV/],
])('bad WAV %# is refused with its cause', (bytes, cause) => {
  expect(() => parseWav(bytes)).toThrow(cause);
});

const npy = Buffer.from(formatNpy({ type: 'float32', data: Float32Array.of(1.5, -2), dims: [2] }));
const retyped = (dtype: string) => Buffer.from(npy.toString('latin1').replace('<f4', dtype), 'latin1');

test('a big-endian .npy gives its numbers', () => {
  const bytes = retyped('>f4');
  bytes.writeFloatBE(1.5, bytes.length - 8);
  bytes.writeFloatBE(-2, bytes.length - 4);
  expect([...parseNpy(bytes).data]).toEqual([1.5, -2]);
});

test('a .npy or .npz that is cut off anywhere says so', () => {
  expect(() => parseNpy(new Uint8Array())).toThrow('it is empty');
  for (let length = 1; length < npy.length; length++)
    expect(() => parseNpy(npy.subarray(0, length))).toThrow('cut off');
  const archive = zipSync({ 'a.npy': npy });
  expect([...parseNpz(archive).get('a')!().data]).toEqual([1.5, -2]);
  for (let length = 0; length < archive.length - 2; length++) {
    expect(() => parseNpz(archive.subarray(0, length))).toThrow('cut off');
  }
  expect(() => parseNpy(retyped('<M8'))).toThrow("NumPy's type <M8");
});
