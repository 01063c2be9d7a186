import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from '@jest/globals';

import { DIGIT_MODEL, DIGIT_PICTURE } from '../support/digit.js';
import { describeWhen, needsShared, projectRoot, sharedPath } from '../support/index.js';
import { installedCli } from './installed-cli.js';

const { folder, lanewise, json, write } = installedCli();

test('the help lists each command, and the manual each of their flags', () => {
  const manual = readFileSync(join(projectRoot, 'docs', 'command-line.md'), 'utf8');
  const commands = [...lanewise('--help').stdout.matchAll(/^ {2}lanewise (\w+)/gm)].map(([, name]) => name);
  expect(commands).toEqual(['inspect', 'run', 'bench', 'compare', 'info']);
  for (const command of commands) {
    for (const [, flag] of lanewise(command, '--help').stdout.matchAll(/^ {2}(--[\w-]+)/gm))
      expect(manual).toContain(`\`${flag}`);
  }
});

test('info and the help show every backend option', () => {
  const { cpu, backends } = json('info');
  const [info, help] = [lanewise('info').stdout, lanewise('run', '--help').stdout];
  expect(info).toMatch(new RegExp(`CPU model +${cpu.model}\n`));
  expect(backends[0].options.length).toBeGreaterThan(2);
  for (const { name } of backends[0].options) for (const text of [info, help]) expect(text).toContain(`simd.${name}`);
});

test('inspect lists ports, operators and weights', () => {
  const { status, stdout } = lanewise('inspect', DIGIT_MODEL);
  expect(status).toBe(0);
  expect(stdout).toMatch(/float32 +\[1, 28, 28, 1\][^]*float32 +\[1, 10\][^]*3 +CONV_2D/);
  // The weights and biases of the layers in examples/digit/train.py.
  const parameters = 16 * (25 + 1) + 32 * (16 * 9 + 1) + 48 * (32 * 9 + 1) + 10 * (48 * 16 + 1);
  expect(json('inspect', DIGIT_MODEL).weightBytes / 4 / parameters).toBeCloseTo(1);
});

test('bench reports times, memory and layers, and writes a trace', () => {
  const report = json('bench', DIGIT_MODEL, '--runs', '20', '--threads', '1', '--trace', 'trace.json');
  expect(report).toMatchObject({ runs: 20, threads: 1 });
  expect(report.p95).toBeGreaterThanOrEqual(report.median);
  for (const figure of [report.load, report.firstRun, report.median, report.memory.weights])
    expect(figure).toBeGreaterThan(0);

  const { traceEvents } = JSON.parse(readFileSync(join(folder, 'trace.json'), 'utf8'));
  const convolutions = traceEvents.filter(({ name }: any) => name === 'CONV_2D');
  expect(convolutions).toEqual(
    Array(3).fill(expect.objectContaining({ ph: 'X', cat: 'simd', ts: expect.any(Number), dur: expect.any(Number) })),
  );
  expect(lanewise('bench', DIGIT_MODEL, '--runs', '1', '--profile', '--backends', 'reference').stdout).toMatch(
    /GFLOP\/s[^]*CONV_2D +reference\//,
  );
});

test('compare finds the backends agreed, and the first place where int8 weights part them', () => {
  const agreed = json('compare', DIGIT_MODEL, DIGIT_PICTURE);
  expect(agreed.firstDifference).toBeNull();
  expect(agreed.tensors.length).toBeGreaterThanOrEqual(5);

  const args = ['compare', DIGIT_MODEL, DIGIT_PICTURE, '--option', 'weights=int8', '--tolerance', '1e-4'];
  const { firstDifference, tensors } = json(...args);
  const first = tensors.findIndex(({ name }: any) => name === firstDifference);
  expect(first).toBeGreaterThan(0);
  expect(tensors.slice(0, first + 1).map(({ difference }: any) => difference > 1e-4)).toEqual([
    ...Array(first).fill(false),
    true,
  ]);
  expect(lanewise(...args)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(`first part at "${firstDifference}"`),
  });
});

describeWhen([needsShared], 'published models', () => {
  test('inspect shows quantization', () => {
    const { stdout } = lanewise('inspect', sharedPath('models/tflite/mobilenet_v2_1.0_224_uint8.tflite'));
    expect(stdout).toMatch(/input +uint8 +\[1, 224, 224, 3\] +scale 0.0078125, zero point 128/);
  });

  test('inspect names every unsupported operator, and fails', () => {
    const original = readFileSync(sharedPath('models/onnx/ultraface_rfb_320.onnx'), 'latin1');
    const altered = original.replaceAll('"\x04Relu', '"\x04Rely').replaceAll('"\x07Softmax', '"\x07Softmix');
    const { status, stdout } = lanewise('inspect', write('altered.onnx', Buffer.from(altered, 'latin1')));
    expect(status).toBe(1);
    expect(stdout).toMatch(/Rely +unsupported[^]*Softmix +unsupported/);
  });

  test('bench takes a shape for dynamic dims, and compare a quantized model', () => {
    const { layers } = json(
      'bench',
      sharedPath('models/onnx/ppocr_v3_det.onnx'),
      '--shape',
      'x=1,3,64,96',
      '--runs',
      '1',
      '--profile',
    );
    expect(layers.at(-1).dims.filter((size: number) => size > 1)).toEqual([64, 96]);
    expect(lanewise('compare', sharedPath('models/tflite/resnet8_cifar10_int8.tflite')).stdout).toMatch(
      /agree on all \d\d tensors/,
    );
  });
});
