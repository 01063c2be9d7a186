import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from '@jest/globals';
import sharp from 'sharp';
import wavefile from 'wavefile';

import { formatNpy } from '../../js/workbench/files/npy.js';
import { DIGIT_MODEL, DIGIT_PICTURE, digitModelWithOutput } from '../support/digit.js';
import { describeWhen, needsShared, parseNpy, sharedPath } from '../support/index.js';
import { installedCli } from './installed-cli.js';

const { folder, lanewise, json, write } = installedCli();
const NAMES = ['zero', 'one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine'];

const seven = () => sharp(DIGIT_PICTURE);
const bestOf = (result: any) => result.outputs[0].top[0];
const readNpy = (...path: string[]) => parseNpy(readFileSync(join(...path)));

test('greyscale, transparent, progressive, 16-bit, large and EXIF-rotated pictures give the same answer', async () => {
  const grey = await seven().greyscale().raw().toBuffer();
  // Black throughout, and see-through where the ink is: on white, that is the original.
  const stencil = Buffer.from([...grey].flatMap((value) => [0, 0, 0, 255 - value]));
  write(
    'kinds/transparent.png',
    await sharp(stencil, { raw: { width: 28, height: 28, channels: 4 } })
      .png()
      .toBuffer(),
  );
  // White throughout, and see-through where the paper is: on black, that is the original too.
  const chalk = Buffer.from([...grey].flatMap((value) => [255, 255, 255, value]));
  write(
    'kinds/chalk.png',
    await sharp(chalk, { raw: { width: 28, height: 28, channels: 4 } })
      .png()
      .toBuffer(),
  );
  write('kinds/grey.png', readFileSync(DIGIT_PICTURE));
  write('kinds/deep.png', await seven().toColourspace('rgb16').png().toBuffer());
  write('kinds/large.webp', await seven().resize(900, 700, { fit: 'fill' }).webp().toBuffer());
  write('kinds/progressive.JPG', await seven().jpeg({ progressive: true }).toBuffer());
  write('kinds/rotated.jpg', await seven().rotate(-90).withMetadata({ orientation: 6 }).jpeg().toBuffer());

  const results = json('run', DIGIT_MODEL, 'kinds');
  expect(results).toHaveLength(7);
  for (const result of results)
    expect([result.input, bestOf(result)]).toEqual([result.input, { index: 7, score: expect.closeTo(1, 1) }]);
});

test('in a folder, one bad file is reported and the rest still run', () => {
  write('mixed/a.png', readFileSync(DIGIT_PICTURE).subarray(0, 100));
  write('mixed/b.png', readFileSync(DIGIT_PICTURE));
  write('mixed/c.npy', 'not an array');
  write('mixed/.DS_Store', '');
  const { status, stdout, stderr } = lanewise('run', DIGIT_MODEL, 'mixed');
  expect(status).toBe(1);
  expect(stdout).toMatch(/^mixed\/b.png .*\n.*class 7/);
  expect(stderr.match(/^error: cannot read mixed\/\S+/gm)).toEqual([
    'error: cannot read mixed/a.png:',
    'error: cannot read mixed/c.npy:',
  ]);
});

test('labels may have a BOM, CRLF and empty rows at the end', () => {
  const labels = write('windows.txt', `\ufeff${NAMES.join('\r\n')}\r\n\r\n\r\n`);
  const [{ outputs }] = json('run', DIGIT_MODEL, DIGIT_PICTURE, '--labels', labels, '--top', '10');
  expect(outputs[0].assumed).toBeUndefined();
  expect(outputs[0].top).toHaveLength(10);
  for (const { index, label } of outputs[0].top) expect(label).toBe(NAMES[index]);
});

test.each([
  [NAMES.slice(1), /9 labels for 10 classes; assuming that class 0 is "background"/, 'seven (class 7)'],
  [['none', ...NAMES], /11 labels for 10 classes; assuming that the first, "none"/, 'seven (class 7)'],
  [NAMES.slice(5), /5 labels fit no output/, '  class 7'],
])('with the labels %j it says what it assumed', (names, assumption, answer) => {
  const { stdout, stderr } = lanewise(
    'run',
    DIGIT_MODEL,
    DIGIT_PICTURE,
    '--labels',
    write('labels.txt', names.join('\n')),
  );
  expect(stderr).toMatch(assumption);
  expect(stdout.split('\n')[1]).toContain(answer);
});

test('names and labels stay text, and never choose where a file goes', () => {
  const model = write('odd/model.tflite', digitModelWithOutput('../../up\x1b[2J\r'));
  const labels = write('odd/labels.txt', NAMES.map((name) => `\x1b]0;${name}\x07\u009b`).join('\n'));
  const ran = lanewise('run', model, DIGIT_PICTURE, DIGIT_PICTURE, '--labels', labels, '--out', 'odd/out');
  const inspected = lanewise('inspect', model).stdout;
  expect(ran.stdout).toContain('\\u001b]0;seven\\u0007\\u009b');
  expect(inspected).toContain('../../up\\u001b[2J\\u000d');
  expect((ran.stdout + inspected).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  expect(readdirSync(join(folder, 'odd', 'out'))).toEqual(['sample-2.output_0.npy', 'sample.output_0.npy']);
  expect(readNpy(folder, 'odd/out/sample.output_0.npy')).toMatchObject({ type: 'float32', dims: [1, 10] });
});

test('a .npy file may be float64, in Fortran order, and without the batch axis', async () => {
  const transposed = await seven().greyscale().rotate(90).raw().toBuffer();
  const mirrored = await sharp(transposed, { raw: { width: 28, height: 28, channels: 1 } })
    .flop()
    .greyscale()
    .raw()
    .toBuffer();
  const bytes = formatNpy({
    type: 'float64',
    data: Float64Array.from(mirrored, (value) => value / 255),
    dims: [28, 28, 1],
  });
  const file = write(
    'fortran.npy',
    Buffer.from(Buffer.from(bytes).toString('latin1').replace('False', 'True '), 'latin1'),
  );
  const [fromArray, fromPicture] = json('run', DIGIT_MODEL, file, DIGIT_PICTURE);
  expect(bestOf(fromArray)).toEqual({ index: 7, score: expect.closeTo(bestOf(fromPicture).score, 5) });
});

test.each([
  [['run', DIGIT_MODEL], 2, /name an input/],
  [['run', DIGIT_MODEL, DIGIT_PICTURE, '--treads', '2'], 2, /--treads/],
  [['run', DIGIT_MODEL, DIGIT_PICTURE, '--mean', 'half'], 2, /--mean takes numbers/],
  [['run', DIGIT_MODEL, DIGIT_PICTURE, '--threads', '0'], 2, /--threads must be a positive integer/],
  [['run', DIGIT_MODEL, DIGIT_PICTURE, '--option', 'exact=true'], 1, /INVALID_OPTION.*exactRounding/s],
  [['run', DIGIT_MODEL, 'absent.png'], 1, /absent\.png/],
  [['run', 'absent.onnx', DIGIT_PICTURE], 1, /absent\.onnx/],
  [['run', DIGIT_PICTURE, DIGIT_MODEL], 1, /MODEL_FORMAT/],
  [['walk'], 2, /no command "walk"/],
])('%j ends with status %i and one plain message', (args, expected, message) => {
  const { status, stderr } = lanewise(...args);
  expect([status, stderr]).toEqual([expected, expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

describeWhen([needsShared], 'published models', () => {
  const model = (path: string) => sharedPath('models', path);
  const input = (name: string) => sharedPath('inputs', name);

  test('MobileNetV2 sees a military uniform', () => {
    const args = [model('tflite/mobilenet_v2_1.0_224_int8.tflite'), input('grace_hopper.png')];
    expect(lanewise('run', ...args, '--labels', input('imagenet_labels.txt')).stdout.split('\n')[1]).toContain(
      'military uniform',
    );
  });

  test('a channels-first model with --imagenet sees a cat', () => {
    const [result] = json(
      'run',
      model('onnx/shufflenet_v2_int8.onnx'),
      input('chelsea.png'),
      '--imagenet',
      '--labels',
      input('imagenet_labels.txt'),
    );
    expect(bestOf(result).label).toMatch(/cat\b/);
  });

  test('YAMNet hears speech, in 48 kHz 24-bit stereo too', () => {
    const wave = new wavefile.WaveFile(readFileSync(input('yes_1000ms.wav')));
    const tripled = [...wave.getSamples()].flatMap((sample) => Array(3).fill(sample * 256));
    wave.fromScratch(2, 48000, '24', [tripled, tripled]);
    const results = json(
      'run',
      model('tflite/yamnet.tflite'),
      input('yes_1000ms.wav'),
      write('stereo.wav', wave.toBuffer()),
    );
    expect(results.map(bestOf)).toMatchObject([{ label: 'Speech' }, { label: 'Speech' }]);
  });

  test.each([
    ['onnx/silero_vad.onnx', ['sr=16000', 'input_0.npy', 'input_1.npy']],
    ['mxnet/mtcnn_onet-symbol.json', ['input_0.npy']],
  ])('%s writes its golden output', (path, operands) => {
    const golden = model(`${path}.golden`);
    const [{ files }] = json(
      'run',
      model(path),
      ...operands.map((name) => (name.includes('=') ? name : join(golden, name))),
      '--out',
      'out',
    );
    const expected = [...(readNpy(golden, 'output_0.npy').data as Float32Array)];
    expect([...readNpy(folder, files[0]).data]).toEqual(expected.map((value) => expect.closeTo(value, 3)));
  });
});
