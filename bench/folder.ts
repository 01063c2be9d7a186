// A folder of models to time: NAME.onnx, with input_N.npy and output_N.npy in NAME.onnx.golden/.
import { existsSync, readdirSync } from 'node:fs';
import { extname, join } from 'node:path';

import type { BenchModel } from './models.js';

export const FOLDER_URL = '/folder/';

/** How a file's name tells its precision. */
const EIGHT_BITS = /(q8|int8|dyn8|qdq|qdq16|qop)$/;
const ROUNDED_WEIGHTS = /(fp16|q4)$/;

export function folderModels(folder: string): BenchModel[] {
  const files = readdirSync(folder).filter((file) => /\.(onnx|tflite)$/.test(file));
  return files.sort().map((file) => {
    const name = file.slice(0, -extname(file).length);
    const arrays = (kind: string): string[] | undefined => {
      const urls = [];
      const path = (index: number): string => `${file}.golden/${kind}_${String(index)}.npy`;
      while (existsSync(join(folder, path(urls.length)))) urls.push(FOLDER_URL + path(urls.length));
      return urls.length > 0 ? urls : undefined;
    };
    const outputs = arrays('output');
    const bound = EIGHT_BITS.test(name) ? 0.1 : ROUNDED_WEIGHTS.test(name) ? 1e-2 : 1e-3;
    return {
      name,
      network: file,
      format: extname(file).slice(1),
      precision: EIGHT_BITS.test(name) ? 'int8' : 'float',
      headline: true,
      url: FOLDER_URL + file,
      inputs: arrays('input'),
      expected: outputs && { outputs, bound },
      weights: [`${file}.data`, `${file}_data`].find((data) => existsSync(join(folder, data))),
    };
  });
}
