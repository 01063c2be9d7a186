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
import { exceeded, isQuantized, type Mode } from './bounds.js';
import type * as checks from './checks.js';
import { arenaLimit, slowProducts } from './expectations.js';
import { readManifest, type GoldenModel } from './manifest.js';

// The reference backend is the same code in both modules, and slow, so one engine runs it.
const ENGINES: { name: EngineName; threads: number; modes: Mode[]; needs: Requirement[] }[] = [
  { name: 'node', threads: 1, modes: ['simd', 'exact'], needs: [] },
  { name: 'node24', threads: 1, modes: ['simd', 'exact', 'reference'], needs: [needsNode24()] },
  { name: 'chromium', threads: 2, modes: ['simd', 'exact'], needs: [needsChromium] },
];

for (const { name, threads, modes, needs } of ENGINES) {
  describeWhen([needsShared, ...needs], `published models in ${name}`, () => {
    const models = readManifest();
    const named = (part: string) => models.find(({ file }) => file.includes(part)) as GoldenModel;
    let server: Server;
    let engine: Engine<typeof checks>;

    beforeAll(async () => {
      server = await serve({
        folders: { '/': sharedPath('models') },
        headers: { 'Access-Control-Allow-Origin': '*' },
      });
      engine = await openEngine(name, new URL('checks.ts', import.meta.url));
    });
    afterAll(async () => {
      await server.close();
      await engine.close();
    });

    test('relaxed SIMD is used wherever it exists', async () => {
      const exists = name !== 'node' || parseInt(process.versions.node) >= 21;
      expect(await engine.call('hasRelaxedSimd')).toBe(exists);
    });

    for (const model of models) {
      const applicable = modes.filter((mode) => mode !== 'exact' || isQuantized(model));
      test.each(applicable)(`${model.file} matches its golden outputs: %s`, async (mode) => {
        const report = await engine.call('checkModel', server.url, model, mode, threads);
        expect(exceeded(report.deviations)).toEqual([]);
        expect(report.memory.arena).toBeLessThanOrEqual(arenaLimit(report));
        if (mode === 'reference') return;
        expect(report.profile.some(({ backend }) => backend === 'simd')).toBe(true);
        expect(slowProducts(report)).toEqual([]);
      });
    }

    test('one session follows changes of the input size', async () => {
      const found = await engine.call('checkSizes', server.url, named('ppocr_v3_det'), [
        [128, 224],
        [160, 288],
      ]);
      // A map without text would be near zero everywhere, and would test nothing.
      for (const { bound } of found) expect(bound).toBeGreaterThan(5e-4);
      expect(exceeded(found)).toEqual([]);
    });

    test.each(['mtcnn_pnet', 'silero_vad', 'kws_ds_cnn_int8'])(
      'the heap is flat over 1,000 runs of %s',
      async (part) => {
        const [before, after] = await engine.call('heapAround', server.url, named(part), 1000);
        expect(before[0]).toBeGreaterThan(0);
        expect(after).toEqual(before);
      },
    );
  });
}
