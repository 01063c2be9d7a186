import { Tensor, type Port } from 'lanewise';
import wavefile from 'wavefile';

import { formatDims } from '../../workbench/format.js';
import { note } from '../terminal.js';

function decodeMono(bytes: Uint8Array, rate: number): Float32Array {
  const wave = new wavefile.WaveFile(bytes);
  const { numChannels, sampleRate } = wave.fmt as { numChannels: number; sampleRate: number };
  wave.toBitDepth('32f');
  if (sampleRate !== rate) {
    note(`resampling from ${sampleRate} Hz to ${rate} Hz. --rate sets the model's rate.`);
    wave.toSampleRate(rate);
  }
  const samples = wave.getSamples(true);
  const mono = new Float32Array(samples.length / numChannels);
  samples.forEach((sample, index) => (mono[Math.floor(index / numChannels)] += sample / numChannels));
  return mono;
}

/** One channel, from -1 to 1, along the input's one long axis. */
export function readWav(bytes: Uint8Array, input: Port, rate: number): Tensor {
  const long = input.dims.filter((size) => typeof size === 'number' && size > 1);
  if (long.length > 1) {
    throw new Error(
      `"${input.name}" has dims ${formatDims(input.dims)}, which is no waveform. Pass its features as a .npy file.`,
    );
  }
  const samples = decodeMono(bytes, rate);
  const axis = long.length > 0 ? input.dims.indexOf(long[0]) : input.dims.findLastIndex((size) => size !== 1);
  const data = new Float32Array(Number(long[0] ?? samples.length));
  data.set(samples.subarray(0, data.length));
  if (samples.length !== data.length) {
    note(`the model takes ${data.length} samples; a longer sound is cut, and a shorter one padded with silence.`);
  }
  return new Tensor(
    'float32',
    data,
    input.dims.map((_, index) => (index === axis ? data.length : 1)),
  );
}
