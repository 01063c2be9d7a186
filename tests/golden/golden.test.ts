import { afterAll, beforeAll, expect, test } from '@jest/globals';

import {
  describeWhen,
  needsShared,
  openEngine,
  serve,
  sharedPath,
  type Engine,
  type Server,
} from '../support/index.js';
import { exceeded, isQuantized, type Mode } from './bounds.js';
import type * as checks from './checks.js';
import { ENGINES, type TestedEngine } from './engines.js';
import { arenaLimit, slowProducts } from './expectations.js';
import { testIntegerKernels } from './integer-kernels.js';
import { readManifest, type GoldenModel } from './manifest.js';

/** A small one that has depthwise, direct and pointwise convolutions. */
const BRIEF_FLOAT_MODEL = 'mobilenet_v1_0.25';

function modesOf(model: GoldenModel, { modes, isBrief }: TestedEngine): Mode[] {
  if (isQuantized(model)) return modes;
  if (isBrief) return model.file.includes(BRIEF_FLOAT_MODEL) ? ['simd'] : [];
  return modes.filter((mode) => mode !== 'exact');
}

function testPublishedModels(engine: () => Engine<typeof checks>, tested: TestedEngine): void {
  const models = readManifest();
  const named = (part: string) => models.find(({ file }) => file.includes(part)) as GoldenModel;
  let server: Server;

  beforeAll(async () => {
    server = await serve({ folders: { '/': sharedPath('models') }, headers: { 'Access-Control-Allow-Origin': '*' } });
  });
  afterAll(() => server.close());

  for (const model of models) {
    for (const mode of modesOf(model, tested)) {
      test(`${model.file} matches its golden outputs: ${mode}`, async () => {
        const report = await engine().call('checkModel', server.url, model, mode, tested.threads);
        expect(exceeded(report.deviations)).toEqual([]);
        expect(report.memory.arena).toBeLessThanOrEqual(arenaLimit(report));
        if (mode === 'reference') return;
        expect(report.profile.some(({ backend }) => backend === 'simd')).toBe(true);
        expect(slowProducts(report)).toEqual([]);
      });
    }
  }
  if (tested.isBrief) return;

  test('one session follows changes of the input size', async () => {
    const found = await engine().call('checkSizes', server.url, named('ppocr_v3_det'), [
      [128, 224],
      [160, 288],
    ]);
    // A map without text would be near zero everywhere, and would test nothing.
    for (const { bound } of found) expect(bound).toBeGreaterThan(5e-4);
    expect(exceeded(found)).toEqual([]);
  });

  test.each(['mtcnn_pnet', 'silero_vad', 'kws_ds_cnn_int8'])('the heap is flat over 1,000 runs of %s', async (part) => {
    const [before, after] = await engine().call('heapAround', server.url, named(part), 1000);
    expect(before[0]).toBeGreaterThan(0);
    expect(after).toEqual(before);
  });
}

for (const tested of ENGINES) {
  describeWhen(tested.needs, `in ${tested.name}`, () => {
    let engine: Engine<typeof checks>;
    beforeAll(async () => void (engine = await openEngine(tested.name, new URL('checks.ts', import.meta.url))));
    afterAll(() => engine.close());

    test('relaxed SIMD is used wherever it exists', async () => {
      expect(await engine.call('hasRelaxedSimd')).toBe(!tested.dot.test('_dot16'));
    });
    testIntegerKernels(() => engine, tested.dot);
    describeWhen([needsShared], 'published models', () => testPublishedModels(() => engine, tested));
  });
}
