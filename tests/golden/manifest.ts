import { readFileSync } from 'node:fs';

import { sharedPath } from '../../scripts/shared.js';

/** What the tests use of an entry in the shared models' manifest. */
export interface GoldenModel {
  file: string;
  params?: { file: string };
  format: 'onnx' | 'tflite' | 'mxnet';
  precision: string;
  golden: string;
  inputs: { name: string }[];
  outputs: { name: string; dtype: string }[];
  ops: string[];
  reference_kernels?: boolean;
  cross_check?: { rms_diff?: number[] };
}

export function readManifest(): GoldenModel[] {
  return JSON.parse(readFileSync(sharedPath('models', 'manifest.json'), 'utf8')) as GoldenModel[];
}
