// The small shared files that show one fault or one exporter's form each, through the packed tarball.
import { readdirSync } from 'node:fs';

import { afterAll, beforeAll, expect, test } from '@jest/globals';

import {
  describeWhen,
  needsChromium,
  needsNode24,
  needsShared,
  openEngine,
  serve,
  sharedPath,
} from '../support/index.js';
import type { Engine, EngineName, Requirement, Server } from '../support/index.js';
import { exceeded } from './bounds.js';
import type * as checks from './case-checks.js';

const ENGINES: { name: EngineName; threads: number; needs: Requirement[] }[] = [
  { name: 'node', threads: 1, needs: [] },
  { name: 'node24', threads: 1, needs: [needsNode24()] },
  { name: 'chromium', threads: 2, needs: [needsChromium] },
];

for (const { name, threads, needs } of ENGINES) {
  describeWhen([needsShared, ...needs], `the shared cases in ${name}`, () => {
    let server: Server;
    let engine: Engine<typeof checks>;

    beforeAll(async () => {
      server = await serve({ folders: { '/': sharedPath('cases') }, headers: { 'Access-Control-Allow-Origin': '*' } });
      engine = await openEngine(name, new URL('case-checks.ts', import.meta.url));
    });
    afterAll(async () => {
      await server.close();
      await engine.close();
    });

    test.each(readdirSync(sharedPath('cases')))('%s gives its expected outputs', async (folder) => {
      const files = readdirSync(sharedPath('cases', folder));
      const found = await engine.call('checkCase', new URL(`${folder}/`, server.url).href, files, threads);
      expect(found).toHaveLength(files.filter((file) => file.startsWith('output_')).length);
      expect(exceeded(found)).toEqual([]);
    });
  });
}
