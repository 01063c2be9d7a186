import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

import { expect, test } from '@jest/globals';

import type { Reading } from '../../bench/soak.js';
import { addModel, loopModel } from '../api/models.js';
import { literal, runScript } from '../api/script.js';
import { projectRoot } from '../support/index.js';

/** The allocator adds to a block a remainder that is too small to use, and which blocks have one varies. */
const ALLOCATOR_SLACK = 1024;

test('runs and loads of all kinds, with failures, leave every count flat', async () => {
  const args = ['--import', 'tsx', 'bench/soak.ts', '--json', '--runs', '20000', '--cycles', '400'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: projectRoot });
  const [, first, ...later] = JSON.parse(stdout) as Reading[];
  const { wasmSize, embindHandles, descriptors, workers } = first;
  expect(later).toHaveLength(8);
  for (const reading of later) {
    expect(reading).toMatchObject({ wasmSize, embindHandles, descriptors, workers });
    expect(reading.wasmInUse - first.wasmInUse).toBeLessThan(ALLOCATOR_SLACK);
  }
});

test("nothing keeps a model's bytes after a load, or a forgotten session whose callback threw", async () => {
  const kept = await runScript(`
    import { Session } from 'lanewise';
    const isKept = async (reference) => {
      for (let i = 0; i < 3; i++) await new Promise((resolve) => setTimeout(resolve, 10)).then(gc);
      return reference.deref() !== undefined;
    };
    async function load() {
      const bytes = ${literal(addModel)};
      globalThis.lasting = await Session.load(bytes, { threads: 1 });
      return new WeakRef(bytes.buffer);
    }
    async function forget() {
      const session = await Session.load(${literal(loopModel)}, { threads: 1 });
      await session.run({ n: [1] }, { observe: () => session.absent() }).catch(() => undefined);
      return new WeakRef(session);
    }
    report([await isKept(await load()), await isKept(await forget())]);`);
  expect(kept).toEqual([false, false]);
});
