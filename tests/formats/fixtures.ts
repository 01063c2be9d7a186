import { Tensor } from 'lanewise';

import { decode, readCases, type Case } from '../support/cases.js';

/** A case's files, as `Session.load` takes them. */
export function sourceOf({ model, params }: Case): Buffer | { symbol: Buffer; params: Buffer } {
  const bytes = Buffer.from(model, 'base64');
  return params === undefined ? bytes : { symbol: bytes, params: Buffer.from(params, 'base64') };
}

export function tensorsOf(encoded: Record<string, string>): Record<string, Tensor> {
  return Object.fromEntries(Object.entries(encoded).map(([name, npy]) => [name, decode(npy)]));
}

/** `file` is the name of one of this folder's case files, without its ending. */
export function caseNamed(file: string, name: string): Case {
  const found = readCases(`formats/${file}.json.gz`).find((entry) => entry.name === name);
  if (!found) throw new Error(`${file} has no case "${name}"`);
  return found;
}

export function floats(values: number[], dims = [values.length]): Tensor {
  return new Tensor('float32', Float32Array.from(values), dims);
}
