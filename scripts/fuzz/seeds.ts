// The fuzzers' first inputs: the tests' models, each behind the header of tests/fuzz/model_input.h.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import type { TensorParts } from '../../js/workbench/files/npy.js';
import { projectRoot, run } from '../process.js';
import { sharedPath } from '../shared.js';

export const TARGETS = ['onnx', 'tflite', 'mxnet', 'calls'] as const;
export type Target = (typeof TARGETS)[number];

export const MAX_INPUT_BYTES = 49152;

const CASE_FILES = {
  onnx: ['quantized/onnx_cases', 'onnx/ort_files', 'ml/exports'],
  tflite: [
    'formats/tflite_operators',
    'formats/tflite_models',
    'formats/tflite_samples',
    'formats/tflite_lists',
    'quantized/tflite_cases',
    'robustness/tflite_corners',
  ],
  mxnet: ['formats/mxnet_operators', 'formats/mxnet_models'],
};
const RANDOM_GRAPHS = 2500;
const FEEDS = 8;
const FEED_BYTES = 16;
const REFERENCE_BACKEND = 1;

function feedLike({ type, dims, data }: TensorParts): Int8Array {
  const scale = type.startsWith('float') ? 8 : 1;
  const first = Array.from(data.slice(0, 8) as ArrayLike<number | bigint>, Number);
  const feed = new Int8Array(FEED_BYTES).fill(2);
  feed.set([dims.length, ...dims.slice(0, 6).map((size) => Math.min(size, 255))]);
  feed.set([first.length - 1, ...first.map((value) => Math.max(-112, Math.min(value * scale, 127)))], 7);
  return feed;
}

/** One input for each backend, the SIMD one first. The model is fed tensors that resemble `feeds`. */
export function inputsFor(files: readonly Uint8Array[], feeds: readonly TensorParts[] = []): Buffer[] {
  const plain: TensorParts = { type: 'int8', dims: [2, 2], data: Int8Array.of(1, 0, 2) };
  const records = Array.from({ length: FEEDS }, (_, index) => Buffer.from(feedLike(feeds.at(index) ?? plain).buffer));
  return [0, REFERENCE_BACKEND].map((settings) => Buffer.concat([Buffer.of(settings, 0, 0, 0), ...records, ...files]));
}

async function fromCases(files: readonly string[]): Promise<Buffer[]> {
  // These import the package, which has only just been built.
  const { decode, readCases } = await import('../../tests/support/cases.js');
  return files
    .flatMap((file) => readCases(`${file}.json.gz`))
    .flatMap(({ model, params, runs }) => {
      const rest = params === undefined ? [] : [Buffer.of(0), Buffer.from(params, 'base64')];
      return inputsFor([Buffer.from(model, 'base64'), ...rest], Object.values(runs.at(0)?.inputs ?? {}).map(decode));
    });
}

function fromStringModels(): Buffer[] {
  const text = readFileSync(join(projectRoot, 'tests/formats/tflite_strings.json'), 'utf8');
  return (JSON.parse(text) as { model: string }[]).flatMap(({ model }) => inputsFor([Buffer.from(model, 'base64')]));
}

function fromOnnxTests(folder: string): Buffer[] {
  mkdirSync(folder, { recursive: true });
  const args = ['run', '-s', 'test:js', '--', 'tests/onnx', '--testPathIgnorePatterns=suite'];
  run('npm', args, { env: { ...process.env, LANEWISE_SAVE_MODELS: folder } });
  return readdirSync(folder).flatMap((name) => inputsFor([readFileSync(join(folder, name))]));
}

async function fromRandomGraphs(): Promise<Buffer[]> {
  const { generate } = await import('../../tests/random-graphs/generate.js');
  return Array.from({ length: RANDOM_GRAPHS }, (_, seed) => generate(seed)).flatMap(({ model, feeds }) =>
    inputsFor([model], Object.values(feeds[0])).slice(0, 1),
  );
}

/** Each small case as it is, and with all but its first input made weights. */
async function fromOnnxSuite(): Promise<Buffer[]> {
  if (!existsSync(sharedPath('suites'))) return [];
  const { FOLDERS, listCases, suitePath } = await import('../../tests/onnx/suite.js');
  const { decodeValue, isSupportedType, messages } = await import('../../tests/onnx/protos.js');
  const names = FOLDERS.filter((folder) => folder !== 'light').flatMap(listCases);
  return names.flatMap((name) => {
    const file = readFileSync(suitePath(name, 'model.onnx'));
    const model = messages.ModelProto.decode(file);
    const { input: ports, initializer: weights } = model.graph ?? {};
    if (file.length > 4096 || !ports || !weights) return [];
    const isPlain = ports.every(({ type }) => isSupportedType(type?.tensorType?.elemType));
    if (!isPlain || weights.length > 0) return inputsFor([file]);
    const stored = ports.map((_, index) => readFileSync(suitePath(name, 'test_data_set_0', `input_${index}.pb`)));
    for (const [index, port] of ports.splice(1).entries()) {
      weights.push(Object.assign(messages.TensorProto.decode(stored[index + 1]), { name: port.name }));
    }
    return [file, messages.ModelProto.encode(model).finish()].flatMap((each) =>
      inputsFor(
        [each],
        stored.map((bytes) => decodeValue(bytes, {}) as TensorParts),
      ),
    );
  });
}

/** Any bytes are a sequence of calls. */
const noise = (index: number): Buffer => createHash('shake256', { outputLength: 400 }).update(String(index)).digest();

export function saveInputs(folder: string, inputs: readonly Buffer[]): void {
  mkdirSync(folder, { recursive: true });
  for (const input of inputs.filter(({ length }) => length <= MAX_INPUT_BYTES)) {
    writeFileSync(join(folder, createHash('sha1').update(input).digest('hex')), input);
  }
}

export async function makeSeeds(target: Target, scratchFolder: string): Promise<Buffer[]> {
  if (target === 'calls') return Array.from({ length: 200 }, (_, index) => noise(index));
  run('npm', ['run', '-s', 'build:dev']);
  const seeds = await fromCases(CASE_FILES[target]);
  if (target === 'mxnet') return seeds;
  if (target === 'tflite') return [...seeds, ...fromStringModels()];
  return [...seeds, ...fromOnnxTests(scratchFolder), ...(await fromRandomGraphs()), ...(await fromOnnxSuite())];
}
