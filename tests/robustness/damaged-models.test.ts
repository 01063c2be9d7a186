// Cuts off and damages the published models. LANEWISE_DAMAGED_COPIES asks for a longer search.
import { readFileSync } from 'node:fs';

import { expect, test } from '@jest/globals';
import { LanewiseError, memoryInfo, Session, Tensor } from 'lanewise';

import { sharedPath } from '../../scripts/shared.js';
import { readManifest, type GoldenModel } from '../golden/manifest.js';
import { anyOf, below, damageByte, damageNumber, damageWord } from '../support/damage.js';
import { parseNpy } from '../support/npy.js';
import { describeWhen, needsShared } from '../support/requirements.js';

const COPIES = Number(process.env.LANEWISE_DAMAGED_COPIES ?? 150);
const BLOCK = 32;

/** A file, and where its structure is. Nearly all the rest is weights, whose damage changes only numbers. */
class Original {
  readonly bytes: Buffer;
  readonly #blocks: number[] = [];

  constructor(file: string) {
    this.bytes = readFileSync(sharedPath('models', file));
    for (let start = 0; start + BLOCK <= this.bytes.length; start += BLOCK) {
      let [zeros, letters] = [0, 0];
      for (let at = start; at < start + BLOCK; at++) {
        if (this.bytes[at] === 0) zeros++;
        else if (this.bytes[at] < 0x7f) letters++;
      }
      if (letters > 2 && zeros + letters >= BLOCK - (zeros > BLOCK / 3 ? 6 : 1)) this.#blocks.push(start);
    }
  }

  /** One that is no letter of a name, if a few tries find one. */
  #place(): number {
    for (let tries = 3; ; tries--) {
      const at = below(10) === 0 ? below(this.bytes.length) : anyOf(this.#blocks) + below(BLOCK);
      if (tries === 0 || this.bytes[at] < 0x20) return at;
    }
  }

  damaged(): Buffer {
    const kind = below(10);
    if (kind === 0) return this.bytes.subarray(0, anyOf([this.#place(), below(this.bytes.length), below(64)]));
    if (kind === 1) {
      const at = this.#place();
      return Buffer.concat([this.bytes.subarray(0, at), this.bytes.subarray(Math.max(0, at + below(17) - 8))]);
    }
    const isText = this.bytes[0] === '{'.charCodeAt(0);
    let copy = this.bytes;
    for (let changes = anyOf([1, 1, 1, 2, 5]); changes > 0; changes--) {
      if (isText && kind > 2) copy = damageNumber(copy);
      else copy = (kind < 5 ? damageWord : damageByte)(copy, this.#place());
    }
    return copy;
  }
}

function readModel(model: GoldenModel) {
  const [main, params] = [new Original(model.file), model.params && new Original(model.params.file)];
  const inputs = model.inputs.map(({ name }, index) => {
    const { type, data, dims } = parseNpy(readFileSync(sharedPath('models', model.golden, `input_${index}.npy`)));
    return [name, new Tensor(type, data, dims)] as const;
  });
  return {
    name: model.file,
    feeds: Object.fromEntries(inputs),
    whole: params ? { symbol: main.bytes, params: params.bytes } : main.bytes,
    damaged() {
      if (!params) return main.damaged();
      return below(3)
        ? { symbol: main.damaged(), params: params.bytes }
        : { symbol: main.bytes, params: params.damaged() };
    },
  };
}

/** The code of the error, "ran", or else what is wrong. */
async function outcomeOf(model: ReturnType<typeof readModel>, copy: number): Promise<string> {
  try {
    using session = await Session.load(model.damaged(), { threads: copy % 7 === 0 ? 2 : 1 });
    await session.run(model.feeds, { timeout: 3000 });
    return 'ran';
  } catch (error) {
    const isTyped = error instanceof LanewiseError && error.code !== 'INTERNAL';
    return isTyped ? error.code : `fault in copy ${copy}, of ${model.name}: ${String(error)}`;
  }
}

describeWhen([needsShared], 'damaged copies of the published models', () => {
  test(
    'run or give a typed error, leak nothing, and leave an earlier session its answer',
    async () => {
      const models = readManifest().map(readModel);
      const healthy = models.reduce((a, b) => (b.name.includes('face_detection') ? b : a));
      using bystander = await Session.load(healthy.whole, { threads: 2 });
      const answer = async () =>
        Object.values(await bystander.run(healthy.feeds)).map(({ data }) => Buffer.from(data.buffer));
      const expected = await answer();
      const { inUse } = await memoryInfo();

      const outcomes: Record<string, number> = {};
      let slowest = 0;
      for (let copy = 0; copy < COPIES; copy++) {
        const start = performance.now();
        const outcome = await outcomeOf(models[copy % models.length], copy);
        slowest = Math.max(slowest, performance.now() - start);
        outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
        if (copy % 50 === 49 || copy === COPIES - 1)
          expect(Buffer.concat(await answer()).equals(Buffer.concat(expected))).toBe(true);
      }
      if (process.env.LANEWISE_DAMAGED_COPIES) console.log(outcomes, `The slowest took ${slowest.toFixed()} ms.`);
      expect(Object.keys(outcomes).filter((outcome) => outcome.startsWith('fault'))).toEqual([]);
      expect(Object.keys(outcomes)).toEqual(expect.arrayContaining(['ran', 'MODEL_INVALID']));
      // Tables that are built on first use stay.
      expect((await memoryInfo()).inUse - inUse).toBeLessThan(2 ** 16);
    },
    COPIES * 1000,
  );
});
