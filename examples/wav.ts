import { readFile, writeFile } from 'node:fs/promises';

import { formatWav, parseWav, resample } from '../js/workbench/files/wav.js';

/** One channel, between -1 and 1. */
export async function readWav(path: string, rate: number): Promise<Float32Array> {
  return resample(parseWav(await readFile(path)), rate).samples;
}

export async function writeWav(path: string, samples: Float32Array, rate: number): Promise<void> {
  await writeFile(path, formatWav({ samples, rate }));
}
