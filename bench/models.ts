import { existsSync, readdirSync } from 'node:fs';
import { basename, extname } from 'node:path';

import { sharedPath } from '../scripts/shared.js';
import { isQuantized } from '../tests/golden/bounds.js';
import { readManifest } from '../tests/golden/manifest.js';

export interface BenchModel {
  name: string;
  /** The same for the ONNX and TFLite files of one network. */
  network: string;
  format: string;
  precision: 'float' | 'int8';
  /** Whether it counts in the means: the timing models, the vision models and magika do. */
  headline: boolean;
  url: string;
  params?: string;
  /** The URLs of .npy files. Without them the input is noise, of `dims` or of the model's own. */
  inputs?: string[];
  dims?: number[];
}

const AUDIO_MODELS = /silero|kws|yamnet/;
/** Its golden input is a narrow strip. */
const TEXT_DETECTOR = { name: 'ppocr_v3_det.onnx', dims: [1, 3, 320, 320] };

function timingModels(): BenchModel[] {
  return readdirSync(sharedPath('models', 'timing')).map((file) => {
    const name = basename(file, '.gz');
    const extension = extname(name);
    return {
      name: `timing/${name}`,
      network: basename(name, extension),
      format: extension.slice(1),
      precision: name.includes('int8') ? 'int8' : 'float',
      headline: true,
      url: `/timing/${name}`,
    };
  });
}

function publishedModels(): BenchModel[] {
  return readManifest().map((model) => {
    const name = basename(model.file);
    const inputs = model.inputs.map((_, index) => `/models/${model.golden}/input_${String(index)}.npy`);
    return {
      name,
      network: name,
      format: model.format,
      precision: isQuantized(model) ? 'int8' : 'float',
      headline: !AUDIO_MODELS.test(name),
      url: `/models/${model.file}`,
      params: model.params && `/models/${model.params.file}`,
      ...(name === TEXT_DETECTOR.name ? { dims: TEXT_DETECTOR.dims } : { inputs }),
    };
  });
}

/** The models whose names match any of the regular expressions, or all. */
export function findModels(patterns: readonly string[]): BenchModel[] {
  if (!existsSync(sharedPath('models'))) throw new Error(`The benchmark needs the models in ${sharedPath('models')}.`);
  const wanted = new RegExp(patterns.join('|'));
  const models = [...timingModels(), ...publishedModels()].filter(({ name }) => wanted.test(name));
  if (models.length === 0) throw new Error(`No model matches ${patterns.join(' or ')}.`);
  return models;
}
