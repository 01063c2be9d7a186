import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';

import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import sharp from 'sharp';

import { buildDemoSite } from '../../scripts/demo-site.js';
import { installedPackage, launchChromium, projectRoot, serve, type Server } from '../support/index.js';

export const SPEECH = join(projectRoot, 'web-demo', 'samples', 'speech.wav');

/** Builds the site around the installed tarball, in a folder of its own. */
export async function buildSite(hub?: string): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'lanewise-demo-'));
  await buildDemoSite(folder, join(installedPackage().folder, 'node_modules', 'lanewise'), hub);
  return folder;
}

/** The demo under a sub-path, in a Chromium whose camera shows the sample's face and whose microphone hears its speech. */
export class DemoPage {
  page!: Page;
  server!: Server;
  folder!: string;
  private browser!: Browser;
  private errors: Error[] = [];

  constructor(hub?: () => string) {
    beforeAll(async () => {
      this.folder = await buildSite(hub?.());
      this.server = await serve({ folders: { '/demo/': this.folder } });
      const frame = await sharp(this.portrait).resize(640, 480).jpeg().toBuffer();
      this.browser = await launchChromium([
        '--use-fake-device-for-media-stream',
        `--use-file-for-fake-video-capture=${this.write('camera.mjpeg', frame)}`,
        `--use-file-for-fake-audio-capture=${SPEECH}`,
        '--deny-permission-prompts',
        '--js-flags=--expose-gc',
      ]);
    });
    afterEach(async () => {
      await this.page.close();
      expect(this.errors.splice(0)).toEqual([]);
    });
    afterAll(async () => {
      await this.browser.close();
      await this.server.close();
      rmSync(this.folder, { recursive: true });
    });
  }

  get portrait(): string {
    return join(this.folder, 'samples', 'portrait.png');
  }

  write(name: string, content: string | Uint8Array): string {
    writeFileSync(join(this.folder, name), content);
    return join(this.folder, name);
  }

  async open(tab: string, options: BrowserContextOptions = {}): Promise<Page> {
    this.page = await this.browser.newPage({ viewport: { width: 1366, height: 650 }, ...options });
    this.page.setDefaultTimeout(90_000);
    this.page.on('pageerror', (error) => this.errors.push(error));
    await this.page.goto(`${this.server.url}demo/${tab && `#/${tab}`}`);
    await this.page.locator('[name=threads]').waitFor({ state: 'attached' });
    return this.page;
  }

  button = (name: string) => this.page.getByRole('button', { name, exact: true });
  click = (name: string) => this.button(name).click();
  texts = (selector: string) => this.page.locator(selector).allTextContents();
  selectedTab = () => this.page.getByRole('tab', { selected: true }).textContent();

  /** Waits for the panel to report `expected` or a failure, whichever comes first. */
  async expectStatus(expected: RegExp): Promise<void> {
    const status = this.page.getByRole('tabpanel').locator('.status');
    await status
      .filter({ hasText: expected })
      .or(status.and(this.page.locator('.failed')))
      .waitFor();
    expect(await status.textContent()).toMatch(expected);
  }

  /** For where the status may still be that of the step before. */
  async expectNewStatus(step: () => Promise<unknown>, expected: RegExp): Promise<void> {
    await this.page.locator('.status').evaluateAll((lines) => {
      for (const line of lines) Object.assign(line, { textContent: '', className: 'status' });
    });
    await step();
    await this.expectStatus(expected);
  }

  async choose(setting: string, value: string): Promise<void> {
    await this.click('Settings');
    await this.page.locator('#settings details').evaluate((details: HTMLDetailsElement) => (details.open = true));
    await this.page.selectOption(`[name=${setting}]`, value);
    await this.click('Done');
  }

  /** Drops files on the footer, which is no panel's. */
  async drop(...paths: string[]): Promise<void> {
    const files = paths.map((path) => [basename(path), readFileSync(path, 'base64')]);
    const dataTransfer = await this.page.evaluateHandle((given) => {
      const transfer = new DataTransfer();
      for (const [name, text] of given)
        transfer.items.add(new File([Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0))], name));
      return transfer;
    }, files);
    for (const type of ['dragover', 'drop']) await this.page.dispatchEvent('footer', type, { dataTransfer });
  }

  /** Whether all of each element is on the screen. */
  async expectInView(...selectors: string[]): Promise<void> {
    const screen = this.page.viewportSize()!;
    for (const selector of selectors) {
      const { x, y, width, height } = (await this.page.locator(selector).boundingBox())!;
      expect([selector, x >= 0 && y >= 0 && x + width <= screen.width && y + height <= screen.height]).toEqual([
        selector,
        true,
      ]);
    }
  }
}
