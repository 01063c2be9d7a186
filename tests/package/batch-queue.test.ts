import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

import { afterAll, expect, test } from '@jest/globals';
import { build } from 'esbuild';

import { loopModel } from '../api/models.js';
import { describeWhen, needsProgram, projectRoot } from '../support/index.js';
import { fixture, freePort, Project } from './project.js';

describeWhen([needsProgram('redis-server')], 'the batch example', () => {
  const project = new Project();
  afterAll(() => project.remove());

  test('loses no item when a worker is killed in the middle of one', async () => {
    await project.install(fixture('batch-queue'));
    await build({
      entryPoints: ['worker', 'submit'].map((name) => join(projectRoot, `examples/batch-queue/${name}.ts`)),
      bundle: true,
      format: 'esm',
      platform: 'node',
      packages: 'external',
      outdir: project.folder,
    });
    // The model counts to its input. The third item takes long enough to be caught at it.
    const counts = [1, 2, 2_000_000, 4, 5];
    const lines = counts.map((count) => JSON.stringify({ n: { type: 'int64', dims: [], data: [count] } }));
    project.write('items.jsonl', `\ufeff${lines.join('\r\n')}\r\n\r\n{}\r\n`);
    project.write('loop.onnx', loopModel);

    const port = await freePort();
    const url = `redis://127.0.0.1:${port}`;
    await project.start(/Ready to accept/, 'redis-server', '--bind', '127.0.0.1', '--port', port, '--save', '');
    const startWorker = (until: RegExp) =>
      project.start(until, process.execPath, 'worker.js', url, 'loop.onnx', '--lease', '1000');

    const doomed = startWorker(/running item 3/);
    const submitter = project.spawn(process.execPath, 'submit.js', url, 'items.jsonl');
    const [printed, finished] = [text(submitter.stdout), once(submitter, 'exit')];
    (await doomed).kill('SIGKILL');
    await startWorker(/running item 3/);

    expect(await finished).toEqual([1, null]);
    expect(
      (await printed)
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toEqual([
      ...counts.map((count) => ({ outputs: { y: { type: 'float32', dims: [], data: [count] } } })),
      { error: expect.stringContaining('input "n" is missing') },
    ]);
  }, 300_000);
});
