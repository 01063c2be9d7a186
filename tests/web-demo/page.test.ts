import { expect, test } from '@jest/globals';
import sharp from 'sharp';

import { DIGIT_MODEL, DIGIT_PICTURE } from '../support/digit.js';
import { describeWhen, needsChromium } from '../support/index.js';
import { DemoPage } from './demo-page.js';

describeWhen([needsChromium], 'the demo', () => {
  const demo = new DemoPage();

  /** Of the sharp layer, at a share of its width and height. */
  const opacity = (x: number, y: number) =>
    demo.page
      .locator('#foreground')
      .evaluate(
        (canvas: HTMLCanvasElement, at) =>
          canvas.getContext('2d')!.getImageData(at.x * canvas.width, at.y * canvas.height, 1, 1).data[3],
        { x, y },
      );

  test('the first screen says what Lanewise is, runs a sample in one click, and leads to the docs', async () => {
    const page = await demo.open('');
    await demo.expectInView('#tagline', 'text=Docs', '#camera-sample', '#camera-toggle', '#stage');
    await demo.click('Try the sample');
    await demo.expectStatus(/Found a face, with 468 landmarks/);

    await page.getByRole('link', { name: 'Docs' }).click();
    await page.getByRole('link', { name: 'Command line', exact: true }).click();
    await page.getByRole('heading', { name: 'The command line' }).waitFor();
  });

  test('a camera that shows a face gives a sharp person, landmarks and the frame rate, until a picture is chosen', async () => {
    const page = await demo.open('camera', { permissions: ['camera'] });
    await demo.click('Start camera');
    await demo.expectStatus(/Found a face, with 468 landmarks/);
    await page.getByText(/\d+ frames\/s/).waitFor();
    expect(await opacity(0.5, 0.9)).toBeGreaterThan(200);
    expect(await opacity(0.95, 0.05)).toBeLessThan(50);

    await page.setInputFiles('#camera-picture', DIGIT_PICTURE);
    await demo.expectStatus(/No face is in view/);
    expect(await demo.texts('#camera-toggle')).toEqual(['Start camera']);
  });

  test('an unanswered camera prompt does not block a picture, and a late answer leaves the camera off', async () => {
    const page = await demo.open('camera', { permissions: ['camera'] });
    const prompt = await page.evaluateHandle(async () => {
      const stream = await navigator.mediaDevices.getUserMedia({ video: true });
      const held = { stream, answer() {} };
      navigator.mediaDevices.getUserMedia = () => new Promise((resolve) => (held.answer = () => resolve(stream)));
      return held;
    });
    await demo.click('Start camera');
    await demo.expectStatus(/Waiting for the camera/);
    await page.setInputFiles('#camera-picture', demo.portrait);
    await demo.expectStatus(/Found a face/);
    await prompt.evaluate((held) => held.answer());
    expect(await prompt.evaluate((held) => held.stream.active)).toBe(false);
  });

  test("errors speak to a visitor, and keep a programmer's words folded away", async () => {
    const page = await demo.open('camera');
    await demo.click('Start camera');
    await demo.expectStatus(/The camera was denied/);
    await demo.expectNewStatus(
      () => page.setInputFiles('#camera-picture', DIGIT_MODEL),
      /digit.tflite is not a picture/,
    );
    await demo.drop(demo.write('cut.flac', 'fLaC'));
    await demo.expectStatus(/cut.flac is not a sound that this browser can read/);
    await demo.click('Record');
    await page.getByText('The microphone was denied').waitFor();
    await demo.drop(demo.write('letter.onnx', 'Dear model,'));
    await demo.expectStatus(/^That file is not an ONNX, TFLite or MXNet model.$/);
    expect(await page.getByText('MODEL_FORMAT').isVisible()).toBe(false);
    await page.getByRole('tabpanel').getByText('Details').click();
    expect(await page.getByText('MODEL_FORMAT').isVisible()).toBe(true);
  });

  test('a digit is drawn from the keyboard alone', async () => {
    const page = await demo.open('camera');
    await page.getByRole('tab', { name: 'Camera' }).focus();
    for (const key of ['ArrowRight', 'Tab', 'Tab', 'Tab', ...Array(10).fill('Shift+ArrowDown')])
      await page.keyboard.press(key);
    await demo.expectStatus(/looks like 1\./);
  });

  test("on a phone, the digit's answer and Clear are in view while drawing, and no tab is too wide", async () => {
    const page = await demo.open('digit', { viewport: { width: 360, height: 640 } });
    const { x, y, width } = (await page.locator('#pad').boundingBox())!;
    await page.mouse.move(x + 0.25 * width, y + 0.2 * width);
    await page.mouse.down();
    await page.mouse.move(x + 0.7 * width, y + 0.2 * width, { steps: 4 });
    await page.mouse.move(x + 0.4 * width, y + 0.85 * width, { steps: 4 });
    await page.locator('#digit-answer', { hasText: '7' }).waitFor();
    await demo.expectInView('#pad', '#digit-answer', '#digit-clear');
    await page.mouse.up();
    await demo.click('Clear');
    await page.locator('#digit-answer:empty').waitFor();

    for (const tab of await page.getByRole('tab').all()) {
      await tab.click();
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
    }
  });

  test("the address's hash selects the tab, and a file that is dropped anywhere goes to the tab for it", async () => {
    const page = await demo.open('search');
    expect(await demo.selectedTab()).toBe('Search');
    await demo.drop(demo.portrait);
    await demo.expectStatus(/Found a face/);
    expect(page.url()).toMatch(/#\/camera$/);

    await page.evaluate(() => (location.hash = '#digit'));
    await page.locator('#pad').waitFor();
    await demo.drop(demo.write('on paper.png', await sharp(DIGIT_PICTURE).negate().toBuffer()));
    await demo.expectStatus(/looks like 7/);
    await demo.drop(DIGIT_MODEL, DIGIT_PICTURE);
    await demo.expectStatus(/Ran in/);
    expect(await demo.selectedTab()).toBe('Your model');
  });

  test('the settings have plain names, every choice works here, and none downloads a model again', async () => {
    const page = await demo.open('digit');
    await demo.expectNewStatus(() => demo.click('Try the sample'), /looks like 7/);
    expect((await demo.texts('#settings')).join()).not.toMatch(/cpuModel|exactRounding|winograd|relaxed-|minimize/i);

    const statuses: number[] = [];
    page.on('response', (response) => response.url().endsWith('.tflite') && statuses.push(response.status()));
    const choices = await page
      .locator('#settings option:not([selected])')
      .evaluateAll((options: HTMLOptionElement[]) =>
        options.filter(({ selected }) => !selected).map((option) => [option.closest('select')!.name, option.value]),
      );
    expect(choices).toContainEqual(['cpuModel', expect.stringMatching(/^simd/)]);
    for (const [name, value] of choices.filter(([name, value]) => name !== 'threads' || value === '1')) {
      await demo.choose(name, value);
      await demo.expectNewStatus(() => demo.click('Try the sample'), /looks like 7/);
      if (name === 'backend') await demo.choose(name, 'simd');
    }
    expect(new Set(statuses)).toEqual(new Set([304]));
  });
});
