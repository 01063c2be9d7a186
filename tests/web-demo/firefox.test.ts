import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from '@jest/globals';

import { inFirefox, visit } from '../package/pages.js';
import { describeWhen, needsProgram, projectRoot } from '../support/index.js';
import { quieterModel } from '../workbench/models.js';
import { buildSite } from './demo-page.js';

describeWhen([needsProgram('firefox-esr')], 'the demo in Firefox', () => {
  test('the samples run, and a model of pictures and one of sound are drawn', async () => {
    const site = await buildSite();
    const page = `${readFileSync(join(site, 'index.html'), 'utf8')}<script type="module" src="test/tour.js"></script>`;
    const { report } = await visit(inFirefox, {
      folders: { '/': site, '/test/': join(projectRoot, 'tests', 'web-demo', 'fixtures') },
      files: { '/': page, '/quieter.onnx': quieterModel },
    }).finally(() => rmSync(site, { recursive: true }));
    expect(report).toMatchObject({
      errors: [],
      camera: 'Found a face, with 468 landmarks.',
      digit: expect.stringContaining('looks like 7'),
      mask: expect.stringMatching(/^A mask that covers [23]\d/),
      overlayWidth: 800,
      sound: expect.stringMatching(/^Ran \d+ windows/),
      tab: 'Your model',
    });
    expect(report.settings).toBeGreaterThan(3);
  });
});
