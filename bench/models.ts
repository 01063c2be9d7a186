import { existsSync, readdirSync } from 'node:fs';
import { basename, extname, join } from 'node:path';

import { sharedPath } from '../scripts/shared.js';
import { cacheFolder } from '../scripts/toolchain/cache.js';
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
  /** The URLs of the right outputs, and how far from them, over its largest magnitude, each output may be. */
  expected?: { outputs: string[]; bound: number };
  /** The name of a file of external weights beside the model. */
  weights?: string;
  /** Where on huggingface.co it comes from. */
  hub?: { repository: string; file: string };
  /** For a language model, of which one run is one generated token. */
  cache?: { layers: number; heads: number; size: number };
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

function textModels(): BenchModel[] {
  const repository = 'Xenova/all-MiniLM-L6-v2';
  const encoders = (['float', 'int8'] as const).map((precision) => {
    const file = precision === 'float' ? 'onnx/model.onnx' : 'onnx/model_quantized.onnx';
    const url = `/cache/${repository}/${file}`;
    return { name: `text/minilm_${precision}`, precision, url, dims: [1, 128], hub: { repository, file } };
  });
  const decoder = {
    name: 'text/smollm2_4bit_token',
    precision: 'int8' as const,
    url: '/cache/smollm2-4bit/model.onnx',
    weights: 'model.onnx.data',
    cache: { layers: 30, heads: 3, size: 64 },
  };
  // examples/export_models.py makes it.
  const hasDecoder = existsSync(join(cacheFolder(), 'models', 'smollm2-4bit'));
  const models = hasDecoder ? [...encoders, decoder] : encoders;
  return models.map((model) => ({ ...model, network: model.name, format: 'onnx', headline: false }));
}

function usualModels(): BenchModel[] {
  if (!existsSync(sharedPath('models'))) throw new Error(`The benchmark needs the models in ${sharedPath('models')}.`);
  return [...timingModels(), ...publishedModels(), ...textModels()];
}

/** The models whose names match any of the regular expressions, or all. */
export function findModels(patterns: readonly string[], among = usualModels()): BenchModel[] {
  const wanted = new RegExp(patterns.join('|'));
  const models = among.filter(({ name }) => wanted.test(name));
  if (models.length === 0) throw new Error(`No model matches ${patterns.join(' or ')}.`);
  return models;
}

export const ONE_OPERATOR: BenchModel = {
  name: 'relu.onnx',
  network: 'relu',
  format: 'onnx',
  precision: 'float',
  headline: false,
  url: '/relu.onnx',
};

/** The smallest call, and two models at their usual size and at ten times that. */
export function callCases(): [label: string, model: BenchModel][] {
  const sized = (name: string, ...dims: number[]): [string, BenchModel] => [
    `${name}, ${dims.join('x')}`,
    { ...findModels([name])[0], inputs: undefined, dims },
  ];
  return [
    ['One operator on 4 numbers', ONE_OPERATOR],
    sized('magika', 1, 2048),
    sized('magika', 10, 2048),
    sized('ppocr_v3_det', 1, 3, 320, 320),
    sized('ppocr_v3_det', 1, 3, 800, 1280),
  ];
}
