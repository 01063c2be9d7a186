import type { Tensor } from 'lanewise';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

import { projectRoot } from '../../scripts/process.js';
import { tensorOfNpy } from './npy-values.js';

/** As case_file.py writes it. Models and .npy files are in base64. */
export interface Case {
  name: string;
  model: string;
  params?: string;
  signature?: string;
  runs: { inputs: Record<string, string>; outputs: Record<string, string> }[];
  steps: number;
  operators: string[];
  refusal: string | null;
}

/** `file` is a path within the tests' folder. */
export function readCases(file: string): Case[] {
  return JSON.parse(gunzipSync(readFileSync(join(projectRoot, 'tests', file))).toString()) as Case[];
}

export function decode(npy: string): Tensor {
  return tensorOfNpy(Buffer.from(npy, 'base64'));
}

export function numbers(tensor: Tensor): number[] {
  return Array.from(tensor.data as ArrayLike<number | bigint>, Number);
}
