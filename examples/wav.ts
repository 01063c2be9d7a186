import { readFile, writeFile } from 'node:fs/promises';

import wavefile from 'wavefile';

/** The first channel, between -1 and 1. */
export async function readWav(path: string, rate: number): Promise<Float32Array> {
  const wav = new wavefile.WaveFile(await readFile(path));
  wav.toBitDepth('32f');
  const format = wav.fmt as { sampleRate: number; numChannels: number };
  const channels = format.numChannels;
  if (format.sampleRate !== rate) wav.toSampleRate(rate);
  return Float32Array.from(wav.getSamples(true).filter((_, index) => index % channels === 0));
}

export async function writeWav(path: string, samples: Float32Array, rate: number): Promise<void> {
  const wav = new wavefile.WaveFile();
  wav.fromScratch(1, rate, '32f', samples);
  wav.toBitDepth('16');
  await writeFile(path, wav.toBuffer());
}
