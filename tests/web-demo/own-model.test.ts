import { readFileSync } from 'node:fs';

import { expect, test } from '@jest/globals';
import sharp from 'sharp';

import { formatNpy } from '../../js/workbench/files/npy.js';
import { loopModel } from '../api/models.js';
import { DIGIT_MODEL, DIGIT_PICTURE, digitModelWithOutput } from '../support/digit.js';
import { describeWhen, needsChromium, needsShared, sharedPath } from '../support/index.js';
import * as models from '../workbench/models.js';
import { tone, waveOf } from '../workbench/sounds.js';
import { DemoPage } from './demo-page.js';

const MARKUP = '<img src=x onerror=alert()>';

describeWhen([needsChromium], "the demo, with a visitor's model", () => {
  const demo = new DemoPage();
  const give = (expected: RegExp, ...files: string[]) =>
    demo.expectNewStatus(() => demo.page.setInputFiles('#model-files', files), expected);
  const headlines = () => demo.texts('#model-outputs h3');
  const notes = async () => (await demo.texts('#model-notes li')).join('\n');
  const plain = async (background: string) =>
    demo.write(
      'plain.png',
      await sharp({ create: { width: 64, height: 64, channels: 3, background } })
        .png()
        .toBuffer(),
    );

  /** As the screen shows it, at a share of the drawing's width and height. */
  async function colourAt(x: number, y: number): Promise<number[]> {
    const { data, info } = await sharp(await demo.page.locator('.layers').screenshot())
      .raw()
      .toBuffer({ resolveWithObject: true });
    const at = (Math.round(y * info.height) * info.width + Math.round(x * info.width)) * info.channels;
    return [...data.subarray(at, at + 3)];
  }

  test('labels and a picture that come with the model are used, and names stay text', async () => {
    const page = await demo.open('model', { viewport: { width: 360, height: 700 } });
    const labels = demo.write('labels.json', JSON.stringify({ 9: 'nine', 7: MARKUP, 0: 'zero' }));
    const sound = demo.write('tone.wav', waveOf(tone(100)).toBuffer());
    await give(/Ran in/, labels, DIGIT_PICTURE, sound, demo.write('odd.tflite', digitModelWithOutput(MARKUP)));
    expect(await demo.texts('#model-outputs .strong .label')).toEqual([MARKUP]);
    expect(await demo.texts('#ports td')).toContain(MARKUP);
    expect(await page.locator('#model-panel img').count()).toBe(0);
    expect(await page.getByRole('img', { name: 'sample.png' }).isVisible()).toBe(true);
    expect(await notes()).toContain('no use for tone.wav');
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  });

  test('a white drawing on a transparent ground is seen', async () => {
    await demo.open('model');
    const ink = await sharp(DIGIT_PICTURE).greyscale().raw().toBuffer();
    const chalk = Buffer.from([...ink].flatMap((level) => [255, 255, 255, level]));
    const picture = await sharp(chalk, { raw: { width: 28, height: 28, channels: 4 } })
      .png()
      .toBuffer();
    await give(/Ran in/, DIGIT_MODEL, demo.write('chalk.png', picture));
    expect(await headlines()).toEqual([expect.stringMatching(/\b7\b/)]);
  });

  test('a picture may come before the model, noise is called noise, and no old result outlasts a new file', async () => {
    await demo.open('model');
    await give(/Got sample.png. Now choose a model/, DIGIT_PICTURE);
    await give(/Ran in/, DIGIT_MODEL);
    expect(await headlines()).toEqual(['class 7']);
    await give(/cut.png is not a picture/, demo.write('cut.png', 'PNG'));
    expect(await headlines()).toEqual([]);

    await demo.expectNewStatus(() => demo.click('Remove'), /Ready/);
    await demo.expectNewStatus(() => demo.click('Run'), /Ran in/);
    expect(await notes()).toContain('Random data was used');
    const array = formatNpy({ type: 'float32', data: new Float32Array(4), dims: [4] });
    await give(/does not fit it/, demo.write('small.npy', array));
    expect(await headlines()).toEqual([]);
    await give(/cut.npy cannot be used: it is cut off/, demo.write('cut.npy', array.subarray(0, 20)));
  });

  test('a picture, a heat map, boxes and a mask are drawn', async () => {
    const page = await demo.open('model');
    await give(/Ran in/, demo.write('negative.onnx', models.negativeModel('float16')), await plain('#ff9900'));
    expect(await colourAt(0.5, 0.5)).toEqual([0, 102, 255]);

    await give(/Ran in/, demo.write('brightness.onnx', models.brightnessModel), DIGIT_PICTURE);
    expect(await headlines()).toEqual([expect.stringMatching(/^A heat map from 0 to /)]);
    const [red, , blue] = await colourAt(0.1, 0.9);
    expect(blue).toBeGreaterThan(red + 20);

    await give(
      /Ran in/,
      demo.write('boxes.onnx', models.boxModel),
      await plain('white'),
      demo.write('names.txt', `corner\n${MARKUP}`),
    );
    expect(await demo.texts('#model-outputs .label')).toEqual([MARKUP]);
    expect(await colourAt(0.5, 0.5)).toEqual([255, 255, 255]);
    expect(await colourAt(0.27, 0.21)).not.toEqual([255, 255, 255]);
    await demo.expectNewStatus(
      () => page.fill('#threshold', '0.2').then(() => page.press('#threshold', 'Enter')),
      /Ran in/,
    );
    expect(await headlines()).toEqual(['2 objects']);

    await demo.expectNewStatus(() => page.selectOption('#model-sample', 'mask'), /Ran in/);
    expect(await headlines()).toEqual([expect.stringMatching(/^A mask that covers [23]\d/)]);
    // The sample's jumper is blue, and its wall beige.
    const [[, jumperGreen, jumperBlue], [wallRed, wallGreen]] = [await colourAt(0.5, 0.9), await colourAt(0.5, 0.05)];
    expect([jumperGreen > jumperBlue, wallRed > wallGreen]).toEqual([true, true]);
  });

  test("a TFLite file's own mean and deviation are the default", async () => {
    const page = await demo.open('model');
    await give(/Ran in/, models.NORMALIZED_MODEL, await plain('rgb(110, 130, 150)'));
    expect(await colourAt(0.5, 0.5)).toEqual([51, 153, 255]);
    await demo.expectNewStatus(() => page.selectOption('#normalization', { label: '0 to 1' }), /Ran in/);
    expect(await colourAt(0.5, 0.5)).toEqual([110, 130, 150]);
  });

  test('a long sound is run window by window, and a sound that comes out plays', async () => {
    const page = await demo.open('model');
    await give(
      /Ran 3 windows/,
      demo.write('quieter.onnx', models.quieterModel),
      demo.write('tone.wav', waveOf(tone(20_000)).toBuffer()),
    );
    const played = await page.locator('#model-outputs audio').evaluate(async (audio: HTMLAudioElement) => {
      audio.muted = true;
      await audio.play();
      return audio.duration;
    });
    expect(played).toBe(1.25);
    expect(await page.locator('#model-outputs .waveform').isVisible()).toBe(true);

    await give(
      /Ran 3 windows/,
      demo.write('peak.onnx', models.peakModel),
      demo.write('steady.wav', waveOf(Array(1200).fill(0.25)).toBuffer()),
    );
    expect(await demo.texts('#model-outputs tbody tr:last-child td')).toEqual(['0.050 s', '0.075 s', '12000']);
  });

  test('numbers may be typed, and a table gives a result for each row', async () => {
    const page = await demo.open('model');
    await give(/Ready/, demo.write('price.onnx', models.priceModel()));
    await page.fill('[name=value]', '1, 2, 3');
    // A click on Run would run twice: first when the field loses the focus.
    await demo.expectNewStatus(() => page.press('[name=value]', 'Enter'), /Ran in/);
    expect(await headlines()).toEqual(['321']);

    await give(/Ran 2 rows/, demo.write('rows.csv', `\ufeffname;a;b;c\r\n${MARKUP};1,5;2;3\r\n\r\n=A1;0;0;1\r\n`));
    expect(await demo.texts('#model-outputs td:nth-child(-n+2)')).toEqual(['321.5', MARKUP, '100', '=A1']);
    // This collects the link's JavaScript wrapper though the link is on the page, and its URL must outlast that.
    await page.evaluate("gc({ type: 'minor', execution: 'async' })");
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Save as CSV').click()]);
    expect(readFileSync(await download.path(), 'utf8')).toContain(`"'=A1",0,0,1,100`);
  });

  test('a guessed size that fails is named as the cause, and one that works is found or asked for', async () => {
    const page = await demo.open('model');
    await give(/Ready/, demo.write('fussy.onnx', models.fussyModel(48)));
    await demo.expectNewStatus(() => demo.click('Run'), /Ran in/);
    expect(await notes()).toMatch(/the guess \[1, 3, 224, 224\] does not fit. It ran at \[1, 3, 48, 48\]/);

    await give(
      /the guess \[1, 3, 28, 28\] does not fit. No usual size.* Type the size/,
      demo.write('fussier.onnx', models.fussyModel(37)),
      DIGIT_PICTURE,
    );
    await page.fill('[name=size]', '37 x 37');
    await demo.expectNewStatus(() => page.press('[name=size]', 'Enter'), /Ran in/);
  });

  test('a slow run is ended by Stop, and by choosing another model', async () => {
    const page = await demo.open('model');
    const count = async (n: string, expected: RegExp) => {
      await page.fill('[name=value]', n);
      await demo.expectNewStatus(() => page.press('[name=value]', 'Enter'), expected);
    };
    await give(/Ready/, demo.write('loop.onnx', loopModel));
    await count('1e15', /Running/);
    await demo.expectNewStatus(() => demo.click('Stop'), /Stopped/);
    await count('3', /Ran in/);
    expect(await headlines()).toEqual(['3']);

    await count('1e15', /Running/);
    const closed = Promise.any(page.workers().map((worker) => worker.waitForEvent('close')));
    await give(/Ran in/, DIGIT_MODEL, DIGIT_PICTURE);
    await closed;
    await demo.button('Stop').waitFor({ state: 'hidden' });
  });

  test('a model is timed layer by layer as the settings say, and races both peers', async () => {
    await demo.open('model');
    await give(/Ran in/, DIGIT_MODEL, DIGIT_PICTURE);
    await demo.expectNewStatus(() => demo.click('Time the layers'), /Timed/);
    expect(await demo.texts('#model-speed .label')).toContainEqual(expect.stringMatching(/CONV_2D simd\//));
    await demo.expectNewStatus(() => demo.click('Race LiteRT.js'), /\d times the speed of LiteRT.js/);

    await demo.choose('backend', 'reference');
    await demo.expectNewStatus(() => demo.click('Time the layers'), /Timed/);
    expect((await demo.texts('#model-speed .label'))[0]).toMatch(/CONV_2D reference\//);

    await give(/Ready/, demo.write('price.onnx', models.priceModel()));
    await demo.expectNewStatus(() => demo.click('Race onnxruntime-web'), /\d times the speed of onnxruntime-web/);
  });

  describeWhen([needsShared], 'with published models', () => {
    const model = (path: string) => sharedPath('models', path);
    const input = (name: string) => sharedPath('inputs', name);

    test('a quantized MobileNet takes "0 to 255" as the bytes, and its own labels or chosen ones', async () => {
      const page = await demo.open('model');
      await give(/Ran in/, model('tflite/mobilenet_v2_1.0_224_int8.tflite'), input('chelsea.png'));
      await demo.expectNewStatus(() => page.selectOption('#normalization', { label: '0 to 255' }), /Ran in/);
      expect(await headlines()).toEqual([expect.stringMatching(/cat\b/)]);
      await give(/Ran in/, input('grace_hopper.png'), input('awkward/labels_unsorted.txt'));
      expect(await headlines()).toEqual(['military uniform']);
    });

    test('Silero hears real speech, and YAMNet a mu-law file', async () => {
      await demo.open('model');
      await give(/Ran \d+ windows/, model('onnx/silero_vad.onnx'), input('yes_1000ms.wav'));
      const chances = (await demo.texts('#model-outputs td:last-child')).map(Number);
      expect([chances[7] < 0.3, chances[19] > 0.9]).toEqual([true, true]);
      await give(/Ran 2 windows/, model('tflite/yamnet.tflite'), input('awkward/yes_mu_law.wav'));
      expect((await demo.texts('#model-outputs td'))[2]).toBe('Speech');
    });

    test.each([
      ['mobileface_v2', '0000', /^A vector of 256 numbers/],
      ['mtcnn_onet', '0001', /^class /],
    ])('the first Run of %s works, with its files chosen one by one', async (name, epoch, answer) => {
      await demo.open('model');
      await give(/Now choose the model's .params/, model(`mxnet/${name}-symbol.json`));
      await give(/Ready/, model(`mxnet/${name}-${epoch}.params`));
      await demo.expectNewStatus(() => demo.click('Run'), /Ran in/);
      expect((await headlines())[0]).toMatch(answer);
    });
  });
});
