import { copyFileSync, readFileSync } from 'node:fs';

import { afterAll, beforeAll, expect, test } from '@jest/globals';

import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import { addModel } from '../api/models.js';
import { runScript } from '../api/script.js';
import { installedPackage } from '../support/index.js';
import { fixture, Project } from './project.js';

const project = new Project();

beforeAll(async () => {
  await project.install(fixture('modules'));
  project.write('model.onnx', addModel);
}, 400_000);
afterAll(() => project.remove());

test.each([
  ['import', 'this Node'],
  ['require', 'this Node'],
  ['import', 'Node 24'],
  ['require', 'Node 24'],
])('%s works in %s, and loads no native add-on', async (load, engine) => {
  const source = `(async () => {
    process.dlopen = () => { throw new Error('an add-on was loaded'); };
    const { Session, Tensor } = await ${load}('lanewise');
    const ort = await ${load}('lanewise/onnxruntime');
    const { listFunctions } = await ${load}('lanewise/ffi');
    const session = await Session.load('model.onnx', { threads: 2, worker: true });
    const { y } = await session.run({ x: new Tensor('float32', [1, 2, 3], [1, 3]) });
    report([...y.data, y instanceof ort.Tensor, (await listFunctions()).includes('session.run')]);
  })();`;
  const node = engine === 'Node 24' ? findToolchain().node : process.execPath;
  const outcome = await runScript(source, { node, cwd: project.folder, commonJs: load === 'require' });
  expect(outcome).toEqual([11, 22, 33, true, true]);
});

test('installing runs no script', () => {
  const { packages } = JSON.parse(readFileSync(project.path('package-lock.json'), 'utf8'));
  expect(packages['node_modules/lanewise']).not.toHaveProperty('hasInstallScript');
});

test("a user's Jest needs no configuration, and ends by itself", async () => {
  const printed = await project.tool('jest');
  expect(printed).toContain('3 passed');
  expect(printed).not.toMatch(/did not exit|failed to exit/);
});

test('the types hold up under strict checking, from both kinds of module', async () => {
  copyFileSync(project.path('typed.mts'), project.path('typed.cts'));
  const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', '--skipDefaultLibCheck'];
  expect(await project.tool('tsc', ...flags, 'typed.mts', 'typed.cts')).toBe('');
});

test('TypeScript that was written for onnxruntime-web compiles with only its import changed', async () => {
  const source = readFileSync(project.path('ported.mts'), 'utf8');
  project.write('ported.mts', source.replace("'onnxruntime-web'", "'lanewise/onnxruntime'"));
  const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', '--skipDefaultLibCheck'];
  expect(await project.tool('tsc', ...flags, 'ported.mts')).toBe('');
});

test('publint and Are The Types Wrong find nothing', async () => {
  const { tarball } = installedPackage();
  expect(await project.tool('publint', tarball, '--strict', '--level', 'warning')).toContain('All good');
  expect(await project.tool('attw', tarball, '--no-definitely-typed')).toContain('No problems found');
});
