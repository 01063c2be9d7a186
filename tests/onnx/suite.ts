// Runs the ONNX project's backend tests.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { LanewiseError, type Port, Session, Tensor, type Value } from 'lanewise';

import { projectRoot } from '../../scripts/process.js';
import { sharedPath } from '../../scripts/shared.js';
import { valueDifference } from './compare.js';
import { decodeValue, messages } from './protos.js';

export const FOLDERS = ['node', 'simple', 'pytorch-converted', 'pytorch-operator', 'light'] as const;

/** How much of the inputs' shapes a model tells at load. */
export type Shapes = 'all' | 'ranks' | 'none';

const SUITE = 'onnx-backend-1.22';
/** Their values are random, or ONNX Runtime disputes them, so only their types and dims are checked. */
const UNCHECKED_VALUES = new RegExp(
  '/test_(bernoulli.*|training_dropout(_default)?(_mask)?|maxunpool_export_with_output_shape' +
    '|resize_downsample_scales_(cubic|linear)_align_corners)$',
);

export interface Outcome {
  /** `uncounted`: it ran, but there are no values to compare with. */
  verdict: 'passed' | 'uncounted' | 'refused' | 'wrong';
  code?: string;
  detail?: string;
}

export function suitePath(...parts: string[]): string {
  const folder = join(projectRoot, 'build', SUITE);
  if (!existsSync(folder)) {
    const partial = `${folder}.${String(process.pid)}`;
    mkdirSync(partial, { recursive: true });
    execFileSync('tar', ['-xzf', sharedPath('suites', `${SUITE}.tar.gz`), '-C', partial]);
    if (existsSync(folder)) rmSync(partial, { recursive: true });
    else renameSync(partial, folder);
  }
  return join(folder, ...parts);
}

/** Such as "node/test_abs" and "light/light_vgg19". */
export function listCases(folder: string): string[] {
  const entries = readdirSync(suitePath(folder)).filter((entry) => !entry.endsWith('.pb'));
  return entries.map((entry) => `${folder}/${entry.replace(/\.onnx$/, '')}`);
}

function withShapes(file: Uint8Array, shapes: Shapes): Uint8Array {
  if (shapes === 'all') return file;
  const model = messages.ModelProto.decode(file);
  for (const { type } of model.graph?.input ?? []) {
    if (!type?.tensorType) continue;
    const { shape } = type.tensorType;
    type.tensorType.shape = shapes === 'ranks' && shape ? { dim: shape.dim?.map(() => ({})) } : null;
  }
  return messages.ModelProto.encode(model).finish();
}

/** The light models come without inputs: by the suite's convention, the elements rise evenly from 0 towards 1. */
function ramp(dims: readonly (number | string)[]): Tensor {
  const sizes = dims.map((size) => (typeof size === 'number' ? size : 1));
  const length = sizes.reduce((count, size) => count * size, 1);
  const data = Float32Array.from({ length }, (_, index) => index / length);
  return new Tensor('float32', data, sizes);
}

async function check(name: string, session: Session): Promise<Outcome> {
  const isLight = name.startsWith('light/');
  const stored = (kind: string, index: number, port: Port): Value =>
    decodeValue(
      readFileSync(suitePath(`${name}${isLight ? '_' : '/test_data_set_0/'}${kind}_${String(index)}.pb`)),
      port,
    );
  const feeds = session.inputs.map((port, index) => [
    port.name,
    isLight ? ramp(port.dims ?? []) : stored('input', index, port),
  ]);
  const outputs = await session.run(Object.fromEntries(feeds) as Record<string, Tensor>);
  const isCounted = !UNCHECKED_VALUES.test(name);
  for (const [index, port] of session.outputs.entries()) {
    const found = valueDifference(outputs[port.name], stored('output', index, port));
    if (found && (isCounted || !found.startsWith('element'))) {
      return { verdict: 'wrong', detail: `${port.name}: ${found}` };
    }
  }
  return { verdict: isCounted ? 'passed' : 'uncounted' };
}

export async function runCase(name: string, backends: string[], shapes: Shapes = 'all'): Promise<Outcome> {
  const model = readFileSync(suitePath(name.startsWith('light/') ? `${name}.onnx` : `${name}/model.onnx`));
  let session: Session | undefined;
  try {
    session = await Session.load(withShapes(model, shapes), { backends, threads: 1 });
    return await check(name, session);
  } catch (error) {
    if (!(error instanceof LanewiseError) || error.code === 'INTERNAL') {
      return { verdict: 'wrong', detail: String(error) };
    }
    return { verdict: 'refused', code: error.code, detail: error.message };
  } finally {
    session?.dispose();
  }
}
