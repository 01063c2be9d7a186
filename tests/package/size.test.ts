import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

import { expect, test } from '@jest/globals';

import { DIGIT_MODEL } from '../support/digit.js';
import {
  describeWhen,
  importMapPage,
  installedPackage,
  launchChromium,
  libraryEntry,
  needsChromium,
  serve,
} from '../support/index.js';

const MAX_GZIPPED_BYTES = 600_000;

describeWhen([needsChromium], 'the download', () => {
  test('a page with threads fetches one wasm file, and at most 600 KB gzipped in all', async () => {
    const folder = join(installedPackage().folder, 'node_modules', 'lanewise');
    const server = await serve({
      folders: { '/lanewise/': folder },
      files: { '/': importMapPage({ lanewise: `/lanewise/${libraryEntry()}` }), '/model': readFileSync(DIGIT_MODEL) },
    });
    const browser = await launchChromium();
    try {
      const page = await browser.newPage();
      await page.goto(server.url);
      await page.evaluate(
        `import('lanewise').then(({ Session }) => Session.load('/model', { threads: 2 })).then(() => {})`,
      );
    } finally {
      await browser.close();
      await server.close();
    }
    const files = [...new Set(server.requests)]
      .filter((path) => path.startsWith('/lanewise/'))
      .map((path) => path.slice('/lanewise/'.length));
    const total = files.reduce((sum, file) => sum + gzipSync(readFileSync(join(folder, file)), { level: 9 }).length, 0);
    process.stderr.write(`A page fetches ${total} bytes gzipped: ${files.join(', ')}\n`);
    expect(files.filter((file) => file.endsWith('.wasm'))).toHaveLength(1);
    expect(total).toBeLessThanOrEqual(MAX_GZIPPED_BYTES);
  });
});
