import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from '@jest/globals';
import { zipSync } from 'fflate';
import sharp from 'sharp';
import wavefile from 'wavefile';

import { formatNpy } from '../../js/workbench/files/npy.js';
import { DIGIT_MODEL, DIGIT_PICTURE } from '../support/digit.js';
import { describeWhen, needsShared, parseNpy, sharedPath } from '../support/index.js';
import * as models from '../workbench/models.js';
import { tone, waveOf } from '../workbench/sounds.js';
import { installedCli } from './installed-cli.js';

const { program, folder, lanewise, json, write } = installedCli();
const read = (name: string) => readFileSync(join(folder, name));
const plain = (width: number, height: number, background: string) =>
  sharp({ create: { width, height, channels: 3, background } })
    .png()
    .toBuffer();
const pixelOf = async (name: string, left: number, top: number) => [
  ...(await sharp(read(name)).extract({ left, top, width: 1, height: 1 }).removeAlpha().raw().toBuffer()),
];

test('a reader that leaves early does not stop the files from being written', () => {
  for (let at = 0; at < 40; at++) write(`many/${at}.png`, readFileSync(DIGIT_PICTURE));
  const line = '"$0" run "$1" many --out piped 2>&1 | head -1';
  const { status } = spawnSync('bash', ['-o', 'pipefail', '-c', line, program, DIGIT_MODEL], { cwd: folder });
  expect([status, readdirSync(join(folder, 'piped')).length]).toEqual([0, 40]);
});

test('a float TIFF is read from 0 to 1, and other files name what is wrong with them', async () => {
  const floats = await sharp(await plain(16, 16, '#ff0000'))
    .toColourspace('scrgb')
    .tiff({ compression: 'none', predictor: 'none' })
    .toBuffer();
  const files = [
    write('floats.tif', floats),
    write('a.bmp', `BM${'\0'.repeat(80)}`),
    write('a.flac', 'fLaC'),
    write('empty.npy', ''),
  ];
  const results = json('run', write('negative.onnx', models.negativeModel()), ...files, '--out', 'kinds');
  expect(await pixelOf('kinds/floats.output_0.png', 8, 8)).toEqual([0, 255, 255]);
  expect(results.slice(1).map(({ error }: any) => error)).toEqual([
    expect.stringMatching(/BMP picture. Convert it to PNG/),
    expect.stringMatching(/\.flac sound, and only WAV/),
    expect.stringMatching(/it is empty/),
  ]);
});

test('a float16 input takes a picture, an array and a number', async () => {
  const array = formatNpy({ type: 'float32', data: new Float32Array(192).fill(0.25), dims: [3, 8, 8] });
  const files = [write('orange.png', await plain(20, 10, '#ff9900')), write('quarter.npy', array), '0.5'];
  const results = json('run', write('half.onnx', models.negativeModel('float16')), ...files, '--out', 'half');
  expect(await pixelOf('half/orange.output_0.png', 19, 9)).toEqual([0, 102, 255]);
  expect(results.slice(1).map(({ outputs }: any) => outputs[0].values.mean)).toEqual([0.75, 0.5]);
});

test("boxes are given in the picture's pixels, and drawn on it with labels that stay text", async () => {
  const labels = write('odd.json', JSON.stringify(['corner', '</text><rect width="999" height="999"/>\x1b']));
  const args = [
    'run',
    write('boxes.onnx', models.boxModel),
    write('wide.png', await plain(800, 400, 'white')),
    '--labels',
    labels,
  ];
  expect(lanewise(...args, '--out', 'boxes').stdout).toMatch(
    /0.9000 +<\/text>.*\\u001b \(class 1\) +400 × 200 at 200, 100\n +wrote/,
  );
  expect(await pixelOf('boxes/wide.output_0.png', 400, 300)).not.toEqual([255, 255, 255]);
  expect(await pixelOf('boxes/wide.output_0.png', 400, 200)).toEqual([255, 255, 255]);
  expect(json(...args, '--fit', 'cover', '--threshold', '0.2')[0].outputs[0].boxes).toMatchObject([
    { x: 300, y: 100, width: 200, height: 200 },
    { x: 200, y: 0, width: 50, height: 50, label: 'corner' },
  ]);
});

test('a long sound is run window by window, each with its time, and written whole', () => {
  const sound = tone(20_000);
  const args = ['run', write('quieter.onnx', models.quieterModel), write('tone.wav', waveOf(sound).toBuffer())];
  expect(lanewise(...args, '--out', 'cut').stderr).toMatch(/a longer sound is cut. --windows/);
  expect(new wavefile.WaveFile(read('cut/tone.output_0.wav')).getSamples()).toHaveLength(8000);

  const [{ windows }] = json(...args, '--windows', '--out', 'whole');
  expect(windows.map(({ start, end }: any) => [start, end])).toEqual([
    [0, 0.5],
    [0.5, 1],
    [1, 1.25],
  ]);
  const written = new wavefile.WaveFile(read('whole/tone.output_0.wav')).getSamples();
  expect([...written].map((sample) => sample / 32767)).toEqual(sound.map((sample) => expect.closeTo(sample / 2, 3)));
  expect(json(...args, '--hop', '6000')[0].windows.map(({ start }: any) => start)).toEqual([0, 0.375, 0.75]);
});

test("a streaming model is offered a window that works, and is given the sound's rate and its own state", () => {
  const args = [
    'run',
    write('peak.onnx', models.peakModel),
    write('steady.wav', waveOf(Array(1200).fill(0.25)).toBuffer()),
  ];
  expect(lanewise(...args)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/the guess \[1, 1200\] does not fit.*add --windows --shape x=1,400/),
  });
  expect(lanewise(...args, '--windows').stdout).toMatch(/0.000 s +0.025 s +4000\n.* 8000\n +0.050 s +0.075 s +12000\n/);
});

test('bench says when its guess of a size is the cause, and finds a size where there is a usual one', () => {
  expect(lanewise('bench', write('fussy.onnx', models.fussyModel(48)), '--runs', '1')).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/the guess \[1, 3, 224, 224\] does not fit. Using --shape x=1,3,48,48/),
  });
  expect(lanewise('bench', write('fussier.onnx', models.fussyModel(37)))).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/does not fit. No usual size fits either. Give the size with --shape.\n.*Reshape/),
  });
  expect(lanewise('bench', 'fussier.onnx', '--shape', 'x=1,3,9,9').stderr).not.toMatch(/guess/);
});

test('--shape overrules a fixed size', () => {
  const args = ['run', write('fixed.onnx', models.priceModel(1)), '1,2,3,0,0,1', '--shape', 'x=2,3'];
  expect(lanewise(...args)).toMatchObject({ status: 0, stdout: expect.stringMatching(/321\b.*\b100\b/s) });
});

test.each(['rows', 1, 2])('a table gives a result for each row, to a model whose batch is %j', (batch) => {
  const table = write('houses.csv', '\ufeffname;a;b;c\r\n=cmd();1,5;2;3\r\n\r\nBob;-4;0;0\r\nCy;0;0;1\r\n');
  const { stdout } = lanewise('run', write('price.onnx', models.priceModel(batch)), table, '--out', 'prices');
  expect(stdout).toMatch(/row +price\n +2 +321.5\n +4 +-4\n +5 +100\n/);
  expect(String(read('prices/houses.results.csv'))).toBe(
    `name,a,b,c,price\n"'=cmd()",1.5,2,3,321.5\nBob,-4,0,0,-4\nCy,0,0,1,100\n`,
  );
  expect(parseNpy(read('prices/houses.output_0.npy')).dims).toEqual([3, 1]);
});

test("a table's columns and an archive's arrays go to the inputs of their names", () => {
  const model = write('difference.onnx', models.differenceModel);
  const array = (value: number) => formatNpy({ type: 'float64', data: Float64Array.of(value), dims: [1, 1] });
  const archive = (arrays: Record<string, Uint8Array>) => write('arrays.npz', zipSync(arrays));
  expect(json('run', model, write('pair.csv', 'b,a\n2,7'))[0].rows[0].outputs[0].value).toBe(5);
  expect(json('run', model, archive({ 'b.npy': array(2), 'a.npy': array(7) }))[0].outputs[0].value).toBe(5);
  expect(lanewise('run', model, archive({ 'p.npy': array(2), 'q.npy': array(7) })).stderr).toMatch(
    /named p, q, .* inputs a, b/,
  );
});

test("a model's metadata gives the names of its classes, and the rate of its sound", async () => {
  const detector = write('named.onnx', models.withMetadata(models.boxModel, { names: "{0: 'corner', 1: 'middle'}" }));
  expect(lanewise('run', detector, write('white.png', await plain(64, 64, 'white'))).stdout).toContain(
    'middle (class 1)',
  );
  expect(lanewise('inspect', detector).stdout).toMatch(/Labels +2\n[^]*names +\{0: 'corner'/);
  const filter = write('narrow.onnx', models.withMetadata(models.quieterModel, { sample_rate: '8000' }));
  lanewise('run', filter, write('second.wav', waveOf(tone(16_000)).toBuffer()), '--out', 'narrow');
  const written = new wavefile.WaveFile(read('narrow/second.output_0.wav'));
  expect(written.fmt).toMatchObject({ sampleRate: 8000 });
  // A second of 440 Hz rises through a level 440 times.
  const rises = written.getSamples().filter((sample, at, all) => sample >= 1000 && all[at - 1] < 1000);
  expect(rises).toHaveLength(440);
});

test("a TFLite file's own mean and deviation are the default", async () => {
  const args = ['run', models.NORMALIZED_MODEL, write('grey.png', await plain(8, 8, 'rgb(125, 125, 125)'))];
  expect(json(...args)[0].outputs[0].values.mean).toBeCloseTo((125 - 100) / 50, 5);
  expect(json(...args, '--scale', '1/255')[0].outputs[0].values.mean).toBeCloseTo(125 / 255, 5);
  expect(lanewise(...args).stderr).toContain('the mean 100 and deviation 50');
});

test('texts and maps go in and come out', () => {
  const { stdout } = lanewise(
    'run',
    write('pets.onnx', models.petModel),
    write('pets.csv', '0.75,0.25\n0,1'),
    '--out',
    'pets',
  );
  expect(stdout).toMatch(/1 +cat +cat +0.75\n +2 +=dog +=dog +1\n/);
  expect(String(read('pets/pets.results.csv'))).toContain(`0,1,"'=dog","'=dog",1`);
  expect(JSON.parse(String(read('pets/pets.output_0.json')))).toEqual(['cat', '=dog']);

  const results = json(
    'run',
    write('echo.onnx', models.echoModel),
    'a fine film',
    write('texts.csv', 'id,text\n1,"no, 2"'),
  );
  expect([results[0].outputs[0].texts, results[1].rows[0].outputs[0].texts]).toEqual([['a fine film'], ['no, 2']]);
  for (const command of ['bench', 'compare']) expect(lanewise(command, 'pets.onnx').status).toBe(0);
});

describeWhen([needsShared], 'published models', () => {
  const model = (path: string) => sharedPath('models', path);
  const input = (name: string) => sharedPath('inputs', name);

  test('YAMNet hears speech in mu-law and in extensible floats', () => {
    const files = ['yes_mu_law.wav', 'yes_float_extensible.wav'].map((name) => input(`awkward/${name}`));
    for (const { outputs } of json('run', model('tflite/yamnet.tflite'), ...files)) {
      expect(outputs[0].top[0]).toMatchObject({ label: 'Speech', score: expect.closeTo(0.96, 1) });
    }
  });

  test.each([
    ['--labels', input('awkward/labels_list.json')],
    ['--labels', input('awkward/labels_unsorted.txt')],
    ['--scale', '1'],
  ])('MobileNetV2 sees a military uniform with %s %s', (...flags) => {
    const [{ outputs }] = json(
      'run',
      model('tflite/mobilenet_v2_1.0_224_int8.tflite'),
      input('grace_hopper.png'),
      ...flags,
    );
    expect(outputs[0].top[0].label).toBe('military uniform');
  });

  test('Silero hears the word in the second half of its recording', () => {
    const [{ windows }] = json('run', model('onnx/silero_vad.onnx'), input('yes_1000ms.wav'), '--windows');
    const chanceAt = (second: number) => windows.find(({ end }: any) => end > second).outputs[0].value;
    expect(chanceAt(0.3)).toBeLessThan(0.3);
    expect(chanceAt(0.7)).toBeGreaterThan(0.9);
  });

  test.each(['onnx/ultraface_rfb_320.onnx', 'tflite/face_detection_short_range.tflite'])(
    "%s finds the astronaut's face",
    (path) => {
      const [{ outputs }] = json('run', model(path), input('astronaut.png'), '--mean', '127', '--scale', '1/128');
      const [face, ...others] = outputs.find(({ kind }: any) => kind === 'boxes').boxes;
      // Her nose is at 224, 128.
      expect([face.x + face.width / 2, face.y + face.height / 2]).toEqual([
        expect.closeTo(224, -1.5),
        expect.closeTo(128, -1.5),
      ]);
      expect(others).toEqual([]);
    },
  );

  test("a face's embedding is no class", () => {
    const { stdout, stderr } = lanewise('run', model('mxnet/mobileface_v2-symbol.json'), input('astronaut.png'));
    expect(stderr).toContain('--shape data=1,3,112,112');
    expect(stdout).toContain('A vector of 256 numbers');
  });
});
