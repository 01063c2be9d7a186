import { readFileSync } from 'node:fs';

import { describe, expect, test } from '@jest/globals';
import { inspect, registerOperator, Session, Tensor, type LoadOptions } from 'lanewise';

import { difference } from '../onnx/compare.js';
import { numbers } from '../support/cases.js';
import { describeWhen, needsShared, sharedPath } from '../support/index.js';
import { parseNpy } from '../support/npy.js';
import { caseNamed, floats, sourceOf } from './fixtures.js';

function load(file: 'models' | 'samples', name: string, options: LoadOptions = {}): Promise<Session> {
  return Session.load(sourceOf(caseNamed(`tflite_${file}`, name)), { threads: 1, ...options });
}

async function runOnce(sample: string, input: Tensor): Promise<number[]> {
  const session = await load('samples', sample);
  const [output] = Object.values(await session.run({ t0: input }));
  session.dispose();
  return numbers(output);
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

describe('a TFLite model', () => {
  test('names its dynamic dimensions for their axes, by which they can be fixed', async () => {
    const session = await load('models', 'a U-Net at two sizes', { dims: { dim_0: 1 } });
    expect(session.inputs[0].dims).toEqual([1, 'dim_1', 'dim_2', 3]);
    session.dispose();
  });

  test('lists its signatures, and takes its ports from the chosen one', async () => {
    const session = await load('models', 'variables', { signature: 'project' });
    expect([...session.signatures].sort()).toEqual(['project', 'step']);
    expect(session.inputs.map(({ name, dims }) => [name, dims])).toEqual([
      ['gain', []],
      ['rows', ['dim_0', 2]],
    ]);
    session.dispose();
  });

  test('offers the labels that its metadata names, without their BOM and carriage returns', async () => {
    const session = await load('models', 'a metadata archive');
    expect(session.labels).toEqual(['cat', '', 'sea lion', 'café']);
    session.dispose();
  });

  test('loads without labels when its archive is cut off', async () => {
    const bytes = sourceOf(caseNamed('tflite_models', 'a metadata archive')) as Buffer;
    const session = await Session.load(bytes.subarray(0, -30), { threads: 1 });
    expect(session.labels).toEqual([]);
    session.dispose();
  });
});

describeWhen([needsShared], 'a published TFLite model', () => {
  test('offers its labels', async () => {
    const session = await Session.load(sharedPath('models', 'tflite', 'yamnet.tflite'), { threads: 1 });
    expect([session.labels.length, session.labels[0]]).toEqual([521, 'Speech']);
    session.dispose();
  });
});

describe("TFLite's random operators", () => {
  const count = new Tensor('int32', Int32Array.of(4000), [1]);

  test('RANDOM_UNIFORM fills the unit interval evenly', async () => {
    const values = await runOnce('uniform', count);
    expect(values.every((value) => value >= 0 && value < 1)).toBe(true);
    expect(mean(values)).toBeCloseTo(1 / 2, 1);
    expect(mean(values.map((value) => value * value))).toBeCloseTo(1 / 3, 1);
  });

  test('RANDOM_STANDARD_NORMAL has a mean of 0 and a deviation of 1', async () => {
    const values = await runOnce('normal', count);
    expect(mean(values)).toBeCloseTo(0, 1);
    expect(Math.sqrt(mean(values.map((value) => value * value)))).toBeCloseTo(1, 1);
  });

  test('MULTINOMIAL draws each class as often as its logit says', async () => {
    const shares = [0.1, 0.6, 0.3];
    const draws = await runOnce('multinomial', floats(shares.map(Math.log), [1, 3]));
    shares.forEach((share, index) => {
      expect(mean(draws.map((draw) => Number(draw === index)))).toBeCloseTo(share, 1);
    });
  });
});

describe("a user's operator in a TFLite model", () => {
  test.each([
    ['custom', 'Amplify', { gain: 2.5, name: 'é', sizes: [1, -300], inner: { on: true } }],
    ['raw options', 'Inspect', { bytes: [1, 2, 255] }],
  ])('is given its options: %s', async (sample, name, options) => {
    let seen: unknown;
    registerOperator(
      name,
      ([input]) => [input.dims],
      ([input], attributes) => {
        seen = attributes;
        return [(input.data as Float32Array).map((value) => 2 * value)];
      },
    );
    expect(await runOnce(sample, floats([1, -3]))).toEqual([2, -6]);
    expect(seen).toEqual(options);
  });
});

describe('a TFLite model that cannot run', () => {
  test.each([
    ['edge tpu', 'UNSUPPORTED_OPERATOR', /compiled for the Edge TPU.*given to edgetpu_compiler/],
    ['flex', 'UNSUPPORTED_OPERATOR', /"FlexErf".*TensorFlow operators.*TFLITE_BUILTINS/],
    ['unknown', 'UNSUPPORTED_OPERATOR', /"Mystery" \(1 node\), "SKIP_GRAM" \(1 node\).*registerOperator/],
    ['recursive', 'LIMIT_EXCEEDED', /more than 64 deep/],
  ])('says why: %s', async (sample, code, message) => {
    await expect(load('samples', sample)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  });

  test('lists the signatures when it lacks the one asked for', async () => {
    await expect(load('models', 'variables', { signature: 'setp' })).rejects.toMatchObject({
      code: 'INVALID_OPTION',
      message: expect.stringMatching(/no signature "setp".*"step"/),
    });
  });

  test.each(['a U-Net at two sizes', 'buffers after the FlatBuffer'])('says that it is cut off: %s', async (name) => {
    const bytes = sourceOf(caseNamed('tflite_models', name)) as Buffer;
    for (const share of [0.1, 0.5, 0.9]) {
      await expect(Session.load(bytes.subarray(0, Math.floor(bytes.length * share)))).rejects.toMatchObject({
        code: 'MODEL_INVALID',
        message: expect.stringContaining('cut off'),
      });
    }
  });
});

describeWhen([needsShared], 'a published TFLite model', () => {
  test('has its metadata as texts, and its normalisation on the input', async () => {
    const { metadata, inputs } = await inspect(sharedPath('models/tflite/mobilenet_v2_1.0_224_uint8.tflite'));
    expect(metadata).toMatchObject({ name: 'ImageClassifier', min_runtime_version: '1.5.0' });
    expect(inputs[0].normalization).toEqual({ mean: [127.5], std: [127.5] });
  });

  test('runs at the size that the option shapes gives, as after resize_tensor_input', async () => {
    const path = (name: string) => sharedPath('cases/tflite_resize_input', name);
    const [x, expected] = ['input_0.npy', 'output_0.npy'].map((name) => parseNpy(readFileSync(path(name))));
    using session = await Session.load(path('model.tflite'), { threads: 1, shapes: { x: [1, 'height', 'width', 3] } });
    expect(difference((await session.run({ x })).Identity, expected)).toBeUndefined();
  });
});
